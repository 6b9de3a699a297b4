package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"tsload/internal/fault"
)

// An Object is one version of what a key holds. In a listing, a key that ends in a slash stands for a folder.
type Object struct {
	Name
	Size     int64
	Modified time.Time
	ETag     string
}

// A Page is part of a listing, sorted by key.
type Page struct {
	Objects []Object
	// Next leads to the following page, and is "" on the last.
	Next string
}

// List returns up to 1,000 of the objects whose keys start with a prefix. Unless it is recursive, it gives each folder
// in place of what is in it. The token is "" or a Page's Next.
func (c *Client) List(ctx context.Context, prefix Name, recursive bool, token string) (page Page, err error) {
	if err := s3utils.CheckValidObjectNamePrefix(prefix.Key); err != nil {
		return page, nil //nolint:nilerr // no object can have such a key
	}
	delimiter := "/"
	if recursive {
		delimiter = ""
	}
	var result minio.ListBucketV2Result
	err = c.retry(ctx, "list", prefix, func() (err error) {
		result, err = c.listOnce(ctx, prefix, delimiter, token)
		return err
	})
	if err != nil {
		return page, err
	}
	for _, o := range result.Contents {
		page.Objects = append(page.Objects, Object{Name{prefix.Bucket, o.Key}, o.Size, o.LastModified, strings.Trim(o.ETag, `"`)})
	}
	for _, folder := range result.CommonPrefixes {
		page.Objects = append(page.Objects, Object{Name: Name{prefix.Bucket, folder.Prefix}})
	}
	slices.SortFunc(page.Objects, func(a, b Object) int { return strings.Compare(a.Key, b.Key) })
	if result.IsTruncated {
		page.Next = result.NextContinuationToken
	}
	return page, nil
}

// listOnce leaves the request behind if ctx ends, since the library's call for one page takes no context.
func (c *Client) listOnce(ctx context.Context, prefix Name, delimiter, token string) (minio.ListBucketV2Result, error) {
	var result minio.ListBucketV2Result
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = c.core.ListObjectsV2(prefix.Bucket, prefix.Key, "", token, delimiter, 1000)
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return minio.ListBucketV2Result{}, ctx.Err()
	}
}

var buffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

// Download writes the bytes of an object from one offset up to another. It fails with ErrCondition if the key no longer
// holds that version, and returns a fault of the writer's as it is.
func (c *Client) Download(ctx context.Context, o Object, from, to int64, w io.Writer) error {
	err := c.retry(ctx, "read", o.Name, func() error {
		n, err := c.downloadOnce(ctx, o, from, to, w)
		from += n
		switch {
		case from == to:
			return nil
		case n > 0:
			return partialError{err}
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrCondition) {
		return changed(o.Name)
	}
	return err
}

func changed(name Name) error {
	return failure{fault.New(fault.Changed, name.String(), "the object was replaced or removed while it was read").
		Advise("stop whatever writes to it, and run the command again"), ErrCondition}
}

func (c *Client) downloadOnce(ctx context.Context, o Object, from, to int64, w io.Writer) (int64, error) {
	var options minio.GetObjectOptions
	if err := errors.Join(options.SetRange(from, to-1), options.SetMatchETag(o.ETag)); err != nil {
		return 0, fault.New(fault.IO, o.String(), "cannot ask for this version of the object: %v", err)
	}
	body, info, header, err := c.core.GetObject(ctx, o.Bucket, o.Key, options)
	if responseIn(err).StatusCode == http.StatusRequestedRangeNotSatisfiable {
		return 0, changed(o.Name)
	}
	if err != nil {
		return 0, err
	}
	defer body.Close()
	// A cache on the way may have dropped either header of the request.
	if info.ETag != o.ETag {
		return 0, changed(o.Name)
	}
	if from > 0 && !strings.HasPrefix(header.Get("Content-Range"), fmt.Sprintf("bytes %d-", from)) {
		return 0, failure{fault.New(fault.Network, o.String(), "%s does not serve the ranges that it is asked for", c.endpoint), ErrUnusable}
	}
	buffer := buffers.Get().(*[128 << 10]byte)
	defer buffers.Put(buffer)
	n, err := io.CopyBuffer(w, io.LimitReader(body, to-from), buffer[:])
	if err == nil && n < to-from {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// A Head is what a store tells of an object without its bytes.
type Head struct {
	ETag string
	// Checksum is the one that the object was uploaded with, or "" if another program wrote it.
	Checksum string
}

// Head asks about the object that a key holds now.
func (c *Client) Head(ctx context.Context, name Name) (head Head, err error) {
	err = c.retry(ctx, "look at", name, func() error {
		info, err := c.core.StatObject(ctx, name.Bucket, name.Key, minio.StatObjectOptions{})
		head = Head{info.ETag, info.Metadata.Get(checksumHeader)}
		return err
	})
	return head, err
}
