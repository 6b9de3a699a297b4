package source

import (
	"tsload/internal/fault"
	"tsload/internal/tsfile"
)

const copyAgain = "its " + resourceSuffix + " file shows that the server had sealed it, so copy it again from the server or from a backup"

// isCutCopy reports whether the file has no end, although its server had finished it. No log has its rows.
func (s *Source) isCutCopy() bool {
	return !tsfile.IsSealed(s.handle, s.handle.size()) && len(readHint(s.Input.Path+resourceSuffix)) > 0
}

// explainCutCopy replaces the advice of a fault that takes the file for one that was never finished.
func (s *Source) explainCutCopy(err error) error {
	e := fault.Of(err)
	hasContent := s.handle.size() > int64(tsfile.HeadSize)
	looksUnfinished := e.Code == fault.Unsealed || e.Code == fault.NotTsFile && !hasContent
	switch {
	case !looksUnfinished || !s.isCutCopy():
		return err
	case s.Input.Salvage == nil && hasContent:
		return e.Advise(copyAgain + "; `tsload split --salvage` recovers only the chunks that are in the file")
	}
	return e.Advise(copyAgain)
}

// warnOfCutCopy is for a salvaged file, whose chunks can all be whole while later ones are missing.
func (s *Source) warnOfCutCopy() {
	if s.isCutCopy() {
		s.stored.Warnings = append(s.stored.Warnings, fault.New(fault.Unsealed, s.Input.Path, "the file is unsealed, so a salvage may lack its latest rows").Advise(copyAgain))
	}
}
