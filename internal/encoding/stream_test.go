package encoding

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func mustAppend(t testing.TB, c Codec, values []int64, data []byte) []byte {
	stream, err := Append(nil, c, values, data)
	require.NoError(t, err)
	return stream
}

func mustDecode(t testing.TB, c Codec, stream []byte, n int, cuts ...int) *Stream {
	s := new(Stream)
	require.NoError(t, s.Decode(c, stream, n, cuts))
	return s
}

func TestNames(t *testing.T) {
	require.Equal(t, "TS_2DIFF", TS2Diff.String())
	require.Equal(t, "CAMEL", Camel.String())
	require.Equal(t, "encoding 15", Encoding(15).String())
	require.Equal(t, "RLBE float64 (float deltas)", Codec{RLBE, Float64, FloatDeltas}.String())
}

func TestCodecProperties(t *testing.T) {
	for c, want := range map[Codec][3]bool{ // supported, sliceable, lossy
		standard(Plain, Float32):           {true, true, false},
		standard(RLE, Bool):                {true, true, false},
		standard(RLE, Float64):             {true, true, true},
		standard(RLBE, Int32):              {true, true, false},
		standard(Sprintz, Int64):           {true, true, true},
		standard(Regular, Int64):           {true, false, true},
		standard(Dictionary, Int32):        {},
		standard(Gorilla, Bool):            {},
		standard(10, Int32):                {},
		{TS2Diff, Float32, BareBits}:       {true, false, false},
		{TS2Diff, Float32, PrefixPerBlock}: {true, false, true},
		{TS2Diff, Int32, BareBits}:         {},
		{RLBE, Float32, FloatDeltas}:       {true, false, true},
	} {
		require.Equal(t, want, [3]bool{c.Supported(), c.Sliceable(), c.Lossy()}, c)
	}
}

func TestNoValues(t *testing.T) {
	for _, c := range codecsWhere(Codec.Supported) {
		require.Empty(t, mustDecode(t, c, nil, 0).Values)
		require.Error(t, new(Stream).Decode(c, nil, 1, nil), c)
	}
	// What Java's encoders flush when they were given nothing.
	for c, flushed := range map[Codec]string{
		standard(Dictionary, Bytes):  "0000",
		standard(RLE, Bool):          "00",
		standard(RLE, Int64):         "00",
		standard(RLE, Float32):       "00",
		standard(GorillaV1, Float32): "0000c07f",
		standard(GorillaV1, Float64): "000000000000f87f",
		standard(Gorilla, Int32):     "8000000000",
		standard(Gorilla, Float64):   "7ff800000000000000",
		standard(Chimp, Int64):       "800000000000000000",
		standard(Chimp, Float32):     "7fc0000000",
	} {
		require.Empty(t, mustDecode(t, c, unhex(t, flushed), 0).Values)
		require.Error(t, new(Stream).Decode(c, unhex(t, flushed+"01"), 0, nil), c)
	}
}

func TestWrongCountOrLengthIsAnError(t *testing.T) {
	for _, c := range codecsWhere(Codec.Sliceable) {
		values, data := sensorValues(c.Kind, 140)
		stream := mustAppend(t, c, values, data)
		var s Stream
		refuse := func(stream []byte, n int) {
			require.ErrorContains(t, s.Decode(c, slices.Clip(stream), n, nil), "at byte ", "%v, %d bytes, %d values", c, len(stream), n)
			require.Empty(t, s.Values)
		}
		refuse(stream, 0)
		refuse(stream, len(values)-1)
		for length := range stream {
			refuse(stream[:length], len(values))
		}
		surplus := 1
		if c.Encoding == Gorilla || c.Encoding == GorillaV1 {
			surplus = 8 // the padding is also a valid way to repeat the end value
		}
		refuse(stream, len(values)+surplus)
		refuse(append(slices.Clone(stream), 0), len(values))

		refuse(stream, 4<<20)
		require.Less(t, cap(s.Values)+cap(s.integers), 1000, "%v allocates for a count that is not there", c)
	}
}

func TestMalformedStreams(t *testing.T) {
	for _, test := range []struct {
		codec   Codec
		n       int
		hex     string
		message string
	}{
		{standard(Plain, Bool), 2, "0102", "at byte 1: 2 is not a boolean"},
		{standard(Plain, Int32), 1, "ffffffff1f", "exceeds 32 bits"},
		{standard(Plain, Bytes), 1, "0161", "-1 bytes are needed"},
		{standard(RLE, Bool), 8, "03 02 10 02", "at byte 2: 2 is not a boolean"},
		{standard(RLE, Int32), 8, "07 21 10 0000000000", "fields of 33 bits"},
		{standard(RLE, Int32), 9, "04 01 03 09 ff", "cannot have 9 values"},
		{standard(RLE, Int32), 1, "05 01 00 01 02 01", "a run is empty"},
		{standard(RLE, Float32), 1, "ffffffff07 02 01 02 03010201", "cover 2 values, not 1"},
		{standard(Dictionary, Bytes), 1, "02 0261 03010201", "at byte 5: value 0 is entry 1 of a dictionary of 1"},
		{standard(Dictionary, Bytes), 1, "feffffff07", "entries is impossible"},
		{standard(TS2Diff, Int32), 1, "00000000 00000021 00000000 00000000", "0 deltas of 33 bits"},
		{standard(TS2Diff, Int32), 1, "ffffffff 00000000 00000000 00000000", "-1 deltas"},
		{standard(Gorilla, Int32), 2, "00000001 8000000000", "no valid window"},
		{standard(Gorilla, Int32), 2, "00000001 fff0000000", "no valid window"},
		{standard(Gorilla, Int32), 1, "00000001 00", "the end value does not follow"},
		{standard(Chimp, Int32), 2, "00000001 8000000000", "no valid window"},
		{standard(Zigzag, Int32), 1, "02 01 02", "a package of 1 bytes says it has 2"},
		{standard(Sprintz, Int32), 9, "89 00", "0x89 is not a block header"},
		{standard(RLBE, Int32), 1, "00000001 0c00000000000000", "a run of 0 deltas"},
		{standard(Regular, Int32), 2, "00 00000003 00000001 00000001", "more than the 2 values"},
		{standard(Regular, Int32), 2, "01 00000001 01 00000002 00000001 00000001", "malformed"},
		{standard(Camel, Float64), 1, "02 00", "cannot have 1 bits"},
		{standard(Camel, Float64), 2, "8201 3ff8000000000000 00", "past the end of its block"},
	} {
		require.ErrorContains(t, new(Stream).Decode(test.codec, unhex(t, test.hex), test.n, nil), test.message)
	}
}

func TestAppendRefusesWhatItCannotHold(t *testing.T) {
	for c, value := range map[Codec]int64{
		standard(Regular, Int64):     1,
		standard(Camel, Float32):     1,
		{TS2Diff, Float32, BareBits}: 1,
		standard(GorillaV1, Float32): width(32).nan(),
		standard(RLE, Bool):          2,
		standard(Gorilla, Float32):   1 << 31,
		standard(Plain, Bytes):       Ref(1, 2),
	} {
		out, err := Append([]byte("kept"), c, []int64{value}, []byte("ab"))
		require.Error(t, err, c)
		require.Equal(t, "kept", string(out))
	}
}

func TestCount(t *testing.T) {
	values, _ := sensorValues(Int64, 1000)
	for _, c := range []Codec{standard(Plain, Int64), standard(TS2Diff, Int64)} {
		stream := mustAppend(t, c, values, nil)
		n, err := Count(c, stream)
		require.NoError(t, err)
		require.Equal(t, len(values), n)
		_, err = Count(c, stream[:len(stream)-1])
		require.Error(t, err)
	}
	_, err := Count(standard(RLE, Int64), nil)
	require.Error(t, err)
}

func TestSeveralPackages(t *testing.T) {
	for _, c := range []Codec{standard(RLE, Int32), standard(Zigzag, Int32), standard(RLBE, Int32)} {
		stream := append(mustAppend(t, c, []int64{1, 0, 1}, nil), mustAppend(t, c, []int64{-5, 900}, nil)...)
		s := mustDecode(t, c, stream, 5)
		require.Equal(t, []int64{1, 0, 1, -5, 900}, s.Values)
		requireHolds(t, c, s.AppendRanges(nil, []Range{{2, 4}}), []int64{1, -5}, nil)
	}
}

func TestStreamsLongerThanOneBlockOrRun(t *testing.T) {
	const n = 2*maxRepeats + 5
	for _, c := range codecsWhere(Codec.Sliceable) {
		values, data := generate(rand.New(rand.NewPCG(1, 0)), c, n)
		fillGo(values[10:20+maxRepeats], values[0])
		s := mustDecode(t, c, mustAppend(t, c, values, data), n, 15, n-1)
		requireHolds(t, c, s.AppendRanges(nil, []Range{{15, n - 1}}), values[15:n-1], data)
	}
}

// Encoding these slices afresh would give other bytes.
func TestSlicesCopyWhatIsStored(t *testing.T) {
	for _, test := range []struct {
		codec         Codec
		source, slice string
	}{
		{standard(Plain, Int32), "02 8400 8600 08", "8400 8600"},
		{standard(RLE, Int32), "0b 08 03 04 0102030400000000", "0b 08 03 02 0203000000000000"},
		{standard(TS2Diff, Int32), "00000003 00000008 00000000 00000001 010101", "00000001 00000008 00000000 00000002 01"},
	} {
		s := mustDecode(t, test.codec, unhex(t, test.source), 4, 1, 3)
		require.Equal(t, unhex(t, test.slice), s.AppendRanges(nil, []Range{{1, 3}}))
	}
	s := mustDecode(t, standard(Gorilla, Int32), gorillaInWideWindow(1, 2, 3, 4), 4, 1, 3)
	require.Equal(t, gorillaInWideWindow(2, 3), s.AppendRanges(nil, []Range{{1, 3}}))
}

func gorillaInWideWindow(first, second int64, rest ...int64) []byte {
	w := xorWriter{width: 32}
	w.write(uint64(first), 32)
	w.writeWindow(xorWindow{24, 8})
	w.write(uint64(first^second), 8)
	for _, v := range rest {
		w.writeXOR(second ^ v)
		second = v
	}
	return w.end(second, Int32)
}

func TestDictionarySliceDropsUnusedEntries(t *testing.T) {
	c, data := standard(Dictionary, Bytes), []byte("deletedkept")
	s := mustDecode(t, c, mustAppend(t, c, []int64{Ref(0, 7), Ref(7, 4), Ref(7, 4)}, data), 3)
	for _, r := range []Range{{1, 2}, {1, 3}} {
		require.NotContains(t, string(s.AppendRanges(nil, []Range{r})), "deleted")
	}
}

func TestScaledFloatsUseTheLowestForm(t *testing.T) {
	const (
		oneBitmap  = "ffffffff07"
		twoBitmaps = "feffffff07"
	)
	c := standard(TS2Diff, Float32)
	values := floats(32, 1.25, 3e8, math.NaN())
	s := mustDecode(t, c, mustAppend(t, c, values, nil), 3)
	for i, prefix := range []string{"02", oneBitmap + "02 01 02", twoBitmaps + "03 01 04 02"} {
		want := unhex(t, prefix)
		require.Equal(t, want, mustAppend(t, c, values[:i+1], nil)[:len(want)])
		require.Equal(t, want, s.AppendRanges(nil, []Range{{0, i + 1}})[:len(want)])
	}
}

func TestRegularWithTooManySlots(t *testing.T) {
	// Java writes 0, 2, 5, 8 as five slots of step 2, and reads back the first four.
	s := mustDecode(t, standard(Regular, Int32), unhex(t, "01 00000001 1f 00000005 00000002 00000000"), 4)
	require.Equal(t, []int64{0, 2, 4, 6}, s.Values)
}

func TestWarmStreamDoesNotAllocate(t *testing.T) {
	for _, c := range codecsWhere(Codec.Sliceable) {
		values, data := sensorValues(c.Kind, 1000)
		stream := mustAppend(t, c, values, data)
		var s Stream
		var out []byte
		require.Zero(t, testing.AllocsPerRun(3, func() {
			if err := s.Decode(c, stream, len(values), []int{100, 700}); err != nil {
				t.Fatal(err)
			}
			out = s.AppendRanges(out[:0], []Range{{100, 700}})
			out = s.AppendRanges(out[:0], []Range{{1, 2}, {5, 6}})
		}), c)
	}
}
