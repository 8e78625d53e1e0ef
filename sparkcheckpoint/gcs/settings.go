// Package gcs reads checkpoints from Google Cloud Storage, through its JSON API.
package gcs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"lag_exporter/internal/setting"
	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
	"lag_exporter/sparkcheckpoint/internal/objectstore"
)

const (
	defaultEndpoint = "https://storage.googleapis.com"

	// scope leaves the limits to IAM. The read-only scope of Cloud Storage would
	// not let the credentials impersonate a service account.
	scope = "https://www.googleapis.com/auth/cloud-platform"
)

var bucketPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]*$`)

// Settings replace Google's address and Application Default Credentials.
type Settings struct {
	Endpoint    string         `yaml:"endpoint"`    // over plain HTTP, requests are anonymous
	Credentials setting.Secret `yaml:"credentials"` // a JSON key, or a federation's configuration
}

func (s Settings) anonymous() bool { return strings.HasPrefix(strings.ToLower(s.Endpoint), "http:") }

// Validate returns the first setting that is wrong, with its key.
func (s Settings) Validate() error {
	return cmp.Or(setting.ValidateEndpoint(s.Endpoint),
		setting.Require(!s.anonymous() || !s.Credentials.IsSet(), "endpoint", "a token is never sent over plain HTTP: write https://, or give no credentials"))
}

// Resolve takes the URL's host for the bucket, and its path for the prefix.
func (s Settings) Resolve(_, host, path string) (sparkcheckpoint.Address, error) {
	if !bucketPattern.MatchString(host) {
		return sparkcheckpoint.Address{}, errors.New("the location names no bucket: write gs://BUCKET/PREFIX, with the bucket in lower case and no port or credentials")
	}
	return sparkcheckpoint.Address{Endpoint: s.Endpoint, Volume: host, Dir: sparkcheckpoint.AsDir(path)[1:]}, nil
}

// Opener returns a function that opens the store of a bucket.
func (s Settings) Opener(onRequest func(operation string)) func(bucket string) sparkcheckpoint.Store {
	client := objectstore.NewClient(s.login)
	endpoint := strings.TrimRight(cmp.Or(s.Endpoint, defaultEndpoint), "/")
	return func(name string) sparkcheckpoint.Store {
		return &objectstore.Store{Service: bucket{endpoint, name}, Client: client, OnRequest: onRequest}
	}
}

// login reads the credentials afresh and gets an access token.
func (s Settings) login(ctx context.Context) (string, time.Time, error) {
	if s.anonymous() {
		return "", time.Time{}, nil
	}
	// The library does not give ctx to every request.
	credentials, err := s.find(context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Timeout: objectstore.LoginTimeout}))
	if err != nil {
		return "", time.Time{}, sparkcheckpoint.Faultf(lag.Unauthenticated,
			"no Google credentials (%v): give the exporter a service account, or set GOOGLE_APPLICATION_CREDENTIALS", err)
	}
	token, err := credentials.TokenSource.Token()
	if err != nil {
		return "", time.Time{}, tokenFault(err)
	}
	return token.AccessToken, token.Expiry, nil
}

func (s Settings) find(ctx context.Context) (*google.Credentials, error) {
	if !s.Credentials.IsSet() {
		return google.FindDefaultCredentials(ctx, scope)
	}
	text, err := s.Credentials.Read()
	if err != nil {
		return nil, err
	}
	var file struct{ Type google.CredentialsType }
	if json.Unmarshal([]byte(text), &file) != nil {
		return nil, errors.New("the given credentials are not a JSON key file")
	}
	return google.CredentialsFromJSONWithType(ctx, []byte(text), file.Type, scope)
}

func tokenFault(err error) error {
	// Later lines may quote what a credential helper printed, the token included.
	cause, _, _ := strings.Cut(err.Error(), "\n")
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		cause = refusal.Response.Status + " " + string(refusal.Body)
	}
	return sparkcheckpoint.Faultf(lag.Unauthenticated, "get a Google token: %.500s: check that the credentials are valid, and that their token service can be reached", cause)
}
