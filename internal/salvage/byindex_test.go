package salvage_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/salvage"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

func openWith(t *testing.T, data []byte, o salvage.Options) (tt.Model, *salvage.Report) {
	f, report, err := salvage.Open(t.Context(), "test.tsfile", bytes.NewReader(data), int64(len(data)), o)
	require.NoError(t, err)
	m := tt.Model{}
	require.NoError(t, m.AddFile(f.File))
	return m, report
}

// open also requires that the report, once stored, gives the same reading again.
func open(t *testing.T, data []byte) (tt.Model, *salvage.Report) {
	m, report := openWith(t, data, salvage.Options{})
	if report == nil {
		return m, nil
	}
	text, err := json.Marshal(report)
	require.NoError(t, err)
	var stored salvage.Report
	require.NoError(t, json.Unmarshal(text, &stored))
	require.Equal(t, report.Summary(), stored.Summary())
	again, _ := openWith(t, data, *stored.Repeat(nil))
	require.Equal(t, m, again)
	return m, report
}

// mixedFile has these chunks, in the order in which IoTDB's compaction writes an aligned device.
//
//	0 a.s   1 a.t   2 b (time)   3 b.u   4 b (time)   5 b.u   6 b.v   7 b.v   8 c.s
func mixedFile() tt.File {
	return tt.File{Groups: []tt.Group{
		{Device: tt.Device("root.db", "a"), Chunks: []tt.Chunk{tt.SeriesChunk("s", []int64{1, 2}, []int64{3}), tt.SeriesChunk("t", []int64{1})}},
		{Device: tt.Device("root.db", "b"), Chunks: []tt.Chunk{
			tt.TimeChunk([]int64{1, 2}), tt.ValueChunk("u", tsfile.Int64, []any{1, 2}),
			tt.TimeChunk([]int64{11, 12}), tt.ValueChunk("u", tsfile.Int64, []any{3, 4}),
			tt.ValueChunk("v", tsfile.Int64, []any{5, nil}), tt.ValueChunk("v", tsfile.Int64, []any{nil, 6}),
		}},
		{Device: tt.Device("root.db", "c"), Chunks: []tt.Chunk{tt.SeriesChunk("s", []int64{1})}},
	}}
}

// without returns what is left of mixedFile without one of its chunks.
func without(chunk int) tt.Model {
	return mixedFile().Model().Filter(func(s tt.Series, p tt.Point) bool {
		name, early := s.Device+"."+s.Measurement, p.Time < 10
		inChunk := []bool{
			name == "root.db.a.s", name == "root.db.a.t",
			s.Device == "root.db.b" && early, name == "root.db.b.u" && early,
			s.Device == "root.db.b" && !early, name == "root.db.b.u" && !early,
			name == "root.db.b.v" && early, name == "root.db.b.v" && !early,
			name == "root.db.c.s",
		}
		return !inChunk[chunk]
	})
}

func TestDamageCostsOnlyItsChunk(t *testing.T) {
	sound, all := mixedFile().Bytes(), mixedFile().Model()
	for i, chunk := range tt.Chunks(t, sound) {
		for name, at := range map[string]int64{"marker": chunk.Offset, "size": chunk.DataStart() - 4, "type": chunk.DataStart() - 3, "encoding": chunk.DataStart() - 1, "page": chunk.DataStart()} {
			data := slices.Clone(sound)
			data[at] ^= 0x30
			got, report := open(t, data)
			require.Equal(t, without(i), got, "%s of chunk %d", name, i)
			require.Equal(t, all.Points()-got.Points(), report.Lost.Points)
			require.Equal(t, chunk.Offset, report.Lost.First[0].Offset)
			require.Equal(t, 9, report.Chunks+report.Lost.Chunks)
		}
	}
}

func TestAnyFlipInAHeaderCostsAtMostItsChunk(t *testing.T) {
	sound, all := mixedFile().Bytes(), mixedFile().Model()
	from := int64(tsfile.HeadSize)
	for i, chunk := range tt.Chunks(t, sound) {
		// All but the encoding, in which a wrong page can still decode.
		for at := from; at < chunk.DataStart()-1; at++ {
			for bit := range 8 {
				data := slices.Clone(sound)
				data[at] ^= 1 << bit
				got, report := open(t, data)
				if at < chunk.Offset || report == nil || report.Lost.Chunks == 0 {
					require.Equal(t, all, got, "bit %d at %d", bit, at)
				} else {
					require.Equal(t, without(i), got, "bit %d at %d", bit, at)
				}
			}
		}
		from = chunk.End()
	}
}

func TestAColumnWithFewerChunksKeepsItsTimes(t *testing.T) {
	late := tt.Group{Device: tt.Device("root.db", "d"), Chunks: []tt.Chunk{tt.TimeChunk([]int64{5, 6}), tt.ValueChunk("late", tsfile.Int64, []any{7, 8})}}
	f := tt.OneDevice(tt.TimeChunk([]int64{1, 2}), tt.ValueChunk("early", tsfile.Int64, []any{1, 2}))
	f.Groups = append(f.Groups, late)
	data := f.Bytes()
	data[tt.Chunks(t, data)[0].Offset] = 0xFF
	got, _ := open(t, data)
	require.Equal(t, tt.File{Groups: []tt.Group{late}}.Model(), got)
}

func TestAnIndexThatIsWrongGivesWayToAScan(t *testing.T) {
	sound := mixedFile().Bytes()
	// The first series record is flags, name, type, list size, 57 bytes of statistics and an offset.
	record := tt.Open(t, sound).DataEnd() + 1
	for name, at := range map[string]int64{"name": record + 2, "type": record + 3, "count": record + 5, "offset": record + 69, "offset outside": record + 62} {
		data := slices.Clone(sound)
		data[at] ^= 0x10
		got, report := open(t, data)
		require.Equal(t, mixedFile().Model(), got, name)
		require.Equal(t, "lost only the index", report.Summary(), name)
	}
}

func TestAReportWithoutTheIndexIsRepeatedByScanning(t *testing.T) {
	data := mixedFile().Bytes()
	data[tt.Chunks(t, data)[1].DataStart()] ^= 0x30
	var stored salvage.Report
	require.NoError(t, json.Unmarshal([]byte(`{"chunks": 1, "lost_from": 200, "lost_bytes": 900}`), &stored))
	got, _ := openWith(t, data, *stored.Repeat(nil))
	require.Equal(t, firstChunks(mixedFile(), 1), got)
	require.ErrorContains(t, stored.Findings("f").Warnings[0], "lost the 900 bytes")
}

func TestAReportCountsEveryLossAndDescribesAFew(t *testing.T) {
	f := tt.OneDevice(tt.SeriesChunk("good", []int64{1}))
	for i := range 50 {
		bad := tt.SeriesChunk(fmt.Sprint("s", i), []int64{int64(i), 100})
		bad.Pages[0].Body = []byte{0x7F, 1}
		f.Groups[0].Chunks = append(f.Groups[0].Chunks, bad)
	}
	_, report := open(t, f.Bytes())
	require.Equal(t, "lost 100 points in 50 chunks (root.db.d.s0 and others, times 0 to 100)", report.Summary())
	require.Len(t, report.Lost.First, 20)

	f.Groups[0].Chunks = f.Groups[0].Chunks[1:]
	data := f.Bytes()
	_, _, err := salvage.Open(t.Context(), "f", bytes.NewReader(data), int64(len(data)), salvage.Options{})
	require.ErrorContains(t, err, "no whole chunk")
	require.Equal(t, fault.Damaged, fault.Of(err).Code)
}

func TestSoundFilesOfTheCorpusNeedNoSalvage(t *testing.T) {
	for _, c := range tt.Cases(t, "corpus") {
		if !c.Is("unsealed") && !c.Is("encrypted") {
			_, report := open(t, tt.ReadFile(t, c.Path))
			require.Nil(t, report, c.Name)
		}
	}
}

func TestChunkInAReleasedEncodingIsNotTakenForDamage(t *testing.T) {
	data := mixedFile().Bytes()
	// The first chunk's header ends with its type, compression and encoding.
	at := bytes.Index(data, []byte{byte(tsfile.Int64), 0, byte(encoding.Plain)}) + 2
	data[at] = byte(encoding.Freq)
	_, _, err := salvage.Open(t.Context(), "test.tsfile", bytes.NewReader(data), int64(len(data)), salvage.Options{})
	require.ErrorContains(t, err, "cannot read INT64 in FREQ")

	data[at] = 200
	kept, _ := open(t, data)
	require.Equal(t, without(0), kept)
}
