package iotdb

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"

	"tsload/internal/iotdb/wire"
)

// A Verdict says what is worth doing after an error.
type Verdict int

// The verdicts.
const (
	Retry   Verdict = iota // it may pass, or the outcome is unknown
	Refused                // final for this file
	Denied                 // final for the destination
)

func (v Verdict) String() string { return [...]string{"retry", "refused", "denied"}[v] }

// Status codes, named after IoTDB's TSStatusCode.
const (
	codeSuccess           = 200
	codeExecuteStatement  = 301
	codeInternal          = 305
	codeDispatch          = 306
	codeRedirect          = 400
	codeReadOnly          = 600
	codeStorageNotReady   = 602
	codeWriteReject       = 606
	codeDiskFull          = 611
	codeQueryMemoryPool   = 709
	codeQueryMemory       = 719
	codeQueryTimeout      = 720
	codeNoReplica         = 721
	codeWrongPassword     = 801
	codeNotLoggedIn       = 802
	codeNoPermission      = 803
	codeNoSuchUser        = 804
	codeLocked            = 822
	codeNoRegion          = 906
	codeLoadFailed        = 1100
	codeLoadUnavailable   = 1110
	codePipeVersion       = 1800
	codePipeType          = 1801
	codeHandshake         = 1802
	codeOffsetReset       = 1803
	codeTransferFile      = 1804
	codeReceiverBusy      = 1808
	codeAlreadyApplied    = 1809
	codeDatabaseExists    = 501
	codeDatabaseNotExists = 500
)

// A step is what a server was asked to do, worded for a message.
type step string

const (
	stepLogin     step = "the login"
	stepHandshake step = "the upload handshake"
	stepPiece     step = "a piece of the file"
	stepSeal      step = "the load"
	stepStatement step = "a statement"
)

// A StatusError is a server's answer other than success.
type StatusError struct {
	Host   string
	Code   int
	Reason string
	step   step
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("%s answered %s with status %d: %s", e.Host, e.step, e.Code, e.Reason)
}

// statusError returns nil for a status of success:
//
//	TSStatus{1: i32 code, 2: message, 3: list of TSStatus}
func statusError(host string, during step, status wire.Struct) *StatusError {
	code := int(wire.Get[int32](status, 1))
	if code == codeSuccess || code == codeRedirect {
		return nil
	}
	reason := status.Text(2)
	for _, part := range wire.Get[wire.List](status, 3) {
		if part, ok := part.(wire.Struct); ok && len(reason) < maxReason {
			reason += " " + part.Text(2)
		}
	}
	return &StatusError{Host: host, Code: code, Reason: reason, step: during}
}

const maxReason = 1000

// oneLine makes a server's text fit for a terminal.
func oneLine(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return r <= ' ' || 0x7F <= r && r <= 0x9F })
	if text = strings.Join(words, " "); len(text) > maxReason {
		text = text[:maxReason] + "..."
	}
	if text == "" {
		return "no reason given"
	}
	return strings.ToValidUTF8(text, "?")
}

// passing are words by which a failure with a general code shows that its cause is temporary.
var passing = []string{"memory", "read only", "read-only", "any config node", "cluster id", "query is time out"}

func (e *StatusError) mentions(phrases ...string) bool {
	reason := strings.ToLower(e.Reason)
	for _, phrase := range phrases {
		if strings.Contains(reason, phrase) {
			return true
		}
	}
	return false
}

func (e *StatusError) verdict() Verdict {
	switch e.Code {
	case codeWrongPassword, codeNotLoggedIn, codeNoSuchUser, codeLocked, codePipeVersion, codePipeType:
		return Denied
	case codeDispatch, codeReadOnly, codeStorageNotReady, codeWriteReject, codeDiskFull, codeQueryMemoryPool, codeQueryMemory,
		codeQueryTimeout, codeNoReplica, codeNoRegion, codeLoadUnavailable, codeOffsetReset, codeTransferFile, codeReceiverBusy:
		return Retry
	}
	switch {
	case e.mentions(passing...):
		return Retry
	case e.step != stepStatement && (e.Code == codeInternal || e.Code == codeExecuteStatement):
		return Retry
	case e.step == stepLogin || e.step == stepHandshake:
		return Denied
	default:
		return Refused
	}
}

// errUnsupported marks a server that tsload cannot talk to.
var errUnsupported = errors.New("this is not the client port of IoTDB 1.3.2 or later")

// Classify judges an error of this package, or one that compat or readback passed on.
func Classify(err error) Verdict {
	if status, ok := errors.AsType[*StatusError](err); ok {
		return status.verdict()
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	op, _ := errors.AsType[*net.OpError](err)
	alert := op != nil && op.Op == "remote error"
	if untrusted || notTLS || alert || errors.Is(err, wire.ErrTLS) || errors.Is(err, errUnsupported) {
		return Denied
	}
	return Retry
}

// Threw reports whether a server took a query, and then failed on it in a way that would recur.
func Threw(err error) bool {
	status, ok := errors.AsType[*StatusError](err)
	return ok && status.step == stepStatement && status.Code != codeNoPermission && status.verdict() == Refused
}
