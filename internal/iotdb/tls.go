package iotdb

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
)

// tlsSettings accept a server that presents one of the trusted certificates itself, or else one that they
// signed for its host. With none trusted, the system's authorities sign.
//
// IoTDB's guide makes a certificate that names no host, which the library's own check would always refuse.
// So checkCertificate replaces that check. The handshake still proves that the server has the certificate's key.
func tlsSettings(host string, trusted []*x509.Certificate) *tls.Config {
	return &tls.Config{
		ServerName:         host,
		MinVersion:         tls.VersionTLS12,
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			// Not state.ServerName, which is empty for an IP address and would then match anything.
			return checkCertificate(state.PeerCertificates, host, trusted)
		},
	}
}

// checkCertificate judges a chain, which starts with the server's own certificate.
func checkCertificate(chain []*x509.Certificate, host string, trusted []*x509.Certificate) error {
	own := chain[0]
	pinned := slices.ContainsFunc(trusted, own.Equal)
	if pinned {
		return nil
	}
	options := x509.VerifyOptions{DNSName: host, Intermediates: poolOf(chain[1:])}
	if len(trusted) > 0 {
		options.Roots = poolOf(trusted)
	}
	_, err := own.Verify(options)
	if err != nil {
		return untrustedCertificate.because(fmt.Errorf("its certificate, with the SHA-256 fingerprint %s, is not trusted: %s", fingerprint(own), oneLine(err.Error())))
	}
	return nil
}

func poolOf(certificates []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool
}

// fingerprint is in the form that `keytool -list` prints.
func fingerprint(certificate *x509.Certificate) string {
	return strings.ReplaceAll(fmt.Sprintf("% X", sha256.Sum256(certificate.Raw)), " ", ":")
}
