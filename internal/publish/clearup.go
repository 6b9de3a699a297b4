package publish

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"

	"tsload/internal/checksum"
	"tsload/internal/fault"
	"tsload/internal/storage"
)

// A pendingList names the files outside the work folder that the manifest may not list.
type pendingList struct {
	FormatVersion int           `json:"format_version"`
	Files         []pendingFile `json:"files"`
}

type pendingFile struct {
	Path string `json:"path"`
	// Checksum guards a file that someone else has since put there. One that --force replaces has none.
	Checksum checksum.Sum `json:"checksum,omitempty"`
}

const (
	pendingName    = "pending.json"
	pendingVersion = 1
)

func (f *Folder) readPending() ([]pendingFile, error) {
	name := f.inWork(pendingName)
	data, err := storage.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var list pendingList
	err = json.Unmarshal(data, &list)
	leadsOutside := slices.ContainsFunc(list.Files, func(p pendingFile) bool { return !f.kind.IsOutput(p.Path) })
	if err != nil || list.FormatVersion != pendingVersion || leadsOutside {
		return nil, fault.New(fault.Manifest, name, "cannot read what an interrupted run left").Advise("name another folder with --out")
	}
	return list.Files, nil
}

// leftovers returns the pending files that the manifest on disk does not list.
func (f *Folder) leftovers(ctx context.Context) ([]string, error) {
	pending, err := f.readPending()
	if err != nil || len(pending) == 0 {
		return nil, err
	}
	listed, err := f.kind.Listed(f.path)
	if err != nil {
		return nil, err
	}
	var unwanted []string
	var guarded []File
	for _, p := range pending {
		switch {
		case listed[p.Path]:
		case p.Checksum == "":
			unwanted = append(unwanted, p.Path)
		default:
			guarded = append(guarded, File{Path: p.Path, Checksum: p.Checksum})
		}
	}
	sums, err := f.checksums(ctx, guarded)
	if err != nil {
		return nil, err
	}
	for i, o := range guarded {
		if sums[i] == "" || sums[i] == o.Checksum {
			unwanted = append(unwanted, o.Path)
		}
	}
	return unwanted, nil
}

// overlookLeftovers is clearUp for a dry run.
func (f *Folder) overlookLeftovers(ctx context.Context) error {
	unwanted, err := f.leftovers(ctx)
	f.overlooked = map[string]bool{}
	for _, relative := range unwanted {
		f.overlooked[relative] = true
	}
	return err
}

// clearUp removes the leftovers and the work folder.
func (f *Folder) clearUp(ctx context.Context) error {
	unwanted, err := f.leftovers(ctx)
	if err != nil {
		return err
	}
	return f.place.clearUp(unwanted)
}
