package split

import (
	"context"
	"fmt"

	"tsload/internal/fault"
	"tsload/internal/manifest"
)

// parse reads the source's outline. With salvage, it recovers one whose index is of no use.
func (j *job) parse(ctx context.Context) error {
	err := j.source.Parse(ctx)
	if !j.salvage {
		return err
	}
	if err == nil && !j.damaged {
		return nil
	}
	if err != nil && !canSalvage(err) {
		return err
	}
	found, err := j.source.Salvage(ctx, j.schemas)
	if err != nil {
		return err
	}
	path, lost := j.input.Path, j.source.Size-found.LostFrom
	j.entry.Salvage = &manifest.Salvage{Chunks: found.Chunks, LostFrom: found.LostFrom, LostBytes: lost, MissingSchemas: found.MissingSchemas}
	loss := fmt.Sprintf("lost the %d bytes from this offset on: %s", lost, found.Cause)
	if found.Cause == "" {
		loss, j.entry.Salvage.LostBytes = "the data is whole up to its end here, and only the index was lost", 0
	}
	if found.Chunks == 0 && len(found.MissingSchemas) == 0 {
		return fault.New(fault.Unsealed, path, "found no whole chunk to recover; %s", loss).At(found.LostFrom).
			Advise("restore the file from a copy, or leave it out")
	}
	warn := func(format string, args ...any) {
		j.indexWarnings.Add(fault.New(fault.Salvaged, path, format, args...))
	}
	j.indexWarnings.Add(fault.New(fault.Salvaged, path, "recovered %d chunks; %s", found.Chunks, loss).At(found.LostFrom))
	if found.Superseded > 0 {
		warn("left out %d chunks of series that later changed type, as Apache's index does", found.Superseded)
	}
	if found.GuessedRLBE > 0 {
		warn("read %d chunks of float RLBE as Apache's writers have meant it since 2.1; from an older writer, their values are wrong", found.GuessedRLBE)
	}
	for _, table := range found.MissingSchemas {
		j.problems = append(j.problems, fault.New(fault.Unsealed, path,
			"the devices of table %q were not written: the names of its tags were lost with the footer, and no schema given fits its columns", table).
			Advise("name a sealed file that has the same table with --schema-from"))
	}
	if found.Chunks == 0 {
		last := j.problems[len(j.problems)-1]
		j.problems = j.problems[:len(j.problems)-1]
		j.indexWarnings = fault.Tally{}
		return last
	}
	return nil
}

func canSalvage(err error) bool {
	code := fault.Of(err).Code
	return code == fault.Unsealed || code == fault.Damaged
}
