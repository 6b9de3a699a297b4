package iotdbtest

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"tsload/internal/iotdb"
)

// A listener is what a Fake and a Proxy share.
type listener struct {
	// Addr is the host:port.
	Addr string
	// CAFile is a PEM file of the authority that signed the certificate, or "" without TLS.
	CAFile string

	trusted []*x509.Certificate
	socket  net.Listener
	ctx     context.Context
	running sync.WaitGroup

	countsMu sync.Mutex
	counts   map[Kind]int
}

func listen(t testing.TB, secure bool) *listener {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	l := &listener{Addr: socket.Addr().String(), socket: socket, ctx: t.Context(), counts: map[Kind]int{}}
	if secure {
		l.socket = tls.NewListener(socket, &tls.Config{Certificates: []tls.Certificate{l.certify(t)}})
	}
	t.Cleanup(func() {
		socket.Close()
		l.running.Wait()
	})
	return l
}

// certify makes an authority, and a certificate for 127.0.0.1 that it signs.
func (l *listener) certify(t testing.TB) tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	sign := func(c, parent *x509.Certificate) []byte {
		c.NotBefore, c.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
		der, err := x509.CreateCertificate(rand.Reader, c, parent, key.Public(), key)
		require.NoError(t, err)
		return der
	}
	authority := &x509.Certificate{Subject: pkix.Name{CommonName: "tsload test authority"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	signed := sign(authority, authority)
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})
	l.CAFile = filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(l.CAFile, text, 0o600))
	l.trusted, err = x509.ParseCertificates(signed)
	require.NoError(t, err)
	leaf := &x509.Certificate{Subject: pkix.Name{CommonName: "tsload test server"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	return tls.Certificate{Certificate: [][]byte{sign(leaf, authority)}, PrivateKey: key}
}

func (l *listener) accept(serve func(net.Conn)) {
	l.running.Go(func() {
		for {
			client, err := l.socket.Accept()
			if err != nil {
				return
			}
			l.running.Go(func() {
				defer client.Close()
				defer context.AfterFunc(l.ctx, func() { client.Close() })()
				serve(client)
			})
		}
	})
}

func (l *listener) count(kind Kind) int {
	l.countsMu.Lock()
	defer l.countsMu.Unlock()
	l.counts[kind]++
	return l.counts[kind]
}

// Seen returns how many requests of a kind have arrived.
func (l *listener) Seen(kind Kind) int {
	l.countsMu.Lock()
	defer l.countsMu.Unlock()
	return l.counts[kind]
}

// Config returns what reaches the listener as root, with the password root.
func (l *listener) Config() iotdb.Config {
	c := configFor(l.Addr)
	c.URL.TLS, c.Trusted = l.trusted != nil, l.trusted
	return c
}

// URL returns the URL of Config.
func (l *listener) URL() string { return l.Config().URL.String() }

func configFor(host string) iotdb.Config {
	return iotdb.Config{URL: iotdb.URL{User: "root", Hosts: []string{host}}, Password: "root", Timeout: time.Minute, LoadTimeout: 2 * time.Minute}
}

// Dial returns a connection that is closed once the test and its later clean-ups have ended.
func Dial(t testing.TB, c iotdb.Config) *iotdb.Conn {
	t.Helper()
	conn, err := iotdb.Dial(t.Context(), c, 0)
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	return conn
}
