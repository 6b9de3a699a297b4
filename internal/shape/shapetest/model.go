package shapetest

import (
	"math/big"
	"slices"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

// Apply returns what the shape makes of a model, and the codes of all the reasons to refuse that.
func (c *Case) Apply(source tt.Model) (shaped tt.Model, refusals []fault.Code) {
	selected := source.Filter(func(s tt.Series, p tt.Point) bool {
		isNamed := s.Type == tsfile.Vector || c.measurements == nil || slices.Contains(c.measurements, s.Measurement)
		return c.devices(s.Device) && isNamed && c.from <= p.Time && p.Time < c.until
	})
	shaped, refusals = c.rename(selected)
	if c.Spec.SourcePrecision == "" {
		return shaped, refusals
	}
	for s, points := range shaped {
		for i := range points {
			fits := c.rescale(&points[i].Time)
			if s.Type == tsfile.Timestamp {
				fits = c.rescale(&points[i].Bits) && fits
			}
			if !fits {
				refusals = append(refusals, fault.Precision)
			}
		}
	}
	return shaped, slices.Compact(refusals)
}

// NameRefusals returns the reasons to refuse the new names, were all times selected and nothing deleted.
func (c *Case) NameRefusals() []fault.Code {
	all := *c
	all.from, all.until = -1<<63, 1<<63-1
	model := tt.Model{}
	for _, f := range c.Files {
		for s, points := range f.Model() {
			model.Add(s, points...)
		}
	}
	_, refusals := all.Apply(model)
	return refusals
}

func (c *Case) rescale(t *int64) bool {
	scaled := new(big.Rat).Mul(big.NewRat(*t, 1), big.NewRat(ticks[c.Precision], ticks[c.Spec.SourcePrecision]))
	*t = scaled.Num().Int64()
	return scaled.IsInt() && scaled.Num().IsInt64()
}

func (c *Case) rename(selected tt.Model) (shaped tt.Model, refusals []fault.Code) {
	shaped = tt.Model{}
	columnTypes := map[string]tsfile.DataType{}
	for s, points := range selected {
		if s.Type == tsfile.Vector {
			continue
		}
		renamed := c.renamed(s)
		if isTree(s.Device) && c.tableOf != nil {
			renamed.Device = c.tableOf(strings.Split(renamed.Device, "."))
			table, _, _ := strings.Cut(renamed.Device, ".")
			before, seen := columnTypes[table+"."+renamed.Measurement]
			if renamed.Device == "" || seen && before != s.Type {
				refusals = append(refusals, fault.Shape)
			}
			columnTypes[table+"."+renamed.Measurement] = s.Type
		}
		shaped.Add(renamed, points...)
	}
	c.addRows(shaped, selected)
	for s := range shaped {
		if c.Spec.FormatVersion == tsfile.V3 && !isTree(s.Device) {
			refusals = append(refusals, fault.Shape)
		}
	}
	return shaped, refusals
}

// addRows gives a table device the rows in which it has a value. One that was in a table keeps the others too, unless measurements are selected.
func (c *Case) addRows(shaped, selected tt.Model) {
	rows := tt.Model{}
	for s, points := range shaped {
		for _, p := range points {
			if !isTree(s.Device) {
				key := tt.Series{Device: s.Device, Type: tsfile.Vector}
				rows[key] = append(rows[key], tt.Point{Time: p.Time})
			}
		}
	}
	for s, points := range selected {
		if s.Type == tsfile.Vector && !isTree(s.Device) && c.measurements == nil {
			rows[c.renamed(s)] = append(rows[c.renamed(s)], points...)
		}
	}
	for s, points := range rows {
		shaped.Add(s, points...)
		shaped[s] = slices.Compact(shaped[s])
	}
}

func (c *Case) renamed(s tt.Series) tt.Series {
	name := quoted(s.Device) + "." + s.Measurement
	longest := ""
	for old := range c.prefixes {
		if strings.HasPrefix(name+".", old+".") && len(old) > len(longest) {
			longest = old
		}
	}
	name = c.prefixes[longest] + name[len(longest):]
	dot := strings.LastIndex(name, ".")
	return tt.Series{Device: name[:dot], Measurement: name[dot+1:], Type: s.Type}
}
