package azure

import (
	"encoding/xml"
	"fmt"
	"math/rand/v2"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"lag_exporter/sparkcheckpoint"
	"lag_exporter/sparkcheckpoint/internal/objectstore"
)

func escape(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text))
	return escaped.String()
}

// element is a Blob or a BlobPrefix, with the properties that a hierarchical namespace gives both.
func element(kind, name, resourceType, metadata string, size int) string {
	return fmt.Sprintf(`<%s><Name>%s</Name><Properties><Creation-Time>Sun, 05 May 2024 01:00:00 GMT</Creation-Time>`+
		`<Last-Modified>Mon, 06 May 2024 07:08:09 GMT</Last-Modified><Etag>0x8DC6D9B4A1B%04X</Etag><ResourceType>%s</ResourceType>`+
		`<Content-Length>%d</Content-Length><Content-Type>application/octet-stream</Content-Type><Content-Encoding /><Content-Language />`+
		`<Content-CRC64 /><Content-MD5 /><Cache-Control /><Content-Disposition /><BlobType>BlockBlob</BlobType><AccessTier>Hot</AccessTier>`+
		`<AccessTierInferred>true</AccessTierInferred><LeaseStatus>unlocked</LeaseStatus><LeaseState>available</LeaseState>`+
		`<ServerEncrypted>true</ServerEncrypted></Properties>%s<OrMetadata /></%[1]s>`, kind, escape(name), size, resourceType, size, metadata)
}

func listing(elements []string, next string) []byte {
	return []byte("\ufeff" + `<?xml version="1.0" encoding="utf-8"?><EnumerationResults ServiceEndpoint="https://lake.blob.example.test/" ContainerName="jobs">` +
		"<Prefix>d/</Prefix><Marker>this</Marker><Blobs>" + strings.Join(elements, "\n") + "</Blobs><NextMarker>" + escape(next) + "</NextMarker></EnumerationResults>")
}

// decode is ParsePage by way of encoding/xml.
func decode(tb testing.TB, body []byte) objectstore.Page {
	var decoded struct {
		Blobs struct {
			All []struct {
				XMLName  xml.Name
				Name     string
				Modified string `xml:"Properties>Last-Modified"`
				ETag     string `xml:"Properties>Etag"`
				Size     int64  `xml:"Properties>Content-Length"`
				Type     string `xml:"Properties>ResourceType"`
				Lower    bool   `xml:"Metadata>hdi_isfolder"`
				Upper    bool   `xml:"Metadata>Hdi_isfolder"`
			} `xml:",any"`
		}
		NextMarker string
	}
	if err := xml.Unmarshal(body, &decoded); err != nil {
		tb.Fatal(err)
	}
	page := objectstore.Page{Entries: []sparkcheckpoint.Entry{}, Next: decoded.NextMarker}
	for _, b := range decoded.Blobs.All {
		entry := sparkcheckpoint.Entry{Name: b.Name, IsDir: true}
		if modified, _ := time.Parse(http.TimeFormat, b.Modified); b.XMLName.Local == "Blob" {
			entry = sparkcheckpoint.Entry{Name: b.Name, IsDir: b.Lower || b.Upper || b.Type == "directory", Size: b.Size, Modified: modified.UnixNano(), ETag: b.ETag}
		}
		page.Entries = append(page.Entries, entry)
	}
	return page
}

func TestAListingReadsAsItDoesWithAGeneralDecoder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	word := func() string {
		return pick("", "7", "/", "é ", "<Name>", "</Blob>", "&amp;", "&lt", `"'`, "\t", "%2F")
	}
	for range 300 {
		elements := make([]string, random.IntN(5))
		for i := range elements {
			metadata := pick("", "<Metadata />", "<Metadata><hdi_isfolder>true</hdi_isfolder></Metadata>", "<Metadata><a>b</a><Hdi_isfolder>true</Hdi_isfolder></Metadata>",
				"<Metadata><hdi_isfolder>false</hdi_isfolder></Metadata>", "<Metadata><Name>x</Name><Blob>y</Blob><NextMarker>z</NextMarker></Metadata>")
			elements[i] = element(pick("Blob", "Blob", "BlobPrefix"), word()+word(), pick("", "file", "directory"), metadata, random.IntN(3))
		}
		body := listing(elements, word())
		if got, err := (container{}).ParsePage(body); err != nil || !reflect.DeepEqual(got, decode(t, body)) {
			t.Fatalf("got %+v, %v\nwant %+v\nfrom %s", got, err, decode(t, body), body)
		}
	}
}

func TestWhatIsNotAWholeListingIsRefused(t *testing.T) {
	whole := string(listing([]string{element("Blob", "0", "file", "", 1)}, ""))
	for _, body := range []string{"", "<html></html>", whole[:len(whole)/2], strings.Replace(whole, "Mon, 06", "6", 1), strings.Replace(whole, "Length>1", "Length>one", 1)} {
		if page, err := (container{}).ParsePage([]byte(body)); err == nil {
			t.Errorf("got %+v from %s", page, body)
		}
	}
}

// BenchmarkListing reads the listing of a checkpoint at Spark's default retention.
func BenchmarkListing(b *testing.B) {
	var elements []string
	for i := range 202 {
		elements = append(elements, element("Blob", fmt.Sprint("d/offsets/", i), "file", "<Metadata />", 700))
	}
	body := listing(elements, "")
	b.Run("ParsePage", func(b *testing.B) {
		for b.Loop() {
			_, _ = container{}.ParsePage(body)
		}
	})
	b.Run("encoding/xml", func(b *testing.B) {
		for b.Loop() {
			decode(b, body)
		}
	})
}
