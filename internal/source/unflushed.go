package source

import (
	"fmt"
	"os"
	"path/filepath"

	"tsload/internal/fault"
	"tsload/internal/tsfile"
)

// adviceForUnflushed says where the rows are that an empty or unsealed file of a server lacks. It returns
// "" for any other file.
func (s *Source) adviceForUnflushed() string {
	server := s.Input.serverFolder()
	if server == "" || tsfile.IsSealed(s.handle, s.handle.size()) {
		return ""
	}
	if len(readHint(s.Input.Path+resourceSuffix)) > 0 {
		return "its " + resourceSuffix + " file shows that the server had sealed it, so copy it again from the server or from a backup"
	}
	const recovery = "run FLUSH on the server if it is running, or else start the same version on a copy of its folders and run FLUSH there; then use the flushed files"
	wal := filepath.Join(server, "wal")
	entries, _ := os.ReadDir(wal)
	if len(entries) == 0 {
		return fmt.Sprintf("the rows that the server had not flushed are in its write-ahead log, and the folder %s is missing or empty: "+
			"find the server's wal folder, since without it they are lost; %s", wal, recovery)
	}
	return fmt.Sprintf("the rows that the server had not flushed are in its write-ahead log, %s, which tsload does not read: %s", wal, recovery)
}

// explainUnflushed replaces the advice of a fault that says that the file was never finished.
func (s *Source) explainUnflushed(err error) error {
	e := fault.Of(err)
	tooShort := e.Code == fault.NotTsFile && s.handle.size() < int64(tsfile.HeadSize)
	if e.Code != fault.Unsealed && !tooShort {
		return err
	}
	advice := s.adviceForUnflushed()
	if advice == "" {
		return err
	}
	if s.Input.Salvage == nil && s.handle.size() > int64(tsfile.HeadSize) {
		advice += "; `tsload split --salvage` recovers only the chunks that are in the file"
	}
	return e.Advise("%s", advice)
}

// warnOfUnflushed is for a salvaged file, which can be whole and yet lack its latest rows.
func (s *Source) warnOfUnflushed() {
	advice := s.adviceForUnflushed()
	if advice != "" {
		s.Warnings = append(s.Warnings, fault.New(fault.Unsealed, s.Input.Path, "the file is unsealed, so a salvage may lack its latest rows").Advise("%s", advice))
	}
}
