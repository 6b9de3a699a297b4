//go:build unix

package main

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"tsload/internal/apache"
	"tsload/internal/storage/s3test"
)

// s3Part is chosen as a shape is, and has an input of its own choice.
const s3Part = "s3"

const (
	s3Delay = 20 * time.Millisecond
	// The good client has this many ranges or parts under way, of this size.
	clientTransfers, clientPartSize = 16, 8 << 20
	sourceKey                       = "in/input.tsfile"
)

var nearTransfer = &target{"split from S3 to S3 against a parallel download and upload, 20 ms a request", 2, false}

type s3Bench struct {
	*bench
	server *s3test.Server
	proxy  *s3test.Proxy
	bucket string
	in     input
}

func (b *bench) measureS3() (err error) {
	s := s3Bench{bench: b}
	s.in, err = mixed.cachedInput(1)
	if err != nil {
		return err
	}
	s.server, err = s3test.Start()
	if err != nil {
		return err
	}
	defer s.server.Stop()
	s.proxy = s.server.NewProxy(s3Delay)
	s.proxy.Start()
	defer s.proxy.Close()
	s.bucket, err = s.server.NewBucket()
	if err != nil {
		return err
	}
	if err := s.server.PutTree(s.bucket, sourceKey, s.in.path()); err != nil {
		return err
	}
	return errors.Join(s.measureSplit(mixed.mostCut), s.measureSplit(weekly))
}

// measureSplit runs the two by turns, each time to a new key.
func (s s3Bench) measureSplit(p partitioning) error {
	log.Printf("%s, from S3 to S3 at %v", mixed.name, p)
	ours := s.splitJob(s.in, p)
	var theirs timing
	var requests []s3test.Request
	var out string
	for run := range s.runs {
		out = fmt.Sprintf("%v-%d", p, run)
		settleDisk()
		began := time.Now()
		if err := s.transfer(out + ".copy"); err != nil {
			return err
		}
		theirs.add(usage{Seconds: time.Since(began).Seconds()})

		s.proxy.Take()
		ours.program = apache.Program{"env"}.With(s.server.Env(s.proxy.URL)...).With(s.tsload...).
			With("split", s.url(sourceKey), "--out", s.url(out), "--json").With(p.flags()...)
		if err := s.runOnce(&ours.job, false); err != nil {
			return err
		}
		requests, _ = s.proxy.Take()
	}
	log.Printf("  split: %.3f s of %.3f; the client: %.3f s of %.3f", ours.median(), ours.seconds, theirs.median(), theirs.seconds)
	if err := errors.Join(s.fetchOutputs(out), ours.checkOutput()); err != nil {
		return err
	}
	detail := fmt.Sprintf("%v: %d partitions, %d requests of which %d read", p, ours.report.Partitions, len(requests), s3test.Count(requests, s3test.Get))
	s.table.addTime(nearTransfer, mixed.name, detail, &ours.timing, theirs.median())
	s.table.addMemory(peakMemory, mixed.name, fmt.Sprintf("%v, from S3 to S3", p), ours.peakBytes)
	return nil
}

func (s s3Bench) url(key string) string { return "s3://" + s.bucket + "/" + key }

// fetchOutputs puts them where a local split would have.
func (s s3Bench) fetchOutputs(key string) error {
	objects, err := s.server.Tree(s.bucket, key)
	for name, data := range objects {
		local := filepath.Join(s.output, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(local), 0o755), os.WriteFile(local, data, 0o644))
	}
	return err
}

// transfer is the good client: it downloads the source to a file that it never syncs, and uploads that with checksums.
func (s s3Bench) transfer(key string) error {
	client, err := s.server.ClientAt(s.proxy.URL)
	if err != nil {
		return err
	}
	file, err := os.CreateTemp("", "tsload-bench-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	size, err := s.download(client, file)
	if err != nil {
		return err
	}
	return s.upload(client, key, io.NewSectionReader(file, 0, size))
}

func (s s3Bench) download(client *minio.Core, file *os.File) (size int64, err error) {
	ctx := context.Background()
	source, err := client.StatObject(ctx, s.bucket, sourceKey, minio.StatObjectOptions{})
	if err != nil {
		return 0, err
	}
	return source.Size, eachPart(source.Size, func(_ int, from, size int64) error {
		var options minio.GetObjectOptions
		if err := options.SetRange(from, from+size-1); err != nil {
			return err
		}
		body, _, _, err := client.GetObject(ctx, s.bucket, sourceKey, options)
		if err != nil {
			return err
		}
		defer body.Close()
		_, err = io.CopyBuffer(io.NewOffsetWriter(file, from), body, make([]byte, 256<<10))
		return err
	})
}

func (s s3Bench) upload(client *minio.Core, key string, data *io.SectionReader) error {
	ctx := context.Background()
	id, err := client.NewMultipartUpload(ctx, s.bucket, key, minio.PutObjectOptions{})
	if err != nil {
		return err
	}
	parts := make([]minio.CompletePart, (data.Size()+clientPartSize-1)/clientPartSize)
	err = eachPart(data.Size(), func(i int, from, size int64) error {
		hash := md5.New()
		if _, err := io.Copy(hash, io.NewSectionReader(data, from, size)); err != nil {
			return err
		}
		options := minio.PutObjectPartOptions{Md5Base64: base64.StdEncoding.EncodeToString(hash.Sum(nil)), DisableContentSha256: true}
		part, err := client.PutObjectPart(ctx, s.bucket, key, id, i+1, io.NewSectionReader(data, from, size), size, options)
		parts[i] = minio.CompletePart{PartNumber: i + 1, ETag: part.ETag}
		return err
	})
	if err != nil {
		return err
	}
	_, err = client.CompleteMultipartUpload(ctx, s.bucket, key, id, parts, minio.PutObjectOptions{})
	return err
}

func eachPart(total int64, do func(i int, from, size int64) error) error {
	var group errgroup.Group
	group.SetLimit(clientTransfers)
	for from := int64(0); from < total; from += clientPartSize {
		group.Go(func() error { return do(int(from/clientPartSize), from, min(clientPartSize, total-from)) })
	}
	return group.Wait()
}
