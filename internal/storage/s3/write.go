package s3

import (
	"context"
	"encoding/base64"
	"errors"
	"io"
	"io/fs"
	"sync"

	md5simd "github.com/minio/md5-simd"
	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"tsload/internal/fault"
)

const (
	// PartSize is the most that Upload sends in one request, unless that would make too many.
	PartSize = 16 << 20
	maxParts = 10_000

	checksumHeader = "X-Amz-Meta-Tsload-Checksum"
)

// A Write is new contents for a key.
type Write struct {
	Name
	Body *io.SectionReader
	// Checksum identifies the body, and is kept with the object.
	Checksum string
	// Replaces is the ETag that the key must have, or "" if it must hold nothing. If not, the write fails with ErrCondition.
	Replaces string
}

func (w Write) options() (o minio.PutObjectOptions) {
	o.UserMetadata = map[string]string{checksumHeader: w.Checksum}
	// The body is guarded by its MD5, which every store checks.
	o.DisableContentSha256 = true
	if w.Replaces == "" {
		o.SetMatchETagExcept("*")
	} else {
		o.SetMatchETag(w.Replaces)
	}
	return o
}

// Put writes in one request, which does not wait for the uploads. It returns the new ETag.
func (c *Client) Put(ctx context.Context, w Write) (string, error) {
	digest, err := digestOf(w.Body)
	if err != nil {
		return "", err
	}
	return c.commit(ctx, w, func() (minio.UploadInfo, error) {
		return c.core.PutObject(ctx, w.Bucket, w.Key, fromStart(w.Body), w.Body.Size(), digest, "", w.options())
	})
}

// commit makes the request by which an object appears.
func (c *Client) commit(ctx context.Context, w Write, request func() (minio.UploadInfo, error)) (etag string, err error) {
	attempts := 0
	err = c.retry(ctx, "write", w.Name, func() error {
		attempts++
		info, err := request()
		etag = info.ETag
		return err
	})
	isGone := errors.Is(err, fs.ErrNotExist) && !errors.Is(err, ErrNoBucket)
	if !isGone && !errors.Is(err, ErrCondition) {
		return etag, err
	}
	// An earlier attempt may have succeeded, and only its answer have been lost.
	if attempts > 1 {
		head, err := c.Head(ctx, w.Name)
		if err == nil && head.Checksum == w.Checksum {
			return head.ETag, nil
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	return "", failure{fault.New(fault.Locked, w.String(), "something else has written or removed this object during the run").
		Advise("let one run at a time write to a folder, and run the command again"), ErrCondition}
}

func fromStart(body *io.SectionReader) io.Reader { return io.NewSectionReader(body, 0, body.Size()) }

// digests hashes the bodies of several uploads in one go, with vector instructions.
var digests = sync.OnceValue(md5simd.NewServer)

func digestOf(body *io.SectionReader) (string, error) {
	hash := digests().NewHash()
	defer hash.Close()
	buffer := buffers.Get().(*[128 << 10]byte)
	defer buffers.Put(buffer)
	if _, err := io.CopyBuffer(hash, fromStart(body), buffer[:]); err != nil {
		return "", fault.Of(err)
	}
	return base64.StdEncoding.EncodeToString(hash.Sum(nil)), nil
}

// Upload is Put for a body of any size, and takes turns with the other uploads. If it fails, it aborts what it has begun, for
// as long as aborting lasts.
func (c *Client) Upload(ctx, aborting context.Context, w Write) (etag string, err error) {
	if w.Body.Size() <= PartSize {
		if err := c.uploads.Acquire(ctx, 1); err != nil {
			return "", context.Cause(ctx)
		}
		defer c.uploads.Release(1)
		return c.Put(ctx, w)
	}
	var id string
	attempts := 0
	// The answer is awaited even after a signal, since only with it can the upload be aborted.
	err = c.retry(ctx, "write", w.Name, func() (err error) {
		attempts++
		id, err = c.core.NewMultipartUpload(aborting, w.Bucket, w.Key, minio.PutObjectOptions{UserMetadata: w.options().UserMetadata})
		return err
	})
	if err != nil {
		return "", err
	}
	etag, err = c.sendParts(ctx, w, id)
	switch {
	case err != nil:
		_ = c.abort(aborting, w.Name, id)
	case attempts > 1:
		// An attempt whose answer was lost has begun an upload too.
		_ = c.AbortUploads(ctx, w.Name)
	}
	return etag, err
}

func (c *Client) sendParts(ctx context.Context, w Write, id string) (etag string, err error) {
	size := w.Body.Size()
	partSize := max(PartSize, size/maxParts+1)
	parts := make([]minio.CompletePart, (size+partSize-1)/partSize)
	group, sending := errgroup.WithContext(ctx)
	for i := range parts {
		if err := c.uploads.Acquire(sending, 1); err != nil {
			break
		}
		group.Go(func() (err error) {
			defer c.uploads.Release(1)
			from := int64(i) * partSize
			parts[i], err = c.sendPart(sending, w.Name, id, i+1, io.NewSectionReader(w.Body, from, min(partSize, size-from)))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return "", err
	}
	return c.commit(ctx, w, func() (minio.UploadInfo, error) {
		options := w.options()
		options.UserMetadata = nil
		return c.core.CompleteMultipartUpload(ctx, w.Bucket, w.Key, id, parts, options)
	})
}

func (c *Client) sendPart(ctx context.Context, name Name, id string, number int, body *io.SectionReader) (sent minio.CompletePart, err error) {
	digest, err := digestOf(body)
	if err != nil {
		return sent, err
	}
	options := minio.PutObjectPartOptions{Md5Base64: digest, DisableContentSha256: true}
	err = c.retry(ctx, "write", name, func() error {
		part, err := c.core.PutObjectPart(ctx, name.Bucket, name.Key, id, number, fromStart(body), body.Size(), options)
		sent = minio.CompletePart{PartNumber: number, ETag: part.ETag}
		return err
	})
	return sent, err
}

func (c *Client) abort(ctx context.Context, name Name, id string) error {
	err := c.retry(ctx, "abort an upload", name, func() error { return c.core.AbortMultipartUpload(ctx, name.Bucket, name.Key, id) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// AbortUploads aborts the multipart uploads to one key. Some stores cannot list those of a prefix.
func (c *Client) AbortUploads(ctx context.Context, name Name) error {
	var begun minio.ListMultipartUploadsResult
	err := c.retry(ctx, "list the unfinished uploads", name, func() (err error) {
		begun, err = c.core.ListMultipartUploads(ctx, name.Bucket, name.Key, "", "", "", 1000)
		return err
	})
	for _, upload := range begun.Uploads {
		if err == nil && upload.Key == name.Key {
			err = c.abort(ctx, name, upload.UploadID)
		}
	}
	return err
}

// Copy has the store copy an object of up to 5 GiB, with its checksum. It returns the new ETag.
func (c *Client) Copy(ctx context.Context, from Object, to Name, checksum string) (string, error) {
	headers := map[string]string{"X-Amz-Copy-Source-If-Match": `"` + from.ETag + `"`, "If-None-Match": "*"}
	return c.commit(ctx, Write{Name: to, Checksum: checksum}, func() (minio.UploadInfo, error) {
		info, err := c.core.CopyObject(ctx, from.Bucket, from.Key, to.Bucket, to.Key, headers, minio.CopySrcOptions{}, minio.PutObjectOptions{})
		// A copy that fails late has the status of success, and an error for its body.
		if err == nil && info.ETag == "" {
			err = errors.New("the store broke off the copy")
		}
		return minio.UploadInfo{ETag: info.ETag}, err
	})
}

// Remove succeeds also if there is no such object.
func (c *Client) Remove(ctx context.Context, name Name) error {
	err := c.retry(ctx, "remove", name, func() error { return c.core.RemoveObject(ctx, name.Bucket, name.Key, minio.RemoveObjectOptions{}) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
