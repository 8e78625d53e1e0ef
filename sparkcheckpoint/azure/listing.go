package azure

import (
	"encoding/xml"
	"net/http"
	"time"

	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
	"lag_exporter/sparkcheckpoint/internal/objectstore"
)

var errNotAListing = sparkcheckpoint.Faultf(lag.Unsupported, "the answer is not a Blob Storage listing: check the Azure endpoint")

func (container) ParsePage(body []byte) (objectstore.Page, error) {
	var listing struct {
		XMLName xml.Name `xml:"EnumerationResults"`
		Blobs   []struct {
			Name     string
			Modified string `xml:"Properties>Last-Modified"`
			ETag     string `xml:"Properties>Etag"`
			Size     int64  `xml:"Properties>Content-Length"`
			Type     string `xml:"Properties>ResourceType"`
			IsFolder bool   `xml:"Metadata>hdi_isfolder"`
		} `xml:"Blobs>Blob"`
		Prefixes   []string `xml:"Blobs>BlobPrefix>Name"`
		NextMarker string
	}
	if xml.Unmarshal(body, &listing) != nil {
		return objectstore.Page{}, errNotAListing
	}
	page := objectstore.Page{Next: listing.NextMarker}
	for _, b := range listing.Blobs {
		modified, err := time.Parse(http.TimeFormat, b.Modified)
		if err != nil {
			return objectstore.Page{}, errNotAListing
		}
		page.Entries = append(page.Entries, sparkcheckpoint.Entry{Name: b.Name, IsDir: b.IsFolder || b.Type == "directory", Size: b.Size, Modified: modified.UnixNano(), ETag: b.ETag})
	}
	for _, name := range listing.Prefixes {
		page.Entries = append(page.Entries, sparkcheckpoint.Entry{Name: name, IsDir: true})
	}
	return page, nil
}
