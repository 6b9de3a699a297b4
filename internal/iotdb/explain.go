package iotdb

import (
	"errors"

	"tsload/internal/fault"
)

// An obstacle is one reason why an address does not lead to a server that tsload can use.
type obstacle struct {
	code fault.Code
	// verdict is Retry if a server that is restarting looks the same.
	verdict Verdict
	advice  string
}

const clientPort = "a DataNode's dn_rpc_port, which is usually " + defaultPort

var (
	unknownHost = obstacle{fault.Network, Retry, "check the host's name in the URL"}
	noRoute     = obstacle{fault.Network, Retry, "check the host in the URL, and that no firewall blocks the port"}
	closedPort  = obstacle{fault.Network, Retry,
		"nothing listens there, so check that IoTDB is running, that the port is " + clientPort + ", and that its dn_rpc_address is this host"}
	silentPort = obstacle{fault.Network, Retry,
		"something listens there and stays silent, so check that the port is " + clientPort + "; if the server is only very busy, raise --timeout"}
	hangsUp = obstacle{fault.Network, Retry,
		"check that the port is " + clientPort + ", and that IoTDB has started; if it uses TLS, write iotdbs://; dn_rpc_thrift_compression_enable must be off"}
	httpPort     = obstacle{fault.Network, Denied, "this port speaks HTTP, as IoTDB's REST, metrics and consensus ports do; use " + clientPort}
	otherService = obstacle{fault.Network, Denied, "another service has this port; use " + clientPort}
	internalPort = obstacle{fault.Login, Denied, "this looks like a ConfigNode, or a port that IoTDB's nodes use among themselves; use " + clientPort}
	oldServer    = obstacle{fault.Login, Denied, "tsload needs IoTDB 1.3.2 or later; an older server's data folder can still be loaded into a newer server"}

	expectsTLS   = obstacle{fault.Login, Denied, "write iotdbs:// in place of iotdb://"}
	expectsPlain = obstacle{fault.Login, Denied, "write iotdb:// in place of iotdbs://, or set enable_thrift_ssl on the server"}
	refusesTLS   = obstacle{fault.Login, Denied, "the server must offer TLS 1.2 or later, and must not ask for a client certificate"}

	untrustedCertificate = obstacle{fault.Login, Denied,
		"if `keytool -list -keystore KEYSTORE` on the server shows this fingerprint, export the certificate there with " +
			"`keytool -exportcert -rfc -keystore KEYSTORE -alias ALIAS -file server.pem`, and pin it with --ca-file server.pem"}
)

// An obstacleError is an error whose obstacle is known.
type obstacleError struct {
	obstacle
	cause error
}

func (o obstacle) because(cause error) error { return &obstacleError{o, cause} }

func (e *obstacleError) Error() string { return e.cause.Error() }
func (e *obstacleError) Unwrap() error { return e.cause }

// MayBeWrongAddress reports whether an error shows no usable IoTDB at the address. That is worth waiting out
// only where one is known to be.
func MayBeWrongAddress(err error) bool {
	_, blocked := errors.AsType[*obstacleError](err)
	return blocked
}

// Explain gives an error of Dial or of a Conn its code and advice. The server is the name to show. An error
// that already is a fault comes back as it is.
func Explain(server string, err error) *fault.Error {
	if explained, ok := errors.AsType[*fault.Error](err); ok {
		return explained
	}
	if blocked, ok := errors.AsType[*obstacleError](err); ok {
		return fault.New(blocked.code, server, "%v", err).Advise("%s", blocked.advice)
	}
	status, answered := errors.AsType[*StatusError](err)
	switch {
	case Classify(err) == Denied || answered && status.step == stepLogin && status.verdict == Refused:
		return fault.New(fault.Login, server, "%v", err).Advise("check the user and the password")
	case answered && status.verdict == Refused:
		return fault.New(fault.Network, server, "%v", err).Advise("the server's log has the details; mend the cause, and run the same command again")
	default:
		return fault.New(fault.Network, server, "%v", err).Advise("run the same command again when the server is well")
	}
}
