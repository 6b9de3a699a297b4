package s3

import (
	"cmp"
	"os"
	"strings"
	"sync/atomic"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"tsload/internal/fault"
)

// A keySource gives the keys that sign requests, and renews those that expire.
type keySource struct {
	credentials.Provider
	// name says in a message where they come from.
	name   string
	latest atomic.Pointer[credentials.Value]
}

// chooseKeys makes no connection. It picks the first source whose settings are there, and never tries a second.
func chooseKeys(s settings) (*keySource, error) {
	isSet := func(variable string) bool { return os.Getenv(variable) != "" }
	hasOwnKeys := s.profile["aws_access_key_id"] != "" || s.profile["credential_process"] != "" || s.profile["sso_role_name"] != ""
	switch {
	case isSet("AWS_ACCESS_KEY_ID") != isSet("AWS_SECRET_ACCESS_KEY"):
		return nil, fault.New(fault.Login, "", "only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set").Advise("set both")
	case isSet("AWS_ACCESS_KEY_ID"):
		return &keySource{Provider: &credentials.EnvAWS{}, name: "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"}, nil
	case isSet("AWS_WEB_IDENTITY_TOKEN_FILE"):
		tokenService := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_STS"), os.Getenv("AWS_ENDPOINT_URL"))
		return &keySource{Provider: &credentials.IAM{Endpoint: tokenService, Region: s.region}, name: "AWS_WEB_IDENTITY_TOKEN_FILE"}, nil
	case s.profile["role_arn"] != "":
		return nil, fault.New(fault.Login, "", "the profile %q assumes a role, which tsload cannot do", profileName()).
			Advise("run `eval \"$(aws configure export-credentials --format env)\"` first")
	case hasOwnKeys:
		return &keySource{Provider: &credentials.FileAWSCredentials{}, name: "the profile " + profileName()}, nil
	case isSet("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") || isSet("AWS_CONTAINER_CREDENTIALS_FULL_URI"):
		return &keySource{Provider: &credentials.IAM{}, name: "the container's role"}, nil
	case strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "false"):
		return &keySource{Provider: &credentials.IAM{Endpoint: os.Getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT")}, name: "the instance's role"}, nil
	}
	return nil, fault.New(fault.Login, "", "there are no credentials for S3").
		Advise("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE; for the role of an EC2 instance, set AWS_EC2_METADATA_DISABLED=false")
}

// A keyError is the failure of a keySource.
type keyError struct{ error }

func (e keyError) Unwrap() error { return e.error }

func (k *keySource) RetrieveWithCredContext(cc *credentials.CredContext) (credentials.Value, error) {
	keys, err := k.Provider.RetrieveWithCredContext(cc)
	if err != nil {
		return keys, keyError{err}
	}
	k.latest.Store(&keys)
	return keys, nil
}

// redact is for text from a server, which may quote the request.
func (k *keySource) redact(text string) string {
	keys := cmp.Or(k.latest.Load(), &credentials.Value{})
	for _, secret := range []string{keys.SecretAccessKey, keys.SessionToken} {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "(secret)")
		}
	}
	return text
}
