package iotdb

import (
	"strings"
	"testing"

	"tsload/internal/treepath"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNodes(t *testing.T) {
	for _, c := range []struct{ node, quoted, stored string }{
		{"s1", "`s1`", "s1"},
		{"`s1`", "`s1`", "s1"},
		{"温度", "`温度`", "温度"},
		{"select", "`select`", "select"},
		{"**", "`**`", "`**`"},
		{"007", "`007`", "`007`"},
		{"1e3", "`1e3`", "`1e3`"},
		{"1x", "`1x`", "1x"},
		{"`a.b`", "`a.b`", "`a.b`"},
		{"`a``b`", "`a``b`", "`a``b`"},
		{"`a`,`b`", "```a``,``b```", "```a``,``b```"},
		{"`", "````", "````"},
	} {
		assert.Equal(t, c.quoted, treepath.Quote(c.node))
		assert.Equal(t, c.stored, treepath.Stored(c.node))
	}
}

func TestPaths(t *testing.T) {
	assert.Equal(t, "root.`a.b`.`*`.`root`", QuotePath("root.`a.b`.*.root"))
	parent, node := treepath.Cut("root.a.`b.``c`")
	assert.Equal(t, []string{"root.a", "`b.``c`"}, []string{parent, node})
	parent, node = treepath.Cut("root")
	assert.Equal(t, []string{"", "root"}, []string{parent, node})
}

func TestTableQuoting(t *testing.T) {
	assert.Equal(t, `"db"."a"";--"`, QuoteTable("DB", `a";--`))
	assert.Equal(t, `'x'' or ''1\'`, QuoteText(`x' or '1\`))
}

// Whatever a name holds, no part of it may stand outside the quotes.
func FuzzQuoteNode(f *testing.F) {
	for _, node := range []string{"a", "`a`", "`a` from root.** `", "```", "`a```"} {
		f.Add(node)
	}
	f.Fuzz(func(t *testing.T, node string) {
		quoted := treepath.Quote(node)
		require.True(t, quoted[0] == '`' && quoted[len(quoted)-1] == '`')
		require.NotContains(t, strings.ReplaceAll(quoted[1:len(quoted)-1], "``", ""), "`")
	})
}
