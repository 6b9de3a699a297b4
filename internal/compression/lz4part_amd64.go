//go:build !purego

package compression

// A shortRun is the state of takeShortAVX2. Positions are in the part.
type shortRun struct {
	compressed, part, dst *byte
	token, lastToken      int
	at, lastAt            int
	from                  int
	written, size         int
}

//go:noescape
func takeShortAVX2(r *shortRun)

// takeShortMatches is takeSequence for as long as both counts of a sequence fit in its token. Whether a match is
// lost cannot be foreseen, so it writes each, and then keeps it or not without a branch.
func takeShortMatches(w *partWriter) {
	if !hasAVX2 {
		return
	}
	r := shortRun{
		compressed: &w.page.compressed[0], part: &w.part[0], dst: &w.dst[:1][0],
		token: w.token, lastToken: len(w.page.compressed) - shortSequence,
		at: w.at + w.shift, lastAt: min(w.to+w.shift, len(w.part)-quickLiterals) - shortSequence,
		from: w.from + w.shift, written: w.written, size: len(w.dst),
	}
	takeShortAVX2(&r)
	w.token, w.at, w.written, w.dst = r.token, r.at-w.shift, r.written, w.dst[:r.size]
}
