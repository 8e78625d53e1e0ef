package sparkcheckpoint

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// listedFile is a file as S3 lists it.
func listedFile(key string, version int) string {
	return fmt.Sprintf(`<Contents><Key>%s</Key><LastModified>2024-05-06T07:08:09.120Z</LastModified><ETag>&quot;%032x&quot;</ETag>`+
		`<ChecksumAlgorithm>CRC64NVME</ChecksumAlgorithm><ChecksumType>FULL_OBJECT</ChecksumType><Size>700</Size>`+
		`<StorageClass>STANDARD</StorageClass></Contents>`, key, version)
}

func listing(content string) string {
	return `<?xml version="1.0" encoding="UTF-8"?>` + "\n" + `<ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/">` + content + "</ListBucketResult>\n"
}

// checkpointListing is what a scan of a checkpoint at Spark's default retention gets.
func checkpointListing(dir string, version int) string {
	var b strings.Builder
	for _, log := range []string{"commits/", "offsets/"} {
		for id := 1000; id <= 1100; id++ {
			b.WriteString(listedFile(fmt.Sprint(dir, log, id), version))
		}
	}
	return listing(b.String())
}

// cannedStore answers every request with one body.
func cannedStore(tb testing.TB, body string) (*s3Store, *s3.Client) {
	tb.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }))
	tb.Cleanup(server.Close)
	account := &s3Account{options: S3Options{Endpoint: server.URL}}
	client, err := account.connect(tb.Context())
	must(tb, err)
	return &s3Store{account: account, bucket: "bucket", onRequest: func(string) {}}, client
}

func TestListingAgreesWithTheSDK(t *testing.T) {
	var content strings.Builder
	for i, key := range []string{"1", "a&amp;lt;b", "&lt;Contents&gt;&lt;/Contents&gt;", "&#34;&apos;&#x9;é", " spaced "} {
		content.WriteString(listedFile("d/"+key, i))
	}
	content.WriteString("\n<Contents>\n <Size>3</Size>\n <Owner><ID>o</ID></Owner>\n <Key>d/reordered</Key>\n <LastModified>2024-05-06T07:08:09Z</LastModified>\n</Contents>")
	store, client := cannedStore(t, listing(content.String()+"<IsTruncated>true</IsTruncated><NextContinuationToken>n</NextContinuationToken>"))

	want, err := client.ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: &store.bucket})
	must(t, err)
	got, more, err := store.scan(t.Context(), "d/", "", maxPageSize)
	if err != nil || !more || len(got) != 6 || len(want.Contents) != 6 {
		t.Fatalf("listed %+v, %t, %v", got, more, err)
	}
	for i, w := range want.Contents {
		if g := got[i]; "d/"+g.name != *w.Key || g.size != *w.Size || !g.time().Equal(*w.LastModified) {
			t.Errorf("listed %+v, want %q of %d bytes at %v", g, *w.Key, *w.Size, w.LastModified)
		}
	}
}

func TestFolderMarkersAreNoFiles(t *testing.T) {
	got, _, err := cutFiles([]byte(listing(listedFile("d/", 0)+listedFile("d/offsets/", 0)+listedFile("d/offsets/1", 0))), "d/")
	if err != nil || len(got) != 1 || got[0].name != "offsets/1" {
		t.Errorf("listed %+v, %v", got, err)
	}
}

func TestListingCutShortIsAnError(t *testing.T) {
	whole := strings.TrimSpace(listing(listedFile("1", 0) + listedFile("2", 0)))
	for n := range len(whole) {
		if got, _, err := cutFiles([]byte(whole[:n]), ""); err == nil {
			t.Errorf("%q was read as %+v", whole[:n], got)
		}
	}
}

func TestListingWithoutEndIsGivenUp(t *testing.T) {
	store, _ := cannedStore(t, listing("<IsTruncated>true</IsTruncated><NextContinuationToken>n</NextContinuationToken>"))
	if _, more, err := store.list(t.Context(), "d/", maxPageSize); !more || err != nil {
		t.Errorf("more is %t, %v", more, err)
	}
}

func BenchmarkListing(b *testing.B) {
	store, client := cannedStore(b, checkpointListing("d/", 0))
	b.Run("scan", func(b *testing.B) {
		for b.Loop() {
			_, _, err := store.scan(b.Context(), "d/", "", maxPageSize)
			must(b, err)
		}
	})
	b.Run("sdk", func(b *testing.B) {
		for b.Loop() {
			_, err := client.ListObjectsV2(b.Context(), &s3.ListObjectsV2Input{Bucket: aws.String("bucket")})
			must(b, err)
		}
	})
}
