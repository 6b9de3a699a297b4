//go:build e2e

package compat

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/readback"
	"tsload/internal/source"
	"tsload/internal/tsfile"
	"tsload/internal/tsfile/tsfiletest"
)

const database = "compat"

func realNode(t *testing.T, treeDatabases ...string) *iotdbtest.Node {
	node := iotdbtest.RealNode(t)
	node.DropAtEnd(t, treeDatabases...)
	if node.HasTables() {
		node.DropAtEnd(t, database)
	}
	return node
}

// arrives uploads a file as it is, and reports whether all of it comes back.
func arrives(t *testing.T, node *iotdbtest.Node, src *source.Source) bool {
	data, target := tsfiletest.ReadFile(t, src.Path), ""
	if len(src.Schemas) > 0 {
		target = database
	}
	if err := node.Upload(t.Context(), target, bytes.NewReader(data), int64(len(data)), nil); err != nil {
		require.ErrorAs(t, err, new(*iotdb.StatusError))
		t.Log(err)
		return false
	}
	result, err := readback.Compare(t.Context(), node.Conn, []readback.File{{Input: src.Input, Database: target}}, readback.Options{Memory: 256 << 20})
	require.NoError(t, err)
	t.Log(result.Problems)
	// Of a file with no points, none is missing.
	return !slices.ContainsFunc(result.Problems, func(e *fault.Error) bool { return e.Code != fault.NoInput })
}

// predict wants Check to refuse exactly the files that do not arrive.
func predict(t *testing.T, node *iotdbtest.Node, cases []namedCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			src := open(t, c.file)
			if src.Version == tsfile.V4 && !node.HasTables() {
				t.Skip("the node reads no V4, and so would not be sent this file as it is")
			}
			reasons, err := For(node.Server).Check(t.Context(), node.Conn, alone(t, src, database))
			require.NoError(t, err)
			requireReason(t, c.code, reasons)
			assert.Equal(t, c.code == "", arrives(t, node, src))
		})
	}
}

func TestCheckPredictsAnEmptyNode(t *testing.T) {
	predict(t, realNode(t, "root.compat", "root.`compat.x-y`"), casesOnEmptyServer)
}

func TestCheckPredictsClashesWithANodesSchema(t *testing.T) {
	node := realNode(t, "root.compat", "root.compat_deep.a")
	node.Run(t, iotdb.Tree, "create database root.compat_deep.a")
	several := func(t tsfile.DataType) tsfiletest.File {
		return v3(series("root.compat.g.a", "s"), series("root.compat.g.b", "s"), series("root.compat.h.c", "s"), retyped(series("root.compat.h.`d.e`", "`s.t`"), t))
	}
	predict(t, node, []namedCase{
		{"first", several(tsfile.Int64), ""},
		{"again", several(tsfile.Int64), ""},
		{"another type", several(tsfile.Double), fault.Schema},
		{"below a series", v3(series("root.compat.g.a.s.d", "s")), fault.Schema},
		{"above a device", v3(series("root.compat", "g")), fault.Schema},
		{"in a deep database", v3(series("root.compat_deep.a.d", "s")), ""},
		{"beside a deep database", v3(series("root.compat_deep.b.d", "s")), fault.Schema},
		{"table", tableFile("t", "k,l", "s"), ""},
		{"fewer tags", tableFile("t", "k", "s"), ""},
		{"more tags and fields", tableFile("t", "k,l,m", "s,u"), ""},
		{"tags in another order", tableFile("t", "l,k", "s"), fault.Schema},
		{"tag as a field", tableFile("t", "k", "l"), fault.Schema},
		{"field of another type", changed(tableFile("t", "k", "s"), func(f *tsfiletest.File) {
			f.Schemas[0].Columns[1].Type = tsfile.Double
			retyped(f.Groups[0], tsfile.Double)
		}), fault.Schema},
	})

	// Some releases convert this row by row, if they have the memory.
	reasons, err := For(node.Server).Check(t.Context(), node.Conn, alone(t, open(t, v3(aligned(tsfiletest.Device("root.compat.g.a"), "s"))), ""))
	require.NoError(t, err)
	requireReason(t, fault.Schema, reasons)
}

func TestCheckSeesATemplateThatNoDeviceUsesYet(t *testing.T) {
	node := iotdbtest.RealNode(t)
	t.Cleanup(func() { node.Run(t, iotdb.Tree, "drop device template compat") })
	node.DropAtEnd(t, "root.compat")
	node.Run(t, iotdb.Tree, "create database root.compat", "create device template compat (s INT64)", "set device template compat to root.compat.meters")
	predict(t, node, []namedCase{
		{"another type", v3(retyped(series("root.compat.meters.a", "s"), tsfile.Double)), fault.Schema},
		{"its type", v3(series("root.compat.meters.b", "s")), ""},
		{"beside it", v3(retyped(series("root.compat.other", "s"), tsfile.Double)), ""},
	})
}

func TestProfilePredictsCodecs(t *testing.T) {
	node := iotdbtest.RealNode(t)
	p := For(node.Server)
	// For other releases the profile may be more careful than it need be.
	exact := slices.Contains([]string{"1.3.7-SNAPSHOT", "2.0.1-beta", "2.0.7-SNAPSHOT"}, node.Version)
	double := func(e encoding.Encoding) bool { return p.Reads(tsfile.Format{Type: tsfile.Double, Encoding: e}) }
	for name, reads := range map[string]bool{
		"v3-tree-plain":       true,
		"v3-encoding-regular": p.Reads(tsfile.Format{Type: tsfile.Int64, Encoding: encoding.Regular}),
		"v4-rlbe-exact":       double(encoding.RLBE),
		"v4-camel":            double(encoding.Camel),
		"v4-float-overflow":   p.readsFloatOverflow,
	} {
		t.Run(name, func(t *testing.T) {
			node.DropAtEnd(t, "root.sg")
			if got := arrives(t, node, openPath(t, tsfiletest.Corpus(name))); reads || exact {
				assert.Equal(t, reads, got)
			}
		})
	}
}

func TestAdaptedSchemaLoads(t *testing.T) {
	node := realNode(t)
	if !node.HasTables() {
		t.Skip("the node has no tables")
	}
	f := v4(retyped(aligned(tsfiletest.Device("t", "a"), "s"), tsfile.Double))
	f.Metadata = modernSchema()
	f.Schemas[0].Columns[1].Type = tsfile.Text
	assert.False(t, arrives(t, node, open(t, f)))
	f.Metadata, _ = For(node.Server).Adapt(f.Metadata)
	assert.True(t, arrives(t, node, open(t, f)))
}
