package iotdbtest

import (
	"slices"
	"strings"

	"tsload/internal/iotdb"
	"tsload/internal/partition"
	"tsload/internal/treepath"
	"tsload/internal/tsfile"
)

// databaseAbove returns the tree database that a path is, or lies below, or "" if there is none.
func (s *store) databaseAbove(name string) string {
	nodes := treepath.Split(name)
	for n := 2; n <= len(nodes); n++ {
		prefix := strings.Join(nodes[:n], ".")
		if s.treeDatabases[prefix] {
			return prefix
		}
	}
	return ""
}

// ensureDatabase creates a database at the first level for a device that is in none, as an upload does.
func (s *store) ensureDatabase(device string) {
	if s.databaseAbove(device) == "" {
		nodes := treepath.Split(device)
		s.treeDatabases[strings.Join(nodes[:min(2, len(nodes))], ".")] = true
	}
}

func (s *store) createTreeDatabase(nodes path) *refusal {
	name := strings.Join(nodes, ".")
	if len(nodes) < 2 || nodes[0] != "root" || !iotdb.LegalTreeDatabase(strings.Join(nodes[1:], ".")) {
		return refuse(codeIllegalPath, "%s is not a legal path", name)
	}
	if above := s.databaseAbove(name); above != "" {
		return refuse(codeDatabaseExists, "%s has already been created as database", above)
	}
	for other := range s.treeDatabases {
		if slices.Concat(nodes, path{"**"}).matches(treepath.Split(other)) {
			return refuse(codeDatabaseConflict, "some children of %s have already been created as database", name)
		}
	}
	s.treeDatabases[name] = true
	return nil
}

func (s *store) createTableDatabase(name string, ifNotExists bool) *refusal {
	switch {
	case !iotdb.LegalDatabase(name):
		return refuse(codeIllegalPath, "%s is not a legal path", name)
	case s.databases[name] == nil:
		s.databases[name] = map[string]*table{}
	case !ifNotExists:
		return refuse(codeDatabaseExists, "Database %s already exists", name)
	}
	return nil
}

// showTreeDatabases has the columns that a server gives with and without "details".
func (s *store) showTreeDatabases(pattern path, settings partition.Settings) result {
	var r result
	r.addColumn("Database", tsfile.Text)
	r.addColumn("SchemaReplicationFactor", tsfile.Int32)
	r.addColumn("DataReplicationFactor", tsfile.Int32)
	r.addColumn("TimePartitionOrigin", tsfile.Int64)
	r.addColumn("TimePartitionInterval", tsfile.Int64)
	for _, name := range sortedKeys(s.treeDatabases) {
		if pattern.matches(treepath.Split(name)) {
			r.addRow(textCell(name), integerCell(1), integerCell(1), integerCell(settings.OriginMS), integerCell(settings.IntervalMS))
		}
	}
	return r
}

func (s *store) showTableDatabases(settings partition.Settings) result {
	var r result
	r.addColumn("Database", tsfile.Text)
	r.addColumn("TTL(ms)", tsfile.Text)
	r.addColumn("SchemaReplicationFactor", tsfile.Int32)
	r.addColumn("DataReplicationFactor", tsfile.Int32)
	r.addColumn("TimePartitionInterval", tsfile.Int64)
	for _, name := range sortedKeys(s.databases) {
		r.addRow(textCell(name), textCell("INF"), integerCell(1), integerCell(1), integerCell(settings.IntervalMS))
	}
	return r
}
