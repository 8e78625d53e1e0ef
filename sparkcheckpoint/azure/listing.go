package azure

import (
	"bytes"
	"html"
	"net/http"
	"strconv"
	"time"

	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
	"lag_exporter/sparkcheckpoint/internal/objectstore"
)

var errNotAListing = sparkcheckpoint.Faultf(lag.Unsupported, "the answer is not a Blob Storage listing: check the Azure endpoint")

// ParsePage picks a few values out of a listing in one pass. A checkpoint lists some
// 200 blobs of 20 elements at every scrape, and decoding them as general XML would be
// most of the exporter's work: see BenchmarkListing.
func (container) ParsePage(body []byte) (objectstore.Page, error) {
	if !bytes.HasSuffix(bytes.TrimSpace(body), []byte("</EnumerationResults>")) {
		return objectstore.Page{}, errNotAListing
	}
	page := objectstore.Page{Entries: make([]sparkcheckpoint.Entry, 0, len(body)/500)}
	var entry sparkcheckpoint.Entry
	var inMetadata bool // where users choose the names of elements
	// XML escapes "<" in text, so each piece is a tag and the text after it.
	for piece := range bytes.SplitSeq(body, []byte("<")) {
		tag, text, _ := bytes.Cut(piece, []byte(">"))
		if inMetadata {
			// Where there are no directories, Hadoop's connectors mark a folder in this way.
			entry.IsDir = entry.IsDir || bytes.EqualFold(piece, []byte("hdi_isfolder>true"))
			inMetadata = string(tag) != "/Metadata"
			continue
		}
		var err error
		switch string(tag) {
		case "Name":
			entry = sparkcheckpoint.Entry{Name: html.UnescapeString(string(text))}
		case "Last-Modified":
			var modified time.Time
			modified, err = time.Parse(http.TimeFormat, string(text))
			entry.Modified = modified.UnixNano()
		case "Etag":
			entry.ETag = string(text)
		case "Content-Length":
			entry.Size, err = strconv.ParseInt(string(text), 10, 64)
		case "ResourceType":
			entry.IsDir = string(text) == "directory"
		case "Metadata":
			inMetadata = true
		case "/Blob":
			page.Entries = append(page.Entries, entry)
		case "/BlobPrefix":
			page.Entries = append(page.Entries, sparkcheckpoint.Entry{Name: entry.Name, IsDir: true})
		case "NextMarker":
			page.Next = html.UnescapeString(string(text))
		}
		if err != nil {
			return objectstore.Page{}, errNotAListing
		}
	}
	return page, nil
}
