package timetext

import (
	"errors"
	"fmt"

	"tsload/internal/partition"
)

// ErrNoZone matches the *Error of a time that has no offset, if the parser has no zone.
var ErrNoZone = errors.New("no time zone")

// An Error says why a time was refused. The caller knows the text and where it stands.
type Error struct {
	// Cause completes a sentence that starts with the text, as in `"2024-01-31 08:00" has no offset from UTC`.
	Cause string
	// Advice says what to do.
	Advice string

	kind error
}

func (e *Error) Error() string { return "the time " + e.Cause + "; " + e.Advice }

func (e *Error) Unwrap() error { return e.kind }

func newError(cause, advice string) error { return &Error{Cause: cause, Advice: advice} }

func noZone() error {
	return &Error{
		Cause:  "has no offset from UTC",
		Advice: "say whose clock it is, as in --timezone UTC, --timezone +08:00 or --timezone Europe/Berlin",
		kind:   ErrNoZone,
	}
}

func unknownUnit(unit Unit) error {
	return newError(fmt.Sprintf("is in the unknown unit %q", unit), "use ms, us or ns")
}

func outOfRange(unit Unit) error {
	advice := "check --precision and --time-format"
	if unit == partition.Nanosecond {
		advice = "only the years 1678 to 2261 fit, so " + advice
	}
	return newError(fmt.Sprintf("does not fit 64 bits in %s", unit), advice)
}

// tooFine is for a time that needs more decimal places of a second than the unit has.
func tooFine(unit Unit, needed int) error {
	cause := fmt.Sprintf("has digits finer than 1 %s", unit)
	switch {
	case needed <= 6:
		return newError(cause, "use --precision us, with a server that counts in it, or round the times first")
	case needed <= 9:
		return newError(cause, "use --precision ns, with a server that counts in it, or round the times first")
	default:
		return newError(cause, "no --precision is finer than ns, so round the times first")
	}
}

func abbreviatedZone(name []byte) error {
	return newError(fmt.Sprintf("has the zone %s, and such a name can mean several offsets", string(name)),
		fmt.Sprintf("pass --timezone, and a --time-format that has %s as plain text, as in '%%F %%T %[1]s'", string(name)))
}
