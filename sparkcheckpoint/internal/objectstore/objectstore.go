// Package objectstore makes a [sparkcheckpoint.Store] of an HTTP service that lists
// objects by prefix. A [Service] supplies the URLs, the format and the meaning of
// errors. This package does the paging, the retries and the renewal of credentials.
package objectstore

import (
	"context"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
)

const (
	parallelism = 64
	maxPageSize = 1000

	// scanSlack is how many more objects a scan asks for than it returns. Folder
	// placeholders take room in a page, and so do names before the scan's start.
	scanSlack = 8
)

// Service is one bucket or container.
type Service interface {
	// String is its URL in messages, without a final slash.
	String() string
	sparkcheckpoint.Priced

	ListURL(Query) string
	FileURL(name string) string

	// Authorize adds a value from the client's credentials to a request.
	Authorize(r *http.Request, credential string)

	// ParsePage reads a listing. The result must not refer to body.
	ParsePage(body []byte) (Page, error)

	// Explain says why a request was refused, and what to do about it. The text
	// must be the same for each request that is refused for the same cause.
	Explain(operation string, answer *http.Response, body []byte) (lag.Reason, string)
}

// Query asks for one page of a listing.
type Query struct {
	Prefix    string
	Delimiter string // empty for objects at any depth
	From      string // earlier names are not wanted, though a service may send them
	Token     string // the Next of the page before
	Size      int
}

// Page is part of a listing. Its entries have their full names, and a folder's
// name may end in a slash.
type Page struct {
	Entries []sparkcheckpoint.Entry
	Next    string // empty on the last page
}

// EncodeQuery leaves out the empty values, and writes a space as %20, which unlike
// a plus sign means the same to every service.
func EncodeQuery(parameters map[string]string) string {
	values := url.Values{}
	for name, value := range parameters {
		if value != "" {
			values.Set(name, value)
		}
	}
	return strings.ReplaceAll(values.Encode(), "+", "%20")
}

// Store reads checkpoints from a service.
type Store struct {
	Service   Service
	Client    *Client
	OnRequest func(operation string)
}

// Parallelism is high because a request is mostly waiting.
func (*Store) Parallelism() int { return parallelism }

// Prices are the service's.
func (s *Store) Prices() sparkcheckpoint.Prices { return s.Service.Prices() }

// Close closes the client's idle connections.
func (s *Store) Close() { s.Client.Transport.CloseIdleConnections() }

// List implements [sparkcheckpoint.Store].
func (s *Store) List(ctx context.Context, dir string, limit int) ([]sparkcheckpoint.Entry, bool, error) {
	var entries []sparkcheckpoint.Entry
	folders := map[string]bool{} // a folder may come as a placeholder and again as a prefix
	query := Query{Prefix: dir, Delimiter: "/", Size: maxPageSize}
	// Pages are counted because a service may send empty ones without end.
	for range limit/100 + 1 {
		page, _, err := s.page(ctx, query, 0)
		if err != nil {
			return nil, false, err
		}
		for _, e := range page.Entries {
			if !e.IsDir {
				entries = append(entries, e)
			} else if !folders[e.Name] {
				folders[e.Name] = true
				entries = append(entries, sparkcheckpoint.Entry{Name: e.Name, IsDir: true})
			}
		}
		if query.Token = page.Next; page.Next == "" || len(entries) >= limit {
			break
		}
	}
	return entries, query.Token != "", nil
}

// Scan implements [sparkcheckpoint.Scanner].
func (s *Store) Scan(ctx context.Context, dir, after string, limit int, known sparkcheckpoint.Digest) (sparkcheckpoint.Scanned, error) {
	page, digest, err := s.page(ctx, Query{Prefix: dir, From: dir + after, Size: limit + scanSlack}, known)
	files := slices.DeleteFunc(page.Entries, func(e sparkcheckpoint.Entry) bool { return e.IsDir || e.Name <= after })
	return sparkcheckpoint.Scanned{Files: files[:min(len(files), limit)], More: page.Next != "" || len(files) > limit, Digest: digest}, err
}

// page sends one listing request, and makes the names relative to the prefix. The
// page is empty if the answer has the known digest.
func (s *Store) page(ctx context.Context, query Query, known sparkcheckpoint.Digest) (page Page, digest sparkcheckpoint.Digest, err error) {
	err = s.fetch(ctx, sparkcheckpoint.OpList, query.Prefix, s.Service.ListURL(query), func(body []byte) (err error) {
		if digest = sparkcheckpoint.DigestOf(body); digest != known {
			page, err = s.Service.ParsePage(body)
		}
		return err
	})
	if err != nil {
		return Page{}, 0, err
	}
	entries := page.Entries[:0]
	for _, e := range page.Entries {
		name, inDir := strings.CutPrefix(e.Name, query.Prefix)
		name, hasSlash := strings.CutSuffix(name, "/")
		if inDir && name != "" {
			e.Name, e.IsDir = name, e.IsDir || hasSlash
			entries = append(entries, e)
		}
	}
	return Page{entries, page.Next}, digest, nil
}

// Get implements [sparkcheckpoint.Store].
func (s *Store) Get(ctx context.Context, file string) (data []byte, err error) {
	// A fault names the folder, so that it reads the same from batch to batch.
	dir, _ := path.Split(file)
	err = s.fetch(ctx, sparkcheckpoint.OpGet, dir, s.Service.FileURL(file), func(body []byte) error {
		data = slices.Clone(body)
		return nil
	})
	return data, err
}
