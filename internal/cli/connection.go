package cli

import (
	"context"
	"crypto/tls"
	"crypto/x509"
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

const passwordVariable = "TSLOAD_PASSWORD"

// connectionFlags say how to reach servers.
type connectionFlags struct {
	passwordFiles        []string
	caFile               string
	timeout, loadTimeout time.Duration
}

func (f *connectionFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVar(&f.passwordFiles, "password-file", nil, "`FILE` whose first line is the password; give one, or one for each server")
	flags.StringVar(&f.caFile, "ca-file", "", "PEM `FILE` of the authorities to trust for iotdbs:// (default: the system's)")
	flags.DurationVar(&f.timeout, "timeout", 30*time.Second, "limit on connecting, and on sending each piece")
	flags.DurationVar(&f.loadTimeout, "load-timeout", 15*time.Minute, "limit on the server's loading of one file, and on each query")
}

// configure reads URLs. Its errors never repeat one, since a password may have been typed into it.
func (a *app) configure(ctx context.Context, f *connectionFlags, flag string, urls []string) ([]iotdb.Config, error) {
	if f.timeout <= 0 || f.loadTimeout <= 0 {
		return nil, errors.New("--timeout and --load-timeout must be above zero")
	}
	n := len(f.passwordFiles)
	if n > 1 && n != len(urls) {
		return nil, fmt.Errorf("give one --password-file, or one for each %s", flag)
	}
	configs := make([]iotdb.Config, len(urls))
	secure := false
	for i, text := range urls {
		url, err := iotdb.ParseURL(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		configs[i], secure = iotdb.Config{URL: url, Timeout: f.timeout, LoadTimeout: f.loadTimeout}, secure || url.TLS
	}
	if f.caFile != "" && !secure {
		return nil, errors.New("--ca-file needs an iotdbs:// URL; iotdb:// does not use TLS")
	}
	trust, err := f.trust()
	for i := 0; err == nil && i < len(configs); i++ {
		configs[i].TLS = trust
		configs[i].Password, err = a.password(ctx, f, i, configs[i].URL)
	}
	return configs, err
}

func (f *connectionFlags) trust() (*tls.Config, error) {
	if f.caFile == "" {
		return nil, nil
	}
	pem, err := os.ReadFile(f.caFile)
	if err != nil {
		return nil, fault.Of(err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fault.New(fault.BadUsage, f.caFile, "the file has no certificate in PEM form").Advise("export one from a Java trust store with `keytool -exportcert -rfc`")
	}
	return &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}, nil
}

func (a *app) password(ctx context.Context, f *connectionFlags, i int, url iotdb.URL) (string, error) {
	if len(f.passwordFiles) > 0 {
		name := f.passwordFiles[i%len(f.passwordFiles)]
		data, err := os.ReadFile(name)
		if err != nil {
			return "", fault.Of(err)
		}
		// Blanks are kept, as they may be part of it.
		line, _, _ := strings.Cut(strings.TrimPrefix(string(data), "\uFEFF"), "\n")
		line = strings.TrimSuffix(line, "\r")
		if line == "" || strings.ContainsRune(line, 0) {
			return "", fault.New(fault.BadUsage, name, "the first line is empty, or is not UTF-8").Advise("save the password on the first line, as UTF-8")
		}
		return line, nil
	}
	password := os.Getenv(passwordVariable)
	if password != "" {
		return password, nil
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return "", fault.New(fault.BadUsage, "", "no password for %v", url).Advise("set %s, or name a file with --password-file", passwordVariable)
	}
	return a.prompt(ctx, fmt.Sprintf("Password for %v: ", url))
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
