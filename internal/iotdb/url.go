package iotdb

import (
	"errors"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

const (
	defaultUser = "root"
	defaultPort = "6667"
)

// A URL names a server, or several DataNodes of one cluster.
type URL struct {
	TLS      bool
	User     string
	Hosts    []string // host:port
	Database string   // for table files, in lower case
}

var hostName = regexp.MustCompile(`^[\w.-]+$`)

// ParseURL reads [iotdb[s]://][user@]host[:port][,host[:port]...][/database]. Its errors quote nothing
// of the text, since any part of a malformed URL may be a password.
func ParseURL(text string) (URL, error) {
	scheme, rest, found := strings.Cut(text, "://")
	if !found {
		scheme, rest = "iotdb", text
	}
	u := URL{TLS: strings.EqualFold(scheme, "iotdbs"), User: defaultUser}
	knownScheme := u.TLS || strings.EqualFold(scheme, "iotdb")
	// A lone word is more likely a misplaced path or password than a host.
	loneWord := !found && !strings.ContainsAny(text, ":@")
	if !knownScheme || loneWord {
		return URL{}, errors.New("the URL must be host:port, or start with iotdb://, or iotdbs:// for TLS")
	}
	at := strings.LastIndexByte(rest, '@')
	if at >= 0 {
		if strings.Contains(rest[:at], ":") {
			return URL{}, errors.New("the URL must not hold a password, which other users could see")
		}
		user, err := url.PathUnescape(rest[:at])
		if err != nil || user == "" || strings.ContainsAny(rest[:at], "/@?#") {
			return URL{}, errors.New("the URL's user is empty or needs percent-encoding")
		}
		u.User = user
		rest = rest[at+1:]
	}
	if strings.ContainsAny(rest, "?#") {
		return URL{}, errors.New("the URL takes no options")
	}
	hosts, path, _ := strings.Cut(rest, "/")
	for text := range strings.SplitSeq(hosts, ",") {
		host, err := parseHost(text)
		if err != nil {
			return URL{}, err
		}
		u.Hosts = append(u.Hosts, host)
	}
	database, err := url.PathUnescape(strings.TrimSuffix(path, "/"))
	if err != nil || database != "" && !LegalDatabase(database) {
		return URL{}, errors.New("the URL's database is for table files, and must be up to 64 letters, digits, _ and -; tree files name their own")
	}
	u.Database = strings.ToLower(database)
	return u, nil
}

// parseHost turns host[:port] into host:port.
func parseHost(text string) (string, error) {
	hasPort := strings.Contains(text, ":") && !strings.HasSuffix(text, "]")
	if !hasPort {
		text += ":" + defaultPort
	}
	host, port, err := net.SplitHostPort(text)
	legal := hostName.MatchString(host)
	if text[0] == '[' {
		address, _ := netip.ParseAddr(host)
		legal = address.Is6() && (address.Zone() == "" || hostName.MatchString(address.Zone()))
	}
	if err != nil || !legal {
		return "", errors.New("each host in the URL must be a name, an IPv4 address, or an IPv6 address in brackets")
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 {
		return "", errors.New("each port in the URL must be a number from 1 to 65535")
	}
	return net.JoinHostPort(host, strconv.FormatUint(number, 10)), nil
}

// String writes the URL in full, as ParseURL reads it.
func (u URL) String() string {
	text := "iotdb://"
	if u.TLS {
		text = "iotdbs://"
	}
	text += url.User(u.User).String() + "@" + strings.Join(u.Hosts, ",")
	if u.Database != "" {
		text += "/" + url.PathEscape(u.Database)
	}
	return text
}
