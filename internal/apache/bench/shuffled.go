//go:build unix

package main

import (
	"bufio"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"

	"tsload/internal/apache"
)

// shuffledShape is CSV without types, whose rows of 1,000 devices are in random order.
const shuffledShape = "shuffled"

func cachedShuffledRows(megabytes int) (input, error) {
	// The version is to be raised whenever the rows change.
	const version, bytesPerRow = "1", 98
	name := fmt.Sprintf("inputs/%s-%dMB", shuffledShape, megabytes)
	dir, err := apache.Cached(name, []string{version}, func(dir string) error {
		log.Printf("writing %s", name)
		if err := removeSiblings(dir); err != nil {
			return err
		}
		return writeShuffledRows(dir, megabytes*1e6/bytesPerRow)
	})
	if err != nil {
		return input{}, err
	}
	return openInput(dir)
}

func writeShuffledRows(dir string, rows int) (err error) {
	const devices, fields, step = 1000, 10, 60_000
	if err := os.Mkdir(filepath.Join(dir, dataFolder), 0o755); err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(dir, dataFolder, "rows.csv"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	out := bufio.NewWriterSize(file, mebibyte)
	fmt.Fprintln(out, "Time,Device,s0,s1,s2,s3,s4,s5,s6,count,running,state")
	random := rand.New(rand.NewPCG(1, 2))
	for _, row := range random.Perm(rows) {
		device, tick := row%devices, row/devices
		fmt.Fprintf(out, "%d,root.plant.l%d.d%d", firstTime.Milliseconds()+int64(tick)*step, device%10, device)
		for range fields - 3 {
			fmt.Fprintf(out, ",%.2f", 20+10*random.Float64())
		}
		fmt.Fprintf(out, ",%d,%t,%s\n", 100_000+tick, tick%50 > 0, []string{"idle", "running", "fault"}[tick/100%3])
	}
	return errors.Join(out.Flush(), os.WriteFile(filepath.Join(dir, pointsFile), []byte(strconv.Itoa(rows*fields)), 0o644))
}
