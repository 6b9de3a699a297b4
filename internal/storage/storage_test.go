package storage

import (
	"bytes"
	"context"
	"encoding/xml"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tsload/internal/storage/s3"
)

func TestABucketIsARoot(t *testing.T) {
	assert.Equal(t, "s3://b/a/c", Join("s3://b/", "a", "x/..", "c/"))
	assert.Equal(t, "s3://b", Join("s3://b/a", "..", ".."))
	assert.Equal(t, "s3://b/a/", Child("s3://b/a/", ""))
	for name, dir := range map[string]string{"s3://b/a/c": "s3://b/a", "s3://b/a/": "s3://b/a", "s3://b/a": "s3://b", "s3://b": "s3://b"} {
		assert.Equal(t, dir, Dir(name))
	}
	assert.True(t, IsWithin("s3://b/a", "s3://b"))
	assert.False(t, IsWithin("s3://b2/a", "s3://b"))
	assert.False(t, IsWithin("s3://b/a", "/"))
}

// A fakeStore has what MinIO cannot: keys that no path leads to, short pages, and listings in another order.
type fakeStore struct {
	objects    map[string][]byte
	pageSize   int
	isReversed bool
	gets, sent atomic.Int64
}

func (f *fakeStore) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Has("list-type") {
		f.list(w, r)
		return
	}
	var from, to int64
	_, _ = fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &from, &to)
	f.gets.Add(1)
	f.sent.Add(to - from + 1)
	w.Header().Set("ETag", `"1"`)
	http.ServeContent(w, r, "", time.Unix(1, 0), bytes.NewReader(f.objects[strings.TrimPrefix(r.URL.Path, "/bucket/")]))
}

func (f *fakeStore) list(w io.Writer, r *http.Request) {
	type object struct {
		Key, ETag string
		Size      int
	}
	var page struct {
		XMLName               xml.Name `xml:"ListBucketResult"`
		Contents              []object
		CommonPrefixes        []struct{ Prefix string }
		IsTruncated           bool
		NextContinuationToken int
	}
	isFolder := map[string]bool{}
	prefix := r.FormValue("prefix")
	for key := range f.objects {
		rest, ok := strings.CutPrefix(key, prefix)
		folder, _, isDeeper := strings.Cut(rest, "/")
		if ok && isDeeper && r.FormValue("delimiter") != "" {
			isFolder[prefix+folder+"/"] = true
		} else if ok {
			isFolder[key] = false
		}
	}
	keys := slices.Sorted(maps.Keys(isFolder))
	if f.isReversed {
		slices.Reverse(keys)
	}
	var start int
	_, _ = fmt.Sscan(r.FormValue("continuation-token"), &start)
	page.NextContinuationToken = min(start+f.pageSize, len(keys))
	page.IsTruncated = page.NextContinuationToken < len(keys)
	for _, key := range keys[start:page.NextContinuationToken] {
		if isFolder[key] {
			page.CommonPrefixes = append(page.CommonPrefixes, struct{ Prefix string }{key})
		} else {
			page.Contents = append(page.Contents, object{key, `"1"`, len(f.objects[key])})
		}
	}
	_ = xml.NewEncoder(w).Encode(page)
}

func serve(t *testing.T, store *fakeStore) {
	server := httptest.NewServer(store)
	t.Cleanup(server.Close)
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL_S3": server.URL, "AWS_REGION": "here", "AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_PROFILE": "", "AWS_CA_BUNDLE": "",
	} {
		t.Setenv(name, value)
	}
}

func begin(t interface{ Cleanup(func()) }, space int64) *Session {
	_, session := Begin(context.Background(), Options{NamesStore: true, Space: space})
	t.Cleanup(session.Close)
	return session
}

func TestKeysLookLikeFiles(t *testing.T) {
	store := &fakeStore{}
	serve(t, store)
	// These sort on both sides of the slash.
	names := rapid.SampledFrom([]string{"a", "a-", "a.b", "a0", "b"})
	paths := rapid.Custom(func(t *rapid.T) string { return strings.Join(rapid.SliceOfN(names, 1, 3).Draw(t, "names"), "/") })
	rapid.Check(t, func(t *rapid.T) {
		store.objects = map[string][]byte{}
		store.pageSize = rapid.SampledFrom([]int{1, 3, 1000}).Draw(t, "page size")
		store.isReversed = rapid.Bool().Draw(t, "reversed")
		model := fstest.MapFS{}
		for i, path := range rapid.SliceOfN(paths, 0, 50).Draw(t, "keys") {
			clashes := func(other string) bool {
				return IsWithin("s3://"+path, "s3://"+other) || IsWithin("s3://"+other, "s3://"+path)
			}
			if !slices.ContainsFunc(slices.Collect(maps.Keys(model)), clashes) {
				store.objects[path] = make([]byte, i)
				model[path] = &fstest.MapFile{Data: store.objects[path]}
			}
		}
		begin(t, 0)
		if rapid.Bool().Draw(t, "surveyed") {
			Survey([]string{Join("s3://bucket", paths.Draw(t, "named"), "..")})
		}
		for _, path := range rapid.SliceOfN(paths, 1, 8).Draw(t, "asked") {
			want, err := model.Stat(path)
			got, gotErr := Stat("s3://bucket/" + path)
			if err != nil {
				require.ErrorIs(t, gotErr, fs.ErrNotExist, path)
				continue
			}
			require.NoError(t, gotErr)
			require.Equal(t, []any{want.Name(), want.IsDir(), want.Size()}, []any{got.Name(), got.IsDir(), got.Size()})
			wantEntries, err := model.ReadDir(path)
			gotEntries, gotErr := ReadDir("s3://bucket/" + path)
			require.Equal(t, err == nil, gotErr == nil)
			require.Equal(t, describe(wantEntries), describe(gotEntries))
		}
	})
}

func describe(entries []fs.DirEntry) (lines []string) {
	for _, entry := range entries {
		lines = append(lines, fs.FormatDirEntry(entry))
	}
	return lines
}

func TestAKeyThatNoPathLeadsToIsReported(t *testing.T) {
	data := []byte("x")
	serve(t, &fakeStore{pageSize: 1000, objects: map[string][]byte{
		"empty//x": data, "dots/../x": data, "both/x": data, "both/x/y": data, "marked/": nil, "marked/x": nil, "marked/x/y": data,
	}})
	begin(t, 0)
	Survey([]string{"s3://bucket"})
	for folder, key := range map[string]string{"empty": "empty//x", "dots": "dots/../x", "both": "both/x"} {
		_, err := ReadDir("s3://bucket/" + folder)
		assert.ErrorContains(t, err, fmt.Sprintf("the key %q cannot be a file's path", key))
	}
	entries, err := ReadDir("s3://bucket/marked")
	require.NoError(t, err)
	assert.Equal(t, []string{"d x/"}, describe(entries))
}

func TestAListingKeepsEachObjectInAboutFiftyBytes(t *testing.T) {
	var objects []s3.Object
	for i := range 1000 {
		key := fmt.Sprintf("backup/data/sequence/root.db/1/2800/%d-%d-0-0.tsfile", 1_700_000_000_000+977*i, i)
		etag := []string{fmt.Sprintf("%032x", i), fmt.Sprintf("%032x", i), fmt.Sprintf("%032X-2", i), ""}[i%4]
		objects = append(objects, s3.Object{Name: s3.Name{Key: key}, Size: int64(i) << 20, Modified: time.UnixMilli(1_700_000_000_000), ETag: etag})
	}
	var l listing
	l.add(objects)
	assert.Equal(t, objects, slices.Collect(l.from("")))
	size := 0
	for _, b := range l.blocks {
		size += len(b.firstKey) + len(b.data)
	}
	assert.Less(t, size, 55*len(objects))
}

func openLarge(t *testing.T, space int64) (File, []byte, *fakeStore, *Session) {
	data := make([]byte, 48<<20+7)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	store := &fakeStore{pageSize: 1000, objects: map[string][]byte{"x": data}}
	serve(t, store)
	session := begin(t, space)
	file, err := Open("s3://bucket/x")
	require.NoError(t, err)
	return file, data, store, session
}

func TestSmallReadsInManyPlacesTakeFewRequests(t *testing.T) {
	file, data, store, _ := openLarge(t, 1<<30)
	// As in a file of four flushes that is read device by device.
	const places, step = 4, 1000
	stretch := len(data) / places
	read := make([]byte, step/2)
	for at := 0; at+step < stretch; at += step {
		for place := range places {
			offset := place*stretch + at
			_, err := file.ReadAt(read, int64(offset))
			require.NoError(t, err)
			require.True(t, bytes.Equal(data[offset:][:len(read)], read))
		}
	}
	assert.LessOrEqual(t, store.gets.Load(), int64(60))
	assert.LessOrEqual(t, store.sent.Load(), int64(len(data)))
}

func TestAnObjectLargerThanTheSpoolIsReadRight(t *testing.T) {
	const space = 20 << 20
	file, data, store, session := openLarge(t, space)
	var readers sync.WaitGroup
	for seed := range uint64(4) {
		readers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for range 30 {
				offset := random.IntN(len(data))
				read := make([]byte, random.IntN(2<<20)+1)
				n, err := file.ReadAt(read, int64(offset))
				assert.True(t, err == nil || err == io.EOF && offset+n == len(data), err) //nolint:errorlint // io.ReaderAt returns it bare
				assert.True(t, bytes.Equal(data[offset:min(offset+len(read), len(data))], read[:n]))
			}
		})
	}
	readers.Wait()
	assert.Greater(t, store.sent.Load(), int64(len(data)))
	session.spool.mu.Lock()
	defer session.spool.mu.Unlock()
	assert.LessOrEqual(t, session.spool.size, int64(space))
}

func TestObjectsThatAreReadInTurnComeBeforeTheirTurn(t *testing.T) {
	for name, c := range map[string]struct {
		size     int
		wantsAll bool
		gets     int64
	}{"small": {100, false, 1}, "the ends of large ones": {2 * smallSize, false, 2}, "large": {2 * smallSize, true, 1}} {
		t.Run(name, func(t *testing.T) {
			const objects = 6
			store := &fakeStore{pageSize: 1000, objects: map[string][]byte{}}
			for i := range objects {
				store.objects[fmt.Sprintf("%d/x.tsfile", i)] = make([]byte, c.size)
				store.objects[fmt.Sprintf("%d/x.tsfile.resource", i)] = []byte("x")
			}
			serve(t, store)
			begin(t, 1<<30)
			Survey([]string{"s3://bucket"})
			for i := range 2 {
				file, err := Open(fmt.Sprintf("s3://bucket/%d/x.tsfile", i))
				require.NoError(t, err)
				if c.wantsAll {
					ExpectWhole(file.Name())
				}
				for _, offset := range []int{0, c.size - 1} {
					_, err = file.ReadAt(make([]byte, 1), int64(offset))
					require.NoError(t, err)
				}
			}
			require.Eventually(t, func() bool { return store.gets.Load() == objects*c.gets }, time.Minute, time.Millisecond)
		})
	}
}
