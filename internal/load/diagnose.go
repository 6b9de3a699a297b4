package load

import (
	"context"
	"errors"
	"time"

	"tsload/internal/iotdb"
)

// A diagnosis is what is to be made of a failed call.
//
// IoTDB refuses an upload with the same status whether the file is at fault, or the server is read-only, or a
// DataNode is down. And a replica that was down counts too few points until it has caught up. So the server is
// asked how it is before a file is blamed.
type diagnosis struct {
	kind failureKind
	err  error
	// cause names an outage, if more is known of it than err says.
	cause string
	// patience is how often a doubtful call is tried again.
	patience int
}

type failureKind int

const (
	hopeless failureKind = iota // nothing more can be sent to the destination
	outage                      // the destination as a whole cannot work now
	passing                     // this call may succeed later
	doubtful                    // it looks final, and the server seems well
)

const (
	// noticeRetries take 15 s, in which a cluster notices that a DataNode has gone.
	noticeRetries = 5
	// catchUpTime is how long after an outage a cluster may still be recovering.
	catchUpTime = 10 * time.Minute
	// refusalStands is how long after one refusal has proved final the next is believed at once.
	refusalStands = 30 * time.Second
)

// These are the causes that a server does not state.
const (
	hiddenCause     = "a DataNode seems to be down or read-only, which only a user who may run SHOW DATANODES can check"
	catchingUpCause = "the server seems to be still recovering from an outage"
)

// diagnose uses connection n, on which the call has failed.
func (q *queue) diagnose(ctx context.Context, n int, err error) diagnosis {
	_, unreachable := errors.AsType[unreachableError](err)
	if unreachable || q.classify(err) == iotdb.Denied {
		return q.diagnoseUnusable(err)
	}
	if iotdb.LacksPrivilege(err) {
		return diagnosis{kind: doubtful, err: err}
	}
	health, healthErr := q.destination.health(ctx, n)
	if healthErr != nil {
		return q.diagnoseUnusable(healthErr)
	}
	shortfall := isShortfall(err)
	mayBeAftermath := shortfall || iotdb.HintsAtOutage(err) || health.Hidden
	switch {
	case shortfall && health.Alone:
		return diagnosis{kind: doubtful, err: err} // no replica can lag
	case health.Outage != "" || iotdb.ShowsOutage(err):
		return q.noteOutage(err, health.Outage)
	case health.Hidden && iotdb.HintsAtOutage(err):
		return q.noteOutage(err, hiddenCause)
	case mayBeAftermath && q.isRecent(&q.lastOutage, catchUpTime):
		return diagnosis{kind: outage, err: err, cause: catchingUpCause}
	case !shortfall && q.classify(err) == iotdb.Retry:
		return diagnosis{kind: passing, err: err}
	case q.isRecent(q.lastOfItsKind(err), refusalStands):
		return diagnosis{kind: doubtful, err: err} // or a thousand bad files would take a thousand waits
	case health.Alone:
		return diagnosis{kind: doubtful, err: err, patience: 1} // a read-only spell may just have ended
	default:
		return diagnosis{kind: doubtful, err: err, patience: noticeRetries}
	}
}

// diagnoseUnusable is for a server that cannot be reached, or will not talk.
func (q *queue) diagnoseUnusable(err error) diagnosis {
	starting := iotdb.Threw(err) && q.isRecent(&q.lastOutage, catchUpTime)
	switch {
	case stopsQueue(err):
		return diagnosis{kind: hopeless, err: err}
	case q.classify(err) == iotdb.Retry:
		return q.noteOutage(err, "")
	case starting:
		return diagnosis{kind: outage, err: err, cause: catchingUpCause}
	default:
		return diagnosis{kind: hopeless, err: fatalError{iotdb.Explain(q.name, err)}}
	}
}

func (q *queue) noteOutage(err error, cause string) diagnosis {
	q.lastOutage.Store(q.gauges.now())
	return diagnosis{kind: outage, err: err, cause: cause}
}

func (q *queue) isRecent(i *instant, within time.Duration) bool {
	return q.gauges.since(i, within) < within
}

// lastOfItsKind is when an error like this last proved final.
func (q *queue) lastOfItsKind(err error) *instant {
	if isShortfall(err) {
		return &q.lastShortfall
	}
	return &q.lastRefusal
}
