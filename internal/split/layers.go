package split

import (
	"tsload/internal/manifest"
	"tsload/internal/tsfile"
)

// layers are the parcels of one partition that are being written. IoTDB merges equal timestamps
// between files, but within one it relies on a series' chunks being in time order, and can return
// both points. So a chunk that does not follow the one before it starts a later file.
type layers struct {
	version tsfile.Version
	files   []*layer
	device  tsfile.DeviceID
	latest  map[string]placement // of each series of that device that has its own times
}

type layer struct {
	manifest.Extent
	rope
	writer *tsfile.Writer
	tables map[string]bool
}

type placement struct {
	layer int
	end   int64
}

func (l *layers) add(c *routedChunk) error {
	if c.device != l.device {
		l.device = c.device
		clear(l.latest)
	}
	at := l.latest[""]
	if c.Role != tsfile.ValueColumn {
		var known bool
		if at, known = l.latest[c.Measurement]; known && c.Stats.Start <= at.end {
			at.layer++
		}
		l.latest[c.Measurement] = placement{at.layer, c.Stats.End}
	}
	if at.layer == len(l.files) {
		f := &layer{tables: map[string]bool{}}
		f.writer = tsfile.NewWriter(&f.rope, l.version)
		l.files = append(l.files, f)
	}
	f := l.files[at.layer]
	if c.Role == tsfile.TimeColumn {
		f.tables[c.device.Table()] = true
	}
	f.Add(manifest.ExtentOf(c.Role, c.Stats))
	return f.writer.WriteChunk(c.device, &c.EncodedChunk)
}
