package dataset

import (
	"context"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/recovery"
	"tsload/internal/source"
	"tsload/internal/storage"
)

// rebuild is for the files of one DataNode that its logs can account for.
func (r *recoverer) rebuild(ctx context.Context, files []*File, logs *nodeLogs) error {
	if len(files) == 0 {
		return nil
	}
	var nodes []string
	var unsealed []recovery.Unsealed
	regions := sealedRegions{}
	for _, f := range files {
		name := f.PathInDataFolder()
		region := regions.of(f)
		unsealed = append(unsealed, recovery.Unsealed{Name: name, Path: f.Path, Version: region.version(), Schemas: region.schemas(ctx)})
		m, known := logs.memtables[name]
		if known && !slices.Contains(nodes, m.log.Node) {
			nodes = append(nodes, m.log.Node)
		}
	}
	result, err := recovery.Rebuild(ctx, nodes, unsealed, recovery.Options{
		// The collector needs room too.
		Pool: r.Pool, Memory: r.Pool.Memory() / 2,
		Salvage: r.salvagesLogs(), FloatPrecision: logs.node.FloatPrecision(),
		Begin: r.Begin, Progress: r.Progress,
	})
	if err != nil {
		return err
	}
	r.releases = append(r.releases, result.Close)
	for _, warning := range result.Warnings {
		if warning.Code == fault.Salvaged {
			r.recordDamage(warning)
		}
		r.warnings.Add(warning)
	}
	assumed := fault.Tally{Keep: 1}
	for i, f := range files {
		r.take(f, result.Files[i])
		if result.Files[i].AssumedPrecision {
			assumed.Add(fault.New(fault.Adapted, f.Path, "floats in RLE or TS_2DIFF are rounded to 2 decimals, as a server does unless its float_precision says otherwise").
				Advise("if this server's did, keep its conf folder in its place beside the data"))
		}
	}
	r.Warnings = append(r.Warnings, assumed.Faults()...)
	return nil
}

// take puts what was rebuilt in the place of a file.
func (r *recoverer) take(f *File, rebuilt *recovery.File) {
	if rebuilt.Salvaged != nil {
		r.recordDamage(rebuilt.Salvaged)
	}
	now, err := storage.Stat(f.Path)
	switch {
	case err != nil || now.Size() != f.Size:
		r.fail(f, fault.New(fault.Changed, f.Path, "a server wrote to the file while its log was read").
			Advise("stop the server or work on a copy; `tsload load --follow` reads one that is running"))
		return
	case rebuilt.Fault != nil:
		r.fail(f, namingFile(f, rebuilt.Fault))
		return
	case rebuilt.Data == nil:
		r.drop(f)
	default:
		f.Frozen, f.Size = source.FrozenBytes(rebuilt.Data), rebuilt.Data.Size()
	}
	r.recovered.Files++
	r.recovered.Rows += rebuilt.Rows
	for _, dir := range f.DataNode().Logs() {
		name := source.ValidName(dir)
		isUsed := rebuilt.Node == "" || storage.IsWithin(realOrAbsolute(rebuilt.Node), dir)
		if isUsed && !slices.Contains(r.recovered.Logs, name) {
			r.recovered.Logs = append(r.recovered.Logs, name)
		}
	}
}

// namingFile adds to a fault in a log which file it costs, since one fault can cost several.
func namingFile(f *File, e *fault.Error) *fault.Error {
	own := *e
	if e.File != f.Path {
		own.Message += ", so " + f.PathInDataFolder() + " cannot be recovered"
	}
	return &own
}
