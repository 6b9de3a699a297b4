package s3

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"tsload/internal/fault"
)

// The kinds of error that callers tell apart, besides fs.ErrNotExist and fs.ErrPermission.
var (
	// ErrCondition says that an object is not the one that the request took it for.
	ErrCondition = errors.New("the object is not as expected")
	// ErrNoBucket is also fs.ErrNotExist.
	ErrNoBucket = fmt.Errorf("no such bucket: %w", fs.ErrNotExist)
	// ErrUnusable says that the store is out of order or refuses the keys, so that no other request would fare better.
	ErrUnusable = errors.New("the store cannot be used")
)

// A failure is a fault of one of those kinds.
type failure struct {
	fault *fault.Error
	kind  error
}

func (f failure) Error() string   { return f.fault.Error() }
func (f failure) Unwrap() []error { return []error{f.fault, f.kind} }

var (
	keyCodes    = []string{"InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "InvalidTokenId", "ExpiredToken", "TokenRefreshRequired", "InvalidSecurity"}
	regionCodes = []string{"PermanentRedirect", "AuthorizationHeaderMalformed", "InvalidRegion", "IllegalLocationConstraintException"}
)

// explain turns the last error of a request into a fault.
func (c *Client) explain(action string, name Name, err error) error {
	if _, isExplained := errors.AsType[*fault.Error](err); isExplained {
		return err
	}
	_, isOfKeys := errors.AsType[keyError](err)
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	response := responseIn(err)
	bucket := Name{Bucket: name.Bucket}.String()
	cause := c.describe(err)
	failed := func(code fault.Code) *fault.Error {
		return fault.New(code, strings.TrimSuffix(name.String(), "/"), "cannot %s: %s", action, cause)
	}
	switch {
	case isOfKeys:
		return failure{fault.New(fault.Login, "", "cannot get credentials for S3 from %s: %s", c.keys.name, cause), ErrUnusable}
	case slices.Contains(keyCodes, response.Code):
		return failure{fault.New(fault.Login, bucket, "%s refuses the credentials: %s", c.endpoint, cause).Advise("check %s", c.keys.name), ErrUnusable}
	case response.Code == "RequestTimeTooSkewed":
		return failure{failed(fault.Login).Advise("set this machine's clock"), ErrUnusable}
	case slices.Contains(regionCodes, response.Code):
		return failure{failed(fault.BadUsage).Advise("%s", strings.TrimSpace("set AWS_REGION to the bucket's region "+response.Region)), ErrUnusable}
	case response.Code == "NoSuchBucket":
		return failure{fault.New(fault.BadUsage, bucket, "%s has no such bucket", c.endpoint).Advise("check the name and AWS_ENDPOINT_URL; tsload makes no bucket"), ErrNoBucket}
	case response.StatusCode == http.StatusNotFound || response.Code == "NoSuchUpload":
		return failure{failed(fault.IO), fs.ErrNotExist}
	case response.StatusCode == http.StatusPreconditionFailed:
		return failure{failed(fault.Changed), ErrCondition}
	case response.Code == "InvalidObjectState":
		return failure{failed(fault.IO).Advise("restore the object from its archive first"), fs.ErrPermission}
	case response.StatusCode == http.StatusForbidden:
		return failure{failed(fault.IO).Advise("check what the bucket's policy allows to %s", c.keys.name), fs.ErrPermission}
	case isUntrusted:
		return failure{failed(fault.Network).Advise("name the authority of %s with AWS_CA_BUNDLE", c.endpoint), ErrUnusable}
	case mayPass(err):
		return failure{failed(fault.Network).Advise("check that %s is the right endpoint and is up, then run the command again", c.endpoint), ErrUnusable}
	}
	return failure{failed(fault.IO).Advise("check the path, and the bucket's settings and free space"), ErrUnusable}
}

// describe returns the cause in one short line.
func (c *Client) describe(err error) string {
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	text := err.Error()
	if response := responseIn(err); response.Code != "" {
		text = fmt.Sprintf("%s (%s)", strings.TrimSuffix(text, "."), response.Code)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		text = fmt.Sprintf("no answer for %v", c.timeout)
	}
	text = strings.Join(strings.Fields(c.keys.redact(text)), " ")
	return fmt.Sprintf("%.300s", text)
}
