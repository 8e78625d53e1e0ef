package gcs

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
	"lag_exporter/sparkcheckpoint/internal/objectstore"
)

var errNotAListing = sparkcheckpoint.Faultf(lag.Unsupported, "the answer is not a Cloud Storage listing: check the GCS endpoint")

// bucket is an [objectstore.Service].
type bucket struct{ endpoint, name string }

func (b bucket) String() string { return "gs://" + b.name }

// Prices are those of standard storage in one region: a listing is a class A
// operation, and a download class B.
func (bucket) Prices() sparkcheckpoint.Prices {
	return sparkcheckpoint.Prices{List: 0.005 / 1000, Get: 0.0004 / 1000}
}

func (b bucket) objects() string { return b.endpoint + "/storage/v1/b/" + b.name + "/o" }

func (b bucket) FileURL(name string) string {
	return b.objects() + "/" + url.PathEscape(name) + "?alt=media"
}

func (b bucket) ListURL(q objectstore.Query) string {
	return b.objects() + "?" + objectstore.EncodeQuery(map[string]string{
		"prefix":      q.Prefix,
		"delimiter":   q.Delimiter,
		"startOffset": q.From,
		"pageToken":   q.Token,
		"maxResults":  strconv.Itoa(q.Size),
		"fields":      "kind,nextPageToken,prefixes,items(name,size,timeCreated,generation)",
		"prettyPrint": "false",
	})
}

func (bucket) Authorize(r *http.Request, token string) {
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
}

func (bucket) ParsePage(body []byte) (objectstore.Page, error) {
	var listing struct {
		Kind          string   `json:"kind"`
		NextPageToken string   `json:"nextPageToken"`
		Prefixes      []string `json:"prefixes"`
		Items         []struct {
			Name       string `json:"name"`
			Size       int64  `json:"size,string"`
			Generation string `json:"generation"`
			// Each write makes a new object. Its field "updated" also moves when
			// only metadata changes, which would look like a commit.
			TimeCreated time.Time `json:"timeCreated"`
		} `json:"items"`
	}
	if json.Unmarshal(body, &listing) != nil || listing.Kind != "storage#objects" {
		return objectstore.Page{}, errNotAListing
	}
	entries := make([]sparkcheckpoint.Entry, 0, len(listing.Items)+len(listing.Prefixes))
	for _, item := range listing.Items {
		entries = append(entries, sparkcheckpoint.Entry{Name: item.Name, Size: item.Size, Modified: item.TimeCreated.UnixNano(), ETag: item.Generation})
	}
	for _, prefix := range listing.Prefixes {
		entries = append(entries, sparkcheckpoint.Entry{Name: prefix, IsDir: true})
	}
	return objectstore.Page{Entries: entries, Next: listing.NextPageToken}, nil
}

func (bucket) Explain(operation string, answer *http.Response, body []byte) (lag.Reason, string) {
	var refusal struct{ Error struct{ Message string } }
	_ = json.Unmarshal(body, &refusal) // A download is refused in plain text; the status serves then.
	reason, cause := objectstore.ReasonOfStatus(answer.StatusCode), cmp.Or(refusal.Error.Message, answer.Status)
	switch {
	case reason == lag.Denied:
		// The message says who asked, or that something other than IAM refused.
		return reason, "grant storage.objects." + operation + " on the bucket, as roles/storage.objectViewer does: " + cause
	case reason == lag.Unauthenticated:
		return reason, cause + ": check the exporter's Google credentials"
	case reason == lag.NotFound && operation == sparkcheckpoint.OpList:
		return reason, "there is no such bucket: check its name in the location"
	case reason == lag.NotFound:
		return reason, "a file is missing"
	}
	return reason, cause
}
