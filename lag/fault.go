package lag

import (
	"context"
	"errors"
)

// Reason is the kind of a failure, from a set small enough to be a label.
type Reason string

// The reasons for which a read fails.
const (
	Timeout         Reason = "timeout"         // no answer within the deadline
	Unreachable     Reason = "unreachable"     // no connection
	Unauthenticated Reason = "unauthenticated" // TLS or credentials were refused
	Denied          Reason = "denied"          // a permission is missing
	Throttled       Reason = "throttled"       // the server asks for fewer requests
	Unavailable     Reason = "unavailable"     // no leader or coordinator, or a server error
	NotFound        Reason = "not_found"       // no such bucket, folder or checkpoint
	Unsupported     Reason = "unsupported"     // a call or format that is not offered or not understood
	Invalid         Reason = "invalid"         // damaged data, or data past a limit
)

// Fault is an error with its [Reason].
type Fault struct {
	Reason Reason
	Err    error
}

func (f *Fault) Error() string { return f.Err.Error() }

func (f *Fault) Unwrap() error { return f.Err }

// ReasonOf returns the reason that err carries. Without one it is Timeout for
// an ended context, and otherwise Unavailable.
func ReasonOf(err error) Reason {
	if fault, ok := errors.AsType[*Fault](err); ok {
		return fault.Reason
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		return Timeout
	}
	return Unavailable
}
