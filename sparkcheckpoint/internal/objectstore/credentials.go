package objectstore

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
)

const (
	// LoginTimeout bounds one login.
	LoginTimeout = 10 * time.Second

	// A credential without an expiry is read again this often, so that a rotated
	// file needs no restart.
	rereadInterval = time.Minute

	// loginPause keeps a failing login from being repeated for every checkpoint.
	loginPause = 5 * time.Second
)

// Login gets a key or a token. The expiry is zero if it has none.
type Login func(ctx context.Context) (credential string, expiry time.Time, err error)

// credentials remembers the result of a login. Requests share one login, and do
// not wait for it while the last credential is still valid.
type credentials struct {
	login  Login
	logins singleflight.Group
	last   atomic.Pointer[grant]
}

type grant struct {
	credential    string
	err           error
	renew, expiry time.Time
}

func (c *credentials) get(ctx context.Context) (string, error) {
	last := c.last.Load()
	if last != nil && time.Now().Before(last.renew) {
		return last.credential, last.err
	}
	renewed := c.logins.DoChan("", c.renew)
	if last != nil && time.Now().Before(last.expiry) {
		return last.credential, nil
	}
	select {
	case <-renewed:
		last = c.last.Load()
		return last.credential, last.err
	case <-ctx.Done():
		return "", sparkcheckpoint.Faultf(lag.Timeout, "no credentials in time")
	}
}

// renew logs in, and plans the next login for half of the credential's life.
func (c *credentials) renew() (any, error) {
	ctx, cancel := context.WithTimeout(context.Background(), LoginTimeout)
	defer cancel()
	credential, expiry, err := c.login(ctx)
	now, last := time.Now(), c.last.Load()
	next := grant{credential: credential, renew: now.Add(expiry.Sub(now) / 2), expiry: expiry}
	switch {
	case err != nil && last != nil && now.Add(loginPause).Before(last.expiry):
		next = grant{credential: last.credential, renew: now.Add(loginPause), expiry: last.expiry}
	case err != nil:
		next = grant{err: err, renew: now.Add(loginPause)}
	case expiry.IsZero():
		next.renew = now.Add(rereadInterval)
	}
	c.last.Store(&next)
	return nil, nil
}
