package spill

import (
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type record struct {
	number int64
	small  uint8
}

func TestATableIsASliceWhateverStaysInMemory(t *testing.T) {
	for _, inMemory := range []int64{0, 10 << 10, 1 << 30} {
		random := rand.New(rand.NewPCG(1, 2))
		table := NewTable[record](inMemory, "a test")
		var plain []record
		for step := range 20_000 {
			next := record{random.Int64(), uint8(step)}
			switch i := random.IntN(len(plain) + 1); {
			case i == len(plain) || step%4 == 0:
				table.Append(next)
				plain = append(plain, next)
			case step%4 == 1:
				table.Set(i, next)
				plain[i] = next
			default:
				require.Equal(t, plain[i], table.Get(i))
			}
		}
		require.NoError(t, table.Err())
		assert.Equal(t, len(plain), table.Len())
		assert.LessOrEqual(t, table.Memory(), max(inMemory, 2*blockSize[record]()))
	}
}

func TestAMapIsAMapWhateverStaysInMemory(t *testing.T) {
	for _, inMemory := range []int64{0, 1 << 30} {
		random := rand.New(rand.NewPCG(1, 2))
		m := NewMap[int](inMemory, "a test")
		plain := map[uint64]int{}
		keys := make([]uint64, 10_000)
		for i := range keys {
			keys[i] = random.Uint64()
		}
		for step := range 30_000 {
			key := keys[random.IntN(len(keys))]
			want, known := plain[key]
			got, found := m.Get(key)
			require.Equal(t, known, found)
			require.Equal(t, want, got)
			require.Equal(t, !known, m.Put(key, step))
			plain[key] = step
		}
		require.NoError(t, m.Err())
		assert.Equal(t, len(plain), m.Len())
	}
}

func TestAFailureOfTheDiskIsKept(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	SetFolder(missing)
	defer SetFolder("")
	m := NewMap[int](0, "a test")
	for range 5000 {
		m.Put(rand.Uint64(), 1)
	}
	assert.ErrorContains(t, m.Err(), missing+": cannot make a temporary file for a test")
}
