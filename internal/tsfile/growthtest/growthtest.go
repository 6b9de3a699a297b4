// Package growthtest writes inputs that are extreme in one way, at any size. Tests and the benchmark use
// them to see how time and memory grow.
package growthtest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"tsload/internal/compression"
	"tsload/internal/encoding"
	"tsload/internal/tsfile"
)

// A Shape writes an input of some size into a folder, and returns how many points deletions leave of it.
type Shape func(dir string, size int) (points int64, err error)

// FirstTime starts every input, on 1 January 2024.
const FirstTime = 1_704_067_200_000

const (
	second = 1000
	minute = 60 * second

	// TextSize is the length of each text.
	TextSize = 1_000_000
)

// Chunks is one series with that many chunks of one point.
func Chunks(dir string, size int) (int64, error) {
	return int64(size), writeFile(filepath.Join(dir, "chunks.tsfile"), func(w *writer) {
		device := deviceAt("root.db.d")
		for i := range int64(size) {
			w.addNumbers(device, FirstTime+i*second)
		}
	})
}

// Devices is that many devices of one point. Each has four nodes, and so a root of its own in the index.
func Devices(dir string, size int) (int64, error) {
	return int64(size), writeFile(filepath.Join(dir, "devices.tsfile"), func(w *writer) {
		for _, device := range numberedDevices("root.db.d%d.x", size) {
			w.addNumbers(device, FirstTime)
		}
	})
}

// Texts is one series with that many chunks of one long text, which its statistics repeat.
func Texts(dir string, size int) (int64, error) {
	return int64(size), writeFile(filepath.Join(dir, "texts.tsfile"), func(w *writer) {
		device := deviceAt("root.db.d")
		random := rand.New(rand.NewPCG(1, 2))
		text := make([]byte, TextSize)
		for i := range int64(size) {
			for k := range text {
				text[k] = 'a' + byte(random.UintN(26))
			}
			w.addText(device, FirstTime+i*minute, text)
		}
	})
}

// Files is that many files of ten points, a minute apart, of a hundred devices by turns.
func Files(dir string, size int) (int64, error) {
	const pointsPerFile = 10
	for i := range int64(size) {
		err := writeFile(filepath.Join(dir, fmt.Sprintf("%07d.tsfile", i)), func(w *writer) {
			times := make([]int64, pointsPerFile)
			for k := range times {
				times[k] = FirstTime + i*minute + int64(k)*second
			}
			w.addNumbers(deviceAt(fmt.Sprintf("root.db.d%d", i%100)), times...)
		})
		if err != nil {
			return 0, err
		}
	}
	return int64(size) * pointsPerFile, nil
}

// Deletions is that many deletions on root.db.**, and a tenth as many devices. Each device has a point before
// all the deletions, one under the first of them, and one after all.
func Deletions(dir string, size int) (int64, error) {
	name := filepath.Join(dir, "deletions.tsfile")
	devices := numberedDevices("root.db.d%d", size/10)
	err := writeFile(name, func(w *writer) {
		for _, device := range devices {
			w.addNumbers(device, FirstTime, FirstTime+second, FirstTime+int64(size+1)*second)
		}
	})
	if err != nil {
		return 0, err
	}
	info, err := os.Stat(name)
	if err != nil {
		return 0, err
	}
	var records []byte
	for i := range int64(size) {
		start := FirstTime + (i+1)*second
		records = fmt.Appendf(records, "DELETION,root.db.**,%d,%d,%d\n", info.Size(), start, start+1)
	}
	return 2 * int64(len(devices)), os.WriteFile(name+".mods", records, 0o666)
}

func deviceAt(path string) tsfile.DeviceID { return tsfile.TreeDeviceID(path, tsfile.V4) }

// numberedDevices returns them in index order.
func numberedDevices(format string, n int) []tsfile.DeviceID {
	devices := make([]tsfile.DeviceID, n)
	for i := range devices {
		devices[i] = deviceAt(fmt.Sprintf(format, i))
	}
	slices.SortFunc(devices, tsfile.DeviceID.Compare)
	return devices
}

// A writer adds chunks of one page to a file, and remembers its first failure.
type writer struct {
	file    *tsfile.Writer
	chunk   tsfile.ChunkWriter
	encoded []byte
	err     error
}

func writeFile(name string, fill func(*writer)) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	w := &writer{file: tsfile.NewWriter(out, tsfile.V4), chunk: tsfile.ChunkWriter{Coder: new(compression.Coder)}}
	fill(w)
	return errors.Join(w.err, w.file.Seal(context.Background(), tsfile.Metadata{}), out.Flush(), file.Close())
}

// addNumbers gives each point its time as its value.
func (w *writer) addNumbers(device tsfile.DeviceID, times ...int64) {
	w.add(device, tsfile.Format{Type: tsfile.Int64, Encoding: encoding.TS2Diff}, times, times, nil)
}

func (w *writer) addText(device tsfile.DeviceID, time int64, text []byte) {
	format := tsfile.Format{Type: tsfile.Text, Encoding: encoding.Plain, Compression: compression.LZ4}
	w.add(device, format, []int64{time}, []int64{encoding.Ref(0, len(text))}, text)
}

func (w *writer) add(device tsfile.DeviceID, format tsfile.Format, times, values []int64, data []byte) {
	if w.err != nil {
		return
	}
	w.chunk.Reset(format, "s")
	w.err = w.chunk.EncodePage(times, nil, values, data)
	if w.err != nil {
		return
	}
	var chunk tsfile.EncodedChunk
	chunk, w.encoded = w.chunk.Finish(w.encoded[:0])
	w.err = w.file.WriteChunk(device, &chunk)
}
