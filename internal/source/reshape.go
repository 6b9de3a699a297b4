package source

import (
	"context"

	"tsload/internal/shape"
)

// A Reshaping has a file read as a shape makes it. The zero value has it read as it is.
type Reshaping struct {
	Shape *shape.Shape
	// Database is the one that the file is in before that, or "".
	Database string
}

// A Fit is what a file's index shows of how its shape fits it.
type Fit struct {
	// IsKnown is false if the file cannot be read.
	IsKnown bool
	// IsEmpty says that the shape leaves nothing of it.
	IsEmpty bool
	// Refusal is why its series cannot be given their new names, or nil.
	Refusal error
}

// TryShape reads no pages.
func TryShape(ctx context.Context, in Input) Fit {
	return Fit{}
}
