package cli

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
)

// A passwordSource names the flag and the variable from which one kind of server gets its password.
type passwordSource struct{ flag, variable string }

var (
	serverPassword = passwordSource{"--password-file", "TSLOAD_PASSWORD"}
	sourcePassword = passwordSource{"--source-password-file", "TSLOAD_SOURCE_PASSWORD"}
)

// connectionFlags say how to reach servers.
type connectionFlags struct {
	passwordFiles        []string
	caFile               string
	timeout, loadTimeout time.Duration
	// sourceURL is the server whose schema is copied, or nil.
	sourceURL          *string
	sourcePasswordFile string

	certificates []*x509.Certificate // of caFile, once it is read
}

func (f *connectionFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVar(&f.passwordFiles, "password-file", nil, "`FILE` whose first line is the password; give one, or one for each server")
	flags.StringVar(&f.caFile, "ca-file", "", "PEM `FILE` for iotdbs:// with the server's own certificate, or the authorities to trust (default: the system's)")
	flags.DurationVar(&f.timeout, "timeout", 30*time.Second, "limit on connecting, and on sending each piece")
	flags.DurationVar(&f.loadTimeout, "load-timeout", 15*time.Minute, "limit on the server's loading of one file, and on each query")
}

// addSource adds the flags that configureSource reads.
func (f *connectionFlags) addSource(command *cobra.Command) {
	flags := command.Flags()
	// The URL is parsed later, since the flag package would repeat a bad one, with any password in it.
	keep := func(text string) (*string, error) { return &text, nil }
	flags.Var(flagOf(&f.sourceURL, "URL", "", keep), "schema-from", "copy the schema from the running server at this URL, which is only read")
	flags.StringVar(&f.sourcePasswordFile, "source-password-file", "", "`FILE` whose first line is the password for --schema-from")
}

// configure reads URLs. Its errors never repeat one, since a password may have been typed into it.
func (a *app) configure(ctx context.Context, f *connectionFlags, flag string, texts []string) ([]iotdb.Config, error) {
	if f.timeout <= 0 || f.loadTimeout <= 0 {
		return nil, errors.New("--timeout and --load-timeout must be above zero")
	}
	n := len(f.passwordFiles)
	if n > 1 && n != len(texts) {
		return nil, fmt.Errorf("give one --password-file, or one for each %s", flag)
	}
	source, err := f.source()
	if err != nil {
		return nil, err
	}
	secure := source != nil && source.TLS
	urls := make([]iotdb.URL, len(texts))
	for i, text := range texts {
		urls[i], err = iotdb.ParseURL(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		secure = secure || urls[i].TLS
	}
	if f.caFile != "" && !secure {
		return nil, errors.New("--ca-file needs an iotdbs:// URL; iotdb:// does not use TLS")
	}
	configs := make([]iotdb.Config, len(urls))
	for i, url := range urls {
		passwordFile := ""
		if n > 0 {
			passwordFile = f.passwordFiles[i%n]
		}
		if n > 0 && passwordFile == "" {
			return nil, fault.New(fault.IO, "", "--password-file names no file")
		}
		configs[i], err = a.configFor(ctx, f, url, passwordFile, serverPassword)
		if err != nil {
			return nil, err
		}
	}
	return configs, nil
}

// configureSource returns how to reach the server of --schema-from, or nil without that flag. It comes after configure.
func (a *app) configureSource(ctx context.Context, f *connectionFlags) (*iotdb.Config, error) {
	url, err := f.source()
	if url == nil {
		return nil, err
	}
	config, err := a.configFor(ctx, f, *url, f.sourcePasswordFile, sourcePassword)
	if err != nil {
		return nil, err
	}
	return &config, nil
}

// source returns the URL of --schema-from, or nil without that flag.
func (f *connectionFlags) source() (*iotdb.URL, error) {
	if f.sourceURL == nil {
		if f.sourcePasswordFile != "" {
			return nil, errors.New("--source-password-file needs --schema-from")
		}
		return nil, nil
	}
	url, err := iotdb.ParseURL(*f.sourceURL)
	if err != nil {
		return nil, fmt.Errorf("--schema-from: %w", err)
	}
	return &url, nil
}

func (a *app) configFor(ctx context.Context, f *connectionFlags, url iotdb.URL, passwordFile string, from passwordSource) (config iotdb.Config, err error) {
	config = iotdb.Config{URL: url, Timeout: f.timeout, LoadTimeout: f.loadTimeout}
	config.Trusted, err = f.trusted()
	if err != nil {
		return config, err
	}
	config.Password, err = a.password(ctx, url, passwordFile, from)
	return config, err
}

// trusted reads --ca-file once, since it may be a pipe.
func (f *connectionFlags) trusted() ([]*x509.Certificate, error) {
	if f.caFile == "" || f.certificates != nil {
		return f.certificates, nil
	}
	text, err := os.ReadFile(f.caFile)
	if err != nil {
		return nil, fault.Of(err)
	}
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		// A bundle may also hold keys, and certificates too odd to parse.
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err == nil {
			f.certificates = append(f.certificates, certificate)
		}
	}
	if f.certificates == nil {
		return nil, fault.New(fault.BadUsage, f.caFile, "the file has no certificate in PEM form").Advise("export one from a Java key store with `keytool -exportcert -rfc`")
	}
	return f.certificates, nil
}

// password takes it from the file unless that is "", else from the variable, else from a prompt.
func (a *app) password(ctx context.Context, url iotdb.URL, file string, from passwordSource) (string, error) {
	if file != "" {
		return readPassword(file)
	}
	password := os.Getenv(from.variable)
	if password != "" {
		return password, nil
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return "", fault.New(fault.BadUsage, "", "no password for %v", url).Advise("set %s, or name a file with %s", from.variable, from.flag)
	}
	return a.prompt(ctx, fmt.Sprintf("Password for %v: ", url))
}

func readPassword(file string) (string, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return "", fault.Of(err)
	}
	// Blanks are kept, as they may be part of it.
	line, _, _ := strings.Cut(strings.TrimPrefix(string(data), "\uFEFF"), "\n")
	line = strings.TrimSuffix(line, "\r")
	if line == "" || strings.ContainsRune(line, 0) {
		return "", fault.New(fault.BadUsage, file, "the first line is empty, or is not UTF-8").Advise("save the password on the first line, as UTF-8")
	}
	return line, nil
}

// prompt reads a line without echo, and gives the terminal back as it was even when interrupted.
func (a *app) prompt(ctx context.Context, question string) (string, error) {
	stdin := int(os.Stdin.Fd())
	before, err := term.GetState(stdin)
	if err != nil {
		return "", fault.Of(err)
	}
	defer fmt.Fprintln(a.stderr)
	fmt.Fprint(a.stderr, escape(question))
	var answer []byte
	answered := make(chan error, 1)
	go func() {
		var err error
		answer, err = term.ReadPassword(stdin)
		answered <- err
	}()
	select {
	case err := <-answered:
		return string(answer), err
	case <-ctx.Done():
		_ = term.Restore(stdin, before)
		return "", context.Cause(ctx)
	}
}
