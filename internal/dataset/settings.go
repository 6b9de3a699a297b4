package dataset

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/partition"
	"tsload/internal/source"
	"tsload/internal/storage"
)

// ServerSettings are those of the servers that wrote a dataset, as far as their properties files tell.
type ServerSettings = manifest.ServerSettings

// ServerSettings returns the zero value if nothing is known. Servers that differ in precision are a problem of the View.
func (d *Dataset) ServerSettings() ServerSettings {
	settings, _ := JoinSettings(d.settings...)
	return settings
}

// JoinSettings returns what several servers agree on. It fails if they differ in precision.
func JoinSettings(servers ...ServerSettings) (joined ServerSettings, err error) {
	var intervals, origins []*int64
	for _, s := range servers {
		intervals = append(intervals, s.IntervalMS)
		origins = append(origins, s.OriginMS)
		switch {
		case joined.File == "" || joined.Precision == "" && s.Precision != "":
			joined.Precision, joined.File = s.Precision, s.File
		case s.Precision != "" && s.Precision != joined.Precision:
			return ServerSettings{}, fault.New(fault.Precision, ShortPath(s.File), "this server's timestamps are in %s, but %s says %s", s.Precision, ShortPath(joined.File), joined.Precision).
				Advise("timestamps of two units cannot go together, so give each server's folders a command of their own")
		}
	}
	joined.IntervalMS = agreed(intervals)
	joined.OriginMS = agreed(origins)
	return joined, nil
}

// agreed returns nil unless all that are not nil are equal.
func agreed(values []*int64) *int64 {
	first := cmp.Or(values...)
	if slices.ContainsFunc(values, func(v *int64) bool { return v != nil && *v != *first }) {
		return nil
	}
	return first
}

// readSettings takes each setting from the first file that has it. What a server recorded when it first
// started comes before its configuration, as it does for the server. A setting that no file has stays
// unknown, since a DataNode takes it from a ConfigNode that may be on another machine.
func (s *search) readSettings(at installation) {
	var all ServerSettings
	for _, file := range at.settingsFiles() {
		own := s.settingsIn(file)
		if all.Precision == "" && own.Precision != "" || all.File == "" {
			all.Precision, all.File = own.Precision, own.File
		}
		all.IntervalMS = cmp.Or(all.IntervalMS, own.IntervalMS)
		all.OriginMS = cmp.Or(all.OriginMS, own.OriginMS)
	}
	s.settings = append(s.settings, all)
}

func (at installation) settingsFiles() (files []string) {
	if at.node != "" {
		files = append(files, storage.Join(storage.Dir(at.node), "confignode", "system", "confignode-system.properties"), nodeProperties(at.node))
	}
	if at.home != "" {
		files = append(files, configuration(at.home)...)
	}
	return files
}

func (s *search) settingsIn(file string) (own ServerSettings) {
	values := s.properties(file)
	read := func(key string, parse func(string) error) {
		text, ok := values[key]
		switch {
		case !ok:
		case parse(text) != nil:
			s.warnOnce(fault.New(fault.Precision, ShortPath(file), "%s is %q, which no server takes, so it is not used", key, text).Advise(stateSettings))
		default:
			own.File = source.ValidName(file)
		}
	}
	read("timestamp_precision", func(text string) error {
		precision, err := partition.ParsePrecision(text)
		if err == nil {
			own.Precision = precision
		}
		return err
	})
	read("time_partition_interval", func(text string) error {
		ms, err := strconv.ParseInt(text, 10, 64)
		if err != nil || ms <= 0 {
			return errors.New("not a positive number")
		}
		own.IntervalMS = &ms
		return nil
	})
	read("time_partition_origin", func(text string) error {
		ms, err := strconv.ParseInt(text, 10, 64)
		if err == nil {
			own.OriginMS = &ms
		}
		return err
	})
	return own
}
