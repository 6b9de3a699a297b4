//go:build e2e && unix

package e2e

import (
	"fmt"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/apache"
)

const storePassword = "store-password"

// keyStore makes a certificate as IoTDB's guide says, which names no host, and exports it as tsload advises.
func keyStore(t *testing.T) (store, pem, fingerprint string) {
	dir := t.TempDir()
	store, pem = filepath.Join(dir, "keystore"), filepath.Join(dir, "server.pem")
	keytool := apache.Program{"keytool", "-keystore", store, "-storepass", storePassword, "-alias", "mykey"}
	_, err := keytool.Run("-genkeypair", "-keyalg", "RSA", "-validity", "7", "-dname", "CN=iotdb")
	require.NoError(t, err)
	_, err = keytool.Run("-exportcert", "-rfc", "-file", pem)
	require.NoError(t, err)
	listing, err := keytool.Run("-list")
	require.NoError(t, err)
	fingerprint = regexp.MustCompile(`([0-9A-F]{2}:){31}[0-9A-F]{2}`).FindString(listing)
	require.NotEmpty(t, fingerprint)
	return store, pem, fingerprint
}

// requireAdvice runs a load and a verify that must both stop with this advice, and without a retry.
func requireAdvice(t *testing.T, advice, url string, args ...string) {
	t.Helper()
	for _, command := range []apache.Program{loadCommand(t, url), tsload.With("verify", "--server", url)} {
		_, err := command.With(plant).Run(args...)
		require.ErrorContains(t, err, "exit status 3")
		require.ErrorContains(t, err, advice)
		require.NotContains(t, err.Error(), "will try again")
	}
}

func TestServersOwnTLSWithAPinnedCertificate(t *testing.T) {
	store, pem, fingerprint := keyStore(t)
	_, otherPEM, _ := keyStore(t)
	secure := anotherNode(t, 1, "enable_thrift_ssl=true", "key_store_path="+store, "key_store_pwd="+storePassword)
	require.NoError(t, secure.Up())
	url := fmt.Sprint("iotdbs://127.0.0.1:", secure.Port)

	requireAdvice(t, "keytool -exportcert -rfc", url)
	requireAdvice(t, fingerprint, url, "--ca-file", otherPEM)
	requireAdvice(t, "write iotdbs:// in place of iotdb://", secure.URL())

	report := mustRun(t, loadCommand(t, url, plant, "--ca-file", pem))
	require.Equal(t, plantUploads, report.Destinations[0].Queue.ParcelsSent)
	_, err := tsload.Run("verify", plant, "--server", url, "--ca-file", pem, "--exact")
	require.NoError(t, err)
}

func TestWrongPortsOfARealNode(t *testing.T) {
	const configNode, dataNodeInternal = 1, 3 // above the client port
	requireAdvice(t, "write iotdb:// in place of iotdbs://", "iotdbs://"+address())
	requireAdvice(t, "this looks like a ConfigNode", fmt.Sprint("127.0.0.1:", node.Port+configNode))
	requireAdvice(t, "use among themselves", fmt.Sprint("127.0.0.1:", node.Port+dataNodeInternal))
}
