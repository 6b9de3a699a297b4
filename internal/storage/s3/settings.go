package s3

import (
	"cmp"
	"crypto/x509"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"gopkg.in/ini.v1"

	"tsload/internal/fault"
)

const (
	defaultEndpoint = "https://s3.amazonaws.com"
	defaultAttempts = 8
	defaultTimeout  = 20 * time.Second
)

// settings are what the environment and AWS's shared files say.
type settings struct {
	profile  profile
	endpoint *url.URL
	// region is "" if each bucket is to be asked for its own.
	region string
	// authorities is nil for the system's.
	authorities *x509.CertPool
	attempts    int
	timeout     time.Duration
}

func readSettings() (s settings, err error) {
	s.profile, err = readProfile()
	if err != nil {
		return s, err
	}
	s.region = cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), s.profile["region"])
	s.endpoint, err = parseEndpoint(cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), s.profile["s3.endpoint_url"], s.profile["endpoint_url"], defaultEndpoint))
	if err != nil {
		return s, err
	}
	s.authorities, err = readAuthorities(cmp.Or(os.Getenv("AWS_CA_BUNDLE"), s.profile["ca_bundle"]))
	if err != nil {
		return s, err
	}
	s.attempts, err = strconv.Atoi(cmp.Or(os.Getenv("AWS_MAX_ATTEMPTS"), s.profile["max_attempts"], strconv.Itoa(defaultAttempts)))
	if err != nil || s.attempts < 1 {
		return s, fault.New(fault.BadUsage, "", "AWS_MAX_ATTEMPTS must be a number above zero")
	}
	s.timeout, err = time.ParseDuration(cmp.Or(os.Getenv("TSLOAD_S3_TIMEOUT"), defaultTimeout.String()))
	if err != nil || s.timeout < time.Second {
		return s, fault.New(fault.BadUsage, "", "TSLOAD_S3_TIMEOUT must be a time of at least a second, such as 30s")
	}
	return s, nil
}

// parseEndpoint does not repeat the text in its error, since that may hold a password.
func parseEndpoint(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	isWeb := err == nil && (u.Scheme == "http" || u.Scheme == "https")
	if !isWeb || u.Host == "" || u.User != nil || strings.Trim(u.Path, "/") != "" || u.RawQuery != "" {
		return nil, fault.New(fault.BadUsage, "", "the S3 endpoint must be https://HOST[:PORT] or http://HOST[:PORT], with no user and no path").
			Advise("correct AWS_ENDPOINT_URL")
	}
	return &url.URL{Scheme: u.Scheme, Host: u.Host}, nil
}

func readAuthorities(name string) (*x509.CertPool, error) {
	if name == "" {
		return nil, nil
	}
	const advice = "correct AWS_CA_BUNDLE"
	text, err := os.ReadFile(name)
	if err != nil {
		return nil, fault.New(fault.BadUsage, name, "cannot read the certificates: %v", errors.Unwrap(err)).Advise(advice)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, fault.New(fault.BadUsage, name, "the file has no certificate in PEM form").Advise(advice)
	}
	return pool, nil
}

// A profile is the keys of one section of the shared files. It is nil if neither file has the section.
type profile map[string]string

func profileName() string { return cmp.Or(os.Getenv("AWS_PROFILE"), "default") }

func readProfile() (p profile, err error) {
	name := profileName()
	config, err := readSharedFile("AWS_CONFIG_FILE", "config")
	if err != nil {
		return nil, err
	}
	keys, err := readSharedFile("AWS_SHARED_CREDENTIALS_FILE", "credentials")
	if err != nil {
		return nil, err
	}
	if name == "default" {
		p = p.with(config, name)
	}
	p = p.with(config, "profile "+name).with(keys, name)
	if p == nil && name != "default" {
		return nil, fault.New(fault.BadUsage, "", "AWS's shared files have no profile %q", name).Advise("correct AWS_PROFILE")
	}
	// A profile can name a section that has an endpoint for each service, in indented lines.
	services, err := config.GetSection("services " + p["services"])
	if err == nil && p != nil {
		p["s3.endpoint_url"] = nestedValue(services.Key("s3"), "endpoint_url")
	}
	return p, nil
}

func (p profile) with(file *ini.File, name string) profile {
	section, err := file.GetSection(name)
	if err != nil {
		return p
	}
	if p == nil {
		p = profile{}
	}
	for _, key := range section.Keys() {
		p[key.Name()] = key.Value()
	}
	return p
}

func nestedValue(key *ini.Key, name string) string {
	for _, line := range key.NestedValues() {
		nested, value, _ := strings.Cut(line, "=")
		if strings.TrimSpace(nested) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// readSharedFile takes a missing file for an empty one.
func readSharedFile(variable, usualName string) (*ini.File, error) {
	name := os.Getenv(variable)
	home, _ := os.UserHomeDir()
	if name == "" && home != "" {
		name = filepath.Join(home, ".aws", usualName)
	}
	text, err := os.ReadFile(name)
	// A container's user often has a home that it may not enter.
	isOutOfReach := errors.Is(err, fs.ErrPermission) && os.Getenv(variable) == ""
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !isOutOfReach {
		return nil, fault.Of(err)
	}
	file, err := ini.LoadSources(ini.LoadOptions{AllowNestedValues: true}, text)
	if err != nil {
		// The parser's error quotes the line, which may be a secret.
		return nil, fault.New(fault.BadUsage, name, "a line of this file is neither [section] nor key = value").Advise("mend the file")
	}
	return file, nil
}
