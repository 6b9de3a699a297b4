package iotdb

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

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

// Status codes, after IoTDB's TSStatusCode.
const (
	codeSuccess        = 200
	codeFailed         = 301
	codeInternal       = 305
	codeRedirect       = 400
	codeNoDatabase     = 500
	codeQueryMemory    = 719
	codeNoPermission   = 803
	codeAlreadyApplied = 1809
)

// outageCodes say that the server as a whole cannot work now. Their verdict is Retry.
var outageCodes = []int{
	306,  // a node of the cluster could not be reached
	600,  // read-only
	602,  // the storage engine is starting
	611,  // the disk is full
	721,  // the network is partitioned
	904,  // replication is starting
	906,  // no region is available
	1003, // too few DataNodes are up
	1007, // no connection to a DataNode
	1010, // no connection to a ConfigNode
	1012, // no replica is available
	1103, // no connection to another node
	2207, // the replicas have no leader to read from
}

// verdicts has the other codes that mean the same whatever was asked.
var verdicts = map[int]Verdict{
	605:  Retry,   // a write failed
	606:  Retry,   // writes are held back
	610:  Retry,   // the write-ahead log failed
	708:  Retry,   // a query failed
	709:  Retry,   // short of memory for queries
	712:  Retry,   // a time-out within the cluster
	713:  Retry,   // a retry within the cluster failed
	717:  Retry,   // too many queries
	719:  Retry,   // short of memory for this query
	720:  Retry,   // the query timed out
	722:  Retry,   // a part of the query was lost
	801:  Denied,  // wrong password
	802:  Denied,  // not logged in
	803:  Refused, // no privilege
	804:  Denied,  // no such user
	822:  Denied,  // the account is locked
	901:  Retry,   // a region could not be created
	907:  Retry,   // a partition has no region yet
	1110: Retry,   // loading is unavailable for now
	1800: Denied,  // unknown version of the upload protocol
	1801: Denied,  // unknown upload request
	1803: Retry,   // the server has another length of the file
	1804: Retry,   // the server could not write the file
	1808: Retry,   // the receiver is short of memory, or read-only
	2206: Retry,   // the node does not have the region, or not yet
}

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

	step    step
	verdict Verdict
	// outage says that the server as a whole cannot work now.
	outage bool
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("%s answered %s with status %d: %s", e.Host, e.step, e.Code, e.Reason)
}

// checkStatus returns a *StatusError for any status but success. It keeps secret, unless that is "", out of the reason.
//
//	TSStatus{1: i32 code, 2: message, 3: list of TSStatus, 5: bool worth retrying}
func checkStatus(host string, during step, status wire.Struct, secret string) error {
	code := int(wire.Get[int32](status, 1))
	if code == codeSuccess || code == codeRedirect {
		return nil
	}
	reason := status.Text(2)
	for _, item := range wire.Get[wire.List](status, 3) {
		if inner, ok := item.(wire.Struct); ok && len(reason) < maxReason {
			reason += " " + inner.Text(2)
		}
	}
	e := &StatusError{Host: host, Code: code, step: during, verdict: verdictOf(code, during, reason, wire.Get[bool](status, 5))}
	e.outage = e.verdict == Retry && (slices.Contains(outageCodes, code) || outageWords.MatchString(reason))
	if secret != "" {
		reason = strings.ReplaceAll(reason, secret, "***")
	}
	// Each layer of a failed load puts its own words and the server's temporary path before the cause.
	at := strings.LastIndex(reason, "Detail: ")
	if at >= 0 {
		reason = reason[at+len("Detail: "):]
	}
	e.Reason = cmp.Or(strings.TrimRight(oneLine(reason), "."), "no reason given")
	return e
}

// maxReason is the most bytes of a server's text that a message repeats.
const maxReason = 1000

// oneLine makes a server's text fit for a terminal.
func oneLine(text string) string {
	isGap := func(r rune) bool { return r == ' ' || unicode.IsControl(r) }
	text = strings.Join(strings.FieldsFunc(text, isGap), " ")
	return strings.ToValidUTF8(text[:min(len(text), maxReason)], "?")
}

// These match the words by which a general code shows that its cause will pass. A path such as
// root.host.memory does not match.
var (
	passingWords = regexp.MustCompile(`(?i)(^|\s)memory\b|OutOfMemory|MemoryException|query is time out`)
	outageWords  = regexp.MustCompile(`(?i)read[ -]only|any config node|can not get clusterId|all replicas for region|no available \w*RegionGroup|connection refused`)
)

// verdictOf judges a status by its code if that settles it, and otherwise by its words and by what was asked.
func verdictOf(code int, during step, reason string, worthRetrying bool) Verdict {
	if verdict, ok := verdicts[code]; ok {
		return verdict
	}
	switch {
	case slices.Contains(outageCodes, code):
		return Retry
	case worthRetrying && during != stepStatement: // a read-only server says so even of a syntax error
		return Retry
	case passingWords.MatchString(reason) || outageWords.MatchString(reason):
		return Retry
	case during != stepStatement && (code == codeInternal || code == codeFailed):
		return Retry
	case during == stepLogin || during == stepHandshake:
		return Denied
	default:
		return Refused
	}
}

// These mark a server that tsload cannot talk to.
var (
	errUnsupported = oldServer.because(errors.New("it does not answer as IoTDB 1.3.2 and later do"))
	errUnknownCall = errors.New("the service on this port does not know the call")
)

// Classify judges an error of this package, or one that compat or readback passed on.
func Classify(err error) Verdict {
	if status, ok := errors.AsType[*StatusError](err); ok {
		return status.verdict
	}
	if blocked, ok := errors.AsType[*obstacleError](err); ok {
		return blocked.verdict
	}
	if errors.Is(err, errUnknownCall) {
		return Denied
	}
	return Retry
}

// Threw reports whether a server took a query, and then failed on it in a way that would recur.
func Threw(err error) bool {
	status, ok := errors.AsType[*StatusError](err)
	return ok && status.step == stepStatement && status.Code != codeNoPermission && status.verdict == Refused
}

// ShowsOutage reports whether an answer says that the server as a whole cannot work now.
func ShowsOutage(err error) bool {
	status, ok := errors.AsType[*StatusError](err)
	return ok && status.outage
}

// HintsAtOutage reports whether a server found a file sound, and then failed to store it. It says no more
// than that when a DataNode is down or read-only, and seldom says it otherwise.
func HintsAtOutage(err error) bool {
	status, ok := errors.AsType[*StatusError](err)
	return ok && status.step == stepSeal && strings.Contains(status.Reason, "by converting them into tablets")
}

// LacksPrivilege reports whether a server refused what the user may not do.
func LacksPrivilege(err error) bool { return hasCode(err, codeNoPermission) }

// AskedTooMuch reports whether a server lacks the memory for a query, so that a smaller one may pass.
func AskedTooMuch(err error) bool { return hasCode(err, codeQueryMemory) }
