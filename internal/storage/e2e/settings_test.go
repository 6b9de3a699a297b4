//go:build s3 && unix

package e2e

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/storage/s3test"
	tt "tsload/internal/tsfile/tsfiletest"
)

func (s *site) withoutKeys() *site { return s.with("AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=") }

func TestAWrongSettingIsNamed(t *testing.T) {
	s := newSite(t)
	source := s.put("x.tsfile", small)
	closed, err := s3test.UnusedAddress()
	require.NoError(t, err)
	for _, c := range []struct {
		variable   string
		exit       int
		code, text string
	}{
		{"AWS_SECRET_ACCESS_KEY=hunter2", 3, "login", "refuses the credentials"},
		{"AWS_ACCESS_KEY_ID=nobody", 3, "login", "refuses the credentials"},
		{"AWS_SESSION_TOKEN=hunter2", 3, "login", "refuses the credentials"},
		{"AWS_SECRET_ACCESS_KEY=", 3, "login", "set both"},
		{"AWS_REGION=eu-west-3", 2, "usage", "set AWS_REGION to the bucket's region us-east-1"},
		{"AWS_ENDPOINT_URL_S3=http://" + closed, 3, "network", "connection refused"},
		{"AWS_ENDPOINT_URL=http://me:hunter2@" + closed, 2, "usage", "with no user"},
		{"AWS_ENDPOINT_URL=" + closed, 2, "usage", "must be https://HOST"},
		{"AWS_PROFILE=nobody", 2, "usage", `no profile "nobody"`},
		{"AWS_CA_BUNDLE=" + small, 2, "usage", "no certificate"},
		{"TSLOAD_S3_SPACE=3", 2, "usage", "TSLOAD_S3_SPACE"},
		{"TMPDIR=" + filepath.Join(s.dir, "absent"), 3, "io", "--spill-dir"},
	} {
		for _, command := range [][]string{{"verify", source}, {"split", small, "--out", s.url("out")}} {
			text := s.with(c.variable).fails(c.exit, c.code, command...)
			assert.Contains(t, text, c.text)
			assert.NotContains(t, text, "hunter2")
		}
	}
}

func TestAWrongPathIsNamed(t *testing.T) {
	s := newSite(t)
	s.put("x.tsfile", small)
	assert.Contains(t, s.fails(2, "usage", "inspect", s.url("x")), s.url("x")+": no such file or directory")
	assert.Contains(t, s.fails(2, "usage", "verify", "s3://no-such-bucket/x"), "has no such bucket")
	assert.Contains(t, s.fails(2, "usage", "split", small, "--out", "s3://no-such-bucket/x"), "has no such bucket")
	assert.Contains(t, s.fails(2, "usage", "verify", "s3://"), "not the name of a bucket")
	assert.Contains(t, s.fails(2, "usage", "export", small, "--out", "s3:///x"), "not the name of a bucket")
}

func TestNoCredentialsMakeNoConnection(t *testing.T) {
	s := newSite(t)
	// The proxy stands where the metadata service would be asked.
	s = s.withoutKeys().with("AWS_EC2_METADATA_DISABLED=", "AWS_EC2_METADATA_SERVICE_ENDPOINT="+s.proxy.URL)
	assert.Contains(t, s.fails(3, "login", "verify", s.url("x")), "there are no credentials for S3")
	requests, _ := s.proxy.Take()
	assert.Empty(t, requests)
}

func TestAProfileGivesTheKeysAndTheEndpoint(t *testing.T) {
	s := newSite(t)
	source := s.put("x.tsfile", small)
	config, keys := filepath.Join(s.dir, ".aws/config"), filepath.Join(s.dir, ".aws/credentials")
	tt.WriteFile(t, keys, fmt.Appendf(nil, "[lab]\naws_access_key_id = %s\naws_secret_access_key = %s\n", server.AccessKey, server.SecretKey))
	s = s.withoutKeys().with("AWS_PROFILE=lab", "AWS_REGION=", "AWS_CONFIG_FILE=", "AWS_SHARED_CREDENTIALS_FILE=")
	tt.WriteFile(t, config, []byte("[profile lab]\nregion = eu-west-3\n"))
	s.fails(2, "usage", "verify", source)
	// With no region the bucket is asked for its own.
	tt.WriteFile(t, config, nil)
	s.run("verify", source)

	tt.WriteFile(t, config, []byte("[profile lab]\nrole_arn = arn:aws:iam::1:role/r\n"))
	assert.Contains(t, s.fails(3, "login", "verify", source), "assumes a role")
	tt.WriteFile(t, config, []byte("[profile lab]\n"+server.SecretKey+"\n"))
	assert.Contains(t, s.fails(2, "usage", "verify", source), config)
}

func TestRolesAreAskedForOnlyWhereTheyAreNamed(t *testing.T) {
	s := newSite(t)
	source := s.put("x.tsfile", small)
	expires := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
	var asked atomic.Int64
	roles := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		switch {
		case r.FormValue("WebIdentityToken") == "identity":
			fmt.Fprintf(w, `<AssumeRoleWithWebIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><AssumeRoleWithWebIdentityResult><Credentials>`+
				`<AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey><Expiration>%s</Expiration>`+
				`</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`, server.AccessKey, server.SecretKey, expires)
		case strings.HasSuffix(r.URL.Path, "/role"):
			fmt.Fprintf(w, `{"Code": "Success", "AccessKeyId": %q, "SecretAccessKey": %q, "Expiration": %q}`, server.AccessKey, server.SecretKey, expires)
		case strings.HasPrefix(r.URL.Path, "/latest/"):
			fmt.Fprint(w, "role")
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer roles.Close()
	s = s.withoutKeys().with("AWS_EC2_METADATA_SERVICE_ENDPOINT="+roles.URL, "AWS_ENDPOINT_URL_STS="+roles.URL)
	for _, variable := range []string{
		"AWS_WEB_IDENTITY_TOKEN_FILE=" + tt.WriteFile(t, filepath.Join(s.dir, "token"), []byte("identity")),
		"AWS_CONTAINER_CREDENTIALS_FULL_URI=" + roles.URL + "/role",
		"AWS_EC2_METADATA_DISABLED=false",
	} {
		s.with(variable).run("verify", source)
		assert.Positive(t, asked.Swap(0), variable)
	}
	assert.Contains(t, s.with("AWS_CONTAINER_CREDENTIALS_FULL_URI="+roles.URL).fails(3, "login", "verify", source), "from the container's role")
}

func TestAnAuthorityIsTrustedOnlyIfItIsNamed(t *testing.T) {
	s := newSite(t)
	secure := server.NewProxy(0)
	secure.StartTLS()
	defer secure.Close()
	s = s.with("AWS_ENDPOINT_URL=" + secure.URL)
	split := []string{"split", s.put("x.tsfile", small), "--out", s.url("out")}
	assert.Contains(t, s.fails(3, "network", split...), "AWS_CA_BUNDLE")
	bundle := tt.WriteFile(t, filepath.Join(s.dir, "ca.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))
	s.with("AWS_CA_BUNDLE=" + bundle).run(split...)
}

func TestAPolicyMayAllowOnlyThePrefixes(t *testing.T) {
	s := newSite(t)
	source := s.put("team/in/data", tt.Testdata("corpus/server/2.0-tree/data"))
	s.proxy.Inject(func(r s3test.Request) s3test.Fault {
		if strings.HasPrefix(r.Key, "team/in/data/") || strings.HasPrefix(r.Key, "team/out/") {
			return nil
		}
		return s3test.Refuse(http.StatusForbidden, "AccessDenied")
	})
	s.run("split", source, "--out", s.url("team/out"))
	s.run("verify", s.url("team/out"), "--source", source)
	assert.Contains(t, s.fails(3, "io", "verify", s.url("team")), "AccessDenied")
	assert.Contains(t, s.fails(3, "io", "split", source, "--out", s.url("other")), "AccessDenied")
}
