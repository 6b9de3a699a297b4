package schema

import (
	"context"
	"maps"
	"slices"

	"tsload/internal/iotdb"
)

// A tagChecker makes the reading of a database's tags exact. Unlike attributes, tags can be searched,
// so the server itself can say which reading of a text is right.
type tagChecker struct {
	conn    *iotdb.Conn
	pattern string // of the database's series, as SQL
	series  []taggedSeries
	found   map[string]map[string]bool // for each condition that was asked, the series that meet it
}

type taggedSeries struct {
	path, body string
	tags       map[string]string // shared with the Series
	sure       bool
}

func newTagChecker(conn *iotdb.Conn, database string) *tagChecker {
	return &tagChecker{conn: conn, pattern: quotePattern(database + allBelow), found: map[string]map[string]bool{}}
}

// read returns the likeliest reading of a series' tags, which correct may later change in place.
func (c *tagChecker) read(path, text string) map[string]string {
	tags, sure := readPairs(text)
	if tags != nil {
		c.series = append(c.series, taggedSeries{path: path, body: pairsBody(text), tags: tags, sure: sure})
	}
	return tags
}

// correct has the server settle every reading that is in doubt. It returns the series of which the
// server confirmed none.
func (c *tagChecker) correct(ctx context.Context) (unclear []string, err error) {
	doubtful, err := c.miscountedKeys(ctx)
	if err != nil {
		return nil, err
	}
	for _, s := range c.series {
		for key := range s.tags {
			s.sure = s.sure && (!doubtful[key] || c.found[hasKey(key)][s.path])
		}
		if s.sure {
			continue
		}
		exact, err := c.search(ctx, s.path, s.body)
		if err != nil {
			return nil, err
		}
		if exact == nil {
			unclear = append(unclear, s.path)
			continue
		}
		clear(s.tags)
		maps.Copy(s.tags, exact)
	}
	return unclear, nil
}

// miscountedKeys finds texts that look like several plain tags, and are one with marks in it. Such a
// reading has a key that its series lacks, so the server counts fewer series with that key.
// It leaves in c.found the series that really have each key that it returns.
func (c *tagChecker) miscountedKeys(ctx context.Context) (map[string]bool, error) {
	counts := map[string]int64{}
	besideOthers, inDoubt := map[string]bool{}, map[string]bool{}
	for _, s := range c.series {
		for key := range s.tags {
			counts[key]++
			if !s.sure {
				inDoubt[key] = true
			} else if len(s.tags) > 1 {
				besideOthers[key] = true
			}
		}
	}
	miscounted := map[string]bool{}
	for key := range besideOthers {
		var count int64
		err := query(ctx, c.conn, iotdb.Tree, "count timeseries "+c.pattern+" where "+hasKey(key), func(row *row) {
			count += row.optionalNumber(row.header.Names[0])
		})
		if err != nil {
			return nil, err
		}
		if count == counts[key] && !inDoubt[key] {
			continue
		}
		miscounted[key] = true
		if _, err := c.seriesWhere(ctx, hasKey(key)); err != nil {
			return nil, err
		}
	}
	return miscounted, nil
}

// search returns the reading of a body whose every pair the server confirms for the series, or nil.
func (c *tagChecker) search(ctx context.Context, path, body string) (map[string]string, error) {
	for keyEnd := range cuts(body, afterKey) {
		key, rest := body[:keyEnd], body[keyEnd+len(afterKey):]
		withKey, err := c.seriesWhere(ctx, hasKey(key))
		if err != nil {
			return nil, err
		}
		if !withKey[path] {
			continue
		}
		tags, err := c.searchValue(ctx, path, key, rest)
		if tags != nil || err != nil {
			return tags, err
		}
	}
	return nil, nil
}

// searchValue is search for the rest of a body, which starts with the value of a key.
func (c *tagChecker) searchValue(ctx context.Context, path, key, rest string) (map[string]string, error) {
	ends := append(slices.Collect(cuts(rest, afterValue)), len(rest))
	for _, end := range ends {
		value := rest[:end]
		withValue, err := c.seriesWhere(ctx, "tags("+iotdb.QuoteText(key)+") = "+iotdb.QuoteText(value))
		if err != nil {
			return nil, err
		}
		if !withValue[path] {
			continue
		}
		if end == len(rest) {
			return map[string]string{key: value}, nil
		}
		tags, err := c.search(ctx, path, rest[end+len(afterValue):])
		if tags != nil {
			tags[key] = value
		}
		return tags, err
	}
	return nil, nil
}

func hasKey(key string) string { return "tags(" + iotdb.QuoteText(key) + ") contains ''" }

func (c *tagChecker) seriesWhere(ctx context.Context, condition string) (map[string]bool, error) {
	if paths, asked := c.found[condition]; asked {
		return paths, nil
	}
	paths := map[string]bool{}
	c.found[condition] = paths
	err := query(ctx, c.conn, iotdb.Tree, "show timeseries "+c.pattern+" where "+condition, func(row *row) {
		paths[row.text("Timeseries")] = true
	})
	return paths, err
}
