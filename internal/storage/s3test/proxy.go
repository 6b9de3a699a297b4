//go:build unix

package s3test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A Kind is what a request does.
type Kind string

// The kinds. The last five are about multipart uploads.
const (
	List     Kind = "list"
	Get      Kind = "get"
	Head     Kind = "head"
	Put      Kind = "put"
	Copy     Kind = "copy"
	Delete   Kind = "delete"
	Location Kind = "location"

	Begin       Kind = "begin"
	Part        Kind = "part"
	Complete    Kind = "complete"
	Abort       Kind = "abort"
	ListUploads Kind = "list-uploads"
)

// A Request has come to a proxy.
type Request struct {
	*http.Request
	Kind Kind
	// Key is the prefix, for a listing.
	Key string
}

// A Fault answers a request. It may call the server, which passes the request on.
type Fault func(w http.ResponseWriter, r *http.Request, server http.Handler)

// A Proxy stands before a server, on 127.0.0.1.
type Proxy struct {
	*httptest.Server
	delay  time.Duration
	server http.Handler
	choose atomic.Pointer[func(Request) Fault]
	sent   atomic.Int64

	mu       sync.Mutex
	requests []Request
}

// NewProxy returns one that holds back each request for a while. The caller calls its Start or StartTLS, and its Close.
func (s *Server) NewProxy(delay time.Duration) *Proxy {
	target, _ := url.Parse(s.URL)
	quiet := log.New(io.Discard, "", 0)
	p := &Proxy{delay: delay}
	p.server = &httputil.ReverseProxy{
		// The Host header stays, since it is signed.
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host },
		Transport: &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true},
		ErrorLog:  quiet,
	}
	p.Server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.Config.ErrorLog = quiet
	return p
}

// Inject has choose called, from any goroutine, for each request from now on. It returns nil to let one through.
func (p *Proxy) Inject(choose func(Request) Fault) { p.choose.Store(&choose) }

// Heal undoes Inject.
func (p *Proxy) Heal() { p.choose.Store(nil) }

// Take returns the requests since the last call, and the bytes of objects that were sent in answer.
func (p *Proxy) Take() (requests []Request, downloaded int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	requests, p.requests = p.requests, nil
	return requests, p.sent.Swap(0)
}

// Count returns how many requests are of any of some kinds.
func Count(requests []Request, kinds ...Kind) (n int) {
	for _, r := range requests {
		if slices.Contains(kinds, r.Kind) {
			n++
		}
	}
	return n
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	request := describe(r)
	p.mu.Lock()
	p.requests = append(p.requests, request)
	p.mu.Unlock()
	time.Sleep(p.delay)
	if request.Kind == Get {
		w = bodyWriter{w, func(data []byte) []byte {
			p.sent.Add(int64(len(data)))
			return data
		}}
	}
	if choose := p.choose.Load(); choose != nil {
		if fault := (*choose)(request); fault != nil {
			fault(w, r, p.server)
			return
		}
	}
	p.server.ServeHTTP(w, r)
}

func describe(r *http.Request) Request {
	_, key, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	query := r.URL.Query()
	kinds := map[string]Kind{http.MethodGet: Get, http.MethodHead: Head, http.MethodPut: Put, http.MethodDelete: Delete}
	switch {
	case query.Has("list-type"):
		return Request{r, List, query.Get("prefix")}
	case query.Has("location"):
		return Request{r, Location, ""}
	case query.Has("uploads"):
		kinds = map[string]Kind{http.MethodGet: ListUploads, http.MethodPost: Begin}
	case query.Has("uploadId"):
		kinds = map[string]Kind{http.MethodPut: Part, http.MethodPost: Complete, http.MethodDelete: Abort}
	case r.Header.Get("X-Amz-Copy-Source") != "":
		return Request{r, Copy, key}
	}
	return Request{r, kinds[r.Method], key}
}

// A bodyWriter breaks the connection once its filter passes less than it is given.
type bodyWriter struct {
	http.ResponseWriter
	filter func([]byte) []byte
}

func (w bodyWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w bodyWriter) Write(data []byte) (int, error) {
	passed := w.filter(data)
	n, err := w.ResponseWriter.Write(passed)
	if len(passed) < len(data) {
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
	return n, err
}

// Refuse answers with an error of S3's.
func Refuse(status int, code string) Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>%s</Code><Message>Injected.</Message></Error>", code)
	}
}

// CutBody breaks the connection after some bytes of the answer's body.
func CutBody(after int) Fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		left := after
		server.ServeHTTP(bodyWriter{w, func(data []byte) []byte {
			data = data[:min(len(data), left)]
			left -= len(data)
			return data
		}}, r)
	}
}

// StallBody is silent after the start of the answer's body, until the client gives up.
func StallBody(w http.ResponseWriter, r *http.Request, server http.Handler) {
	server.ServeHTTP(bodyWriter{w, func(data []byte) []byte {
		_, _ = w.Write(data[:len(data)/2])
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
		return nil
	}}, r)
}

// Stall is silent until the client gives up.
func Stall(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

// LoseAnswer has the server carry out the request, and then breaks the connection.
func LoseAnswer(_ http.ResponseWriter, r *http.Request, server http.Handler) {
	server.ServeHTTP(httptest.NewRecorder(), r.WithContext(context.WithoutCancel(r.Context())))
	panic(http.ErrAbortHandler)
}

// FlipBit damages the request's body on its way.
func FlipBit(w http.ResponseWriter, r *http.Request, server http.Handler) {
	body, _ := io.ReadAll(r.Body)
	if len(body) > 0 {
		body[len(body)/2] ^= 1
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	server.ServeHTTP(w, r)
}
