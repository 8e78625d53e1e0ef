package azure

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
	"lag_exporter/sparkcheckpoint/internal/objectstore"
)

// apiVersion is the first in which a listing says which blobs are directories.
const apiVersion = "2020-10-02"

// method is a way to authorize requests.
type method int

const (
	entraID method = iota
	sharedKey
	sasToken
)

// container is an [objectstore.Service].
type container struct {
	volume, account string
	url             string
	method          method
}

func newContainer(volume, endpoint string, method method) container {
	name, host, _ := strings.Cut(volume, "@")
	account, _, _ := strings.Cut(host, ".")
	return container{volume, account, strings.TrimRight(cmp.Or(endpoint, "https://"+host), "/") + "/" + name, method}
}

func (c container) String() string { return c.volume }

// Prices are those of the hot tier with a hierarchical namespace and local redundancy.
func (container) Prices() sparkcheckpoint.Prices {
	return sparkcheckpoint.Prices{List: 0.0065 / 1000, Get: 0.0005 / 1000}
}

func (c container) FileURL(name string) string {
	return c.url + "/" + strings.ReplaceAll(url.PathEscape(name), "%2F", "/")
}

// ListURL does not use q.From, which not every account and emulator supports.
// Little in a checkpoint sorts before commits/.
func (c container) ListURL(q objectstore.Query) string {
	return c.url + "?" + objectstore.EncodeQuery(map[string]string{
		"restype":    "container",
		"comp":       "list",
		"prefix":     q.Prefix,
		"delimiter":  q.Delimiter,
		"marker":     q.Token,
		"maxresults": strconv.Itoa(q.Size),
		"include":    "metadata", // which marks the placeholders of folders
	})
}

func (c container) Authorize(r *http.Request, credential string) {
	date := time.Now().UTC().Format(http.TimeFormat)
	r.Header.Set("X-Ms-Date", date)
	r.Header.Set("X-Ms-Version", apiVersion)
	switch c.method {
	case entraID:
		r.Header.Set("Authorization", "Bearer "+credential)
	case sharedKey:
		r.Header.Set("Authorization", "SharedKey "+c.account+":"+c.sign(r.URL, date, credential))
	case sasToken:
		r.URL.RawQuery = strings.TrimPrefix(r.URL.RawQuery+"&"+credential, "&")
	}
}

// sign signs a GET that has none of the eleven standard headers which count. See
// https://learn.microsoft.com/rest/api/storageservices/authorize-with-shared-key.
func (c container) sign(u *url.URL, date, key string) string {
	lines := []string{"GET" + strings.Repeat("\n", 11), "x-ms-date:" + date, "x-ms-version:" + apiVersion, "/" + c.account + u.EscapedPath()}
	query := u.Query()
	for _, name := range slices.Sorted(maps.Keys(query)) {
		lines = append(lines, name+":"+query.Get(name))
	}
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(strings.Join(lines, "\n")))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// Explain uses only the error's code. The body has a request id, and may quote the
// signature.
func (c container) Explain(operation string, answer *http.Response, _ []byte) (lag.Reason, string) {
	reason, code := objectstore.ReasonOfStatus(answer.StatusCode), cmp.Or(answer.Header.Get("X-Ms-Error-Code"), answer.Status)
	switch code {
	case "ContainerNotFound", "InvalidResourceName":
		return lag.NotFound, code + ": check the container's name, before the @ in the location"
	case "AccountIsDisabled":
		return lag.Unavailable, code
	case "ServerBusy":
		return lag.Throttled, code
	case "KeyBasedAuthenticationNotPermitted":
		return lag.Unauthenticated, code + ": give the exporter an identity in place of the key or SAS token"
	case "AuthorizationFailure", "AuthorizationSourceIPMismatch":
		return lag.Denied, code + ": let the exporter's address through to the account's Blob endpoint, and " + c.credentialAdvice()
	case "AuthenticationFailed": // its status is 403
		reason = lag.Unauthenticated
	}
	switch reason {
	case lag.Unauthenticated:
		return reason, code + ": " + c.credentialAdvice()
	case lag.Denied:
		return reason, code + ": " + c.permissionAdvice(operation)
	case lag.Unsupported:
		return reason, code + ": check the location and the Azure endpoint"
	}
	return reason, code
}

func (c container) credentialAdvice() string {
	switch c.method {
	case sharedKey:
		return "check that the key is one of the account " + c.account + ", and that the clock is right"
	case sasToken:
		return "check that the SAS token is for this container and has not expired"
	}
	return "check that the identity is in the tenant of the account " + c.account
}

func (c container) permissionAdvice(operation string) string {
	switch {
	case c.method != sasToken:
		return "give the exporter's identity the role Storage Blob Data Reader on the container"
	case operation == sparkcheckpoint.OpList:
		return "give a SAS token for the container with the permission List (sp=rl)"
	}
	return "give a SAS token for the container with the permission Read (sp=rl)"
}
