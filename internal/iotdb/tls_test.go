package iotdb

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"io"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// certify signs a template with a new key. Without a signer it signs itself.
func certify(t *testing.T, template x509.Certificate, signer *tls.Certificate) *tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	if template.NotAfter.IsZero() {
		template.NotAfter = time.Now().Add(time.Hour)
	}
	if signer == nil {
		signer = &tls.Certificate{Leaf: &template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, &template, signer.Leaf, key.Public(), signer.PrivateKey)
	require.NoError(t, err)
	leaf, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	return &tls.Certificate{Certificate: append([][]byte{der}, signer.Certificate...), Leaf: leaf, PrivateKey: key}
}

func shakeHands(server, trusted *tls.Certificate) error {
	near, far := net.Pipe()
	defer near.Close()
	go func() {
		_ = tls.Server(far, &tls.Config{Certificates: []tls.Certificate{*server}}).Handshake()
		_, _ = io.Copy(io.Discard, far)
	}()
	return tls.Client(near, tlsSettings("127.0.0.1", []*x509.Certificate{trusted.Leaf})).Handshake()
}

func TestCertificateIsPinnedOrPassesTheOrdinaryCheck(t *testing.T) {
	nameless := x509.Certificate{Subject: pkix.Name{CommonName: "iotdb"}}
	authorityNamed := func(name string) x509.Certificate {
		return x509.Certificate{Subject: pkix.Name{CommonName: name}, IsCA: true, BasicConstraintsValid: true}
	}
	forHost := func(last byte) x509.Certificate {
		return x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, last)}}
	}
	yesterday := time.Now().AddDate(0, 0, -1)

	pinned := certify(t, nameless, nil)
	expired := certify(t, x509.Certificate{Subject: nameless.Subject, NotAfter: yesterday}, nil)
	authority := certify(t, authorityNamed("root"), nil)
	intermediate := certify(t, authorityNamed("intermediate"), authority)
	signedNameless := certify(t, nameless, authority)
	behindAnother := certify(t, nameless, nil)
	behindAnother.Certificate = append(behindAnother.Certificate, pinned.Certificate...)
	withoutItsKey := &tls.Certificate{Certificate: pinned.Certificate, PrivateKey: authority.PrivateKey}

	assert.NoError(t, shakeHands(pinned, pinned))
	assert.NoError(t, shakeHands(expired, expired))
	assert.NoError(t, shakeHands(signedNameless, signedNameless))
	assert.NoError(t, shakeHands(certify(t, forHost(1), intermediate), authority))

	assert.Error(t, shakeHands(certify(t, nameless, nil), pinned), "the same name, and another key")
	assert.Error(t, shakeHands(behindAnother, pinned))
	assert.Error(t, shakeHands(withoutItsKey, pinned))
	assert.Error(t, shakeHands(signedNameless, authority))
	assert.Error(t, shakeHands(certify(t, forHost(2), authority), authority))
	assert.Error(t, shakeHands(certify(t, x509.Certificate{IPAddresses: forHost(1).IPAddresses, NotAfter: yesterday}, authority), authority))

	refusal := Explain("server", shakeHands(pinned, authority))
	assert.Contains(t, refusal.Message, fingerprint(pinned.Leaf))
	assert.Contains(t, refusal.Advice, "keytool -exportcert -rfc")
}
