package cut

// Work counts what became of a source's pages. Bytes are those of page bodies in the source.
type Work struct {
	// ChunksCopied counts the chunks that went to one output with every page unchanged.
	ChunksCopied int64 `json:"chunks_copied"`
	PagesCopied  int64 `json:"pages_copied"`
	// PagesCut crossed a boundary, met a deletion or overlapped another page, or are of a chunk that a shape changed. They were decoded.
	PagesCut int64 `json:"pages_cut"`
	// PagesRewritten were decoded because a reader would have got them wrong.
	PagesRewritten int64 `json:"pages_rewritten"`
	BytesCopied    int64 `json:"bytes_copied"`
	BytesReencoded int64 `json:"bytes_reencoded"`
	// PagesRecompressed would have been copied, but for their compression.
	PagesRecompressed int64 `json:"pages_recompressed,omitempty"`
	BytesRecompressed int64 `json:"bytes_recompressed,omitempty"`
}

func (w *Work) pages() int64 {
	return w.PagesCopied + w.PagesCut + w.PagesRewritten + w.PagesRecompressed
}

func (w *Work) bytes() int64 { return w.BytesCopied + w.BytesReencoded + w.BytesRecompressed }

// Add takes in more work.
func (w *Work) Add(more Work) {
	w.ChunksCopied += more.ChunksCopied
	w.PagesCopied += more.PagesCopied
	w.PagesCut += more.PagesCut
	w.PagesRewritten += more.PagesRewritten
	w.BytesCopied += more.BytesCopied
	w.BytesReencoded += more.BytesReencoded
	w.PagesRecompressed += more.PagesRecompressed
	w.BytesRecompressed += more.BytesRecompressed
}
