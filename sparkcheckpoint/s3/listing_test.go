package s3

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"lag_exporter/internal/testauth"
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
func cannedStore(tb testing.TB, body string) (*store, *s3.Client) {
	tb.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }))
	tb.Cleanup(server.Close)
	testauth.IsolateAWS(tb, server.URL)
	account := &account{settings: Settings{Endpoint: server.URL}}
	client, err := account.connect(tb.Context())
	must(tb, err)
	return &store{account: account, bucket: "bucket", onRequest: func(string) {}}, client
}

func TestListingAgreesWithTheSDK(t *testing.T) {
	var content strings.Builder
	for i, key := range []string{"1", "a&amp;lt;b", "&lt;Contents&gt;&lt;/Contents&gt;", "&#34;&apos;&#x9;é", " spaced "} {
		content.WriteString(listedFile("d/"+key, i))
	}
	content.WriteString("\n<Contents>\n <Size>3</Size>\n <Owner><ID>o</ID></Owner>\n <Key>d/reordered</Key>\n <LastModified>2024-05-06T07:08:09Z</LastModified>\n</Contents>")
	for _, tag := range []string{`<Contents xmlns="http://s3.amazonaws.com/doc/2006-03-01/">`, "<Contents >"} {
		content.WriteString(strings.Replace(listedFile("d/other tag", 0), "<Contents>", tag, 1))
	}
	store, client := cannedStore(t, listing(content.String()+"<IsTruncated>true</IsTruncated><NextContinuationToken>n</NextContinuationToken>"))

	want, err := client.ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: &store.bucket})
	must(t, err)
	got, more, err := store.List(t.Context(), "d/", 1)
	if err != nil || !more || len(got) != 8 || len(want.Contents) != 8 {
		t.Fatalf("listed %+v, %t, %v", got, more, err)
	}
	for i, w := range want.Contents {
		if g := got[i]; "d/"+g.Name != *w.Key || g.Size != *w.Size || g.Modified != w.LastModified.UnixNano() {
			t.Errorf("listed %+v, want %q of %d bytes at %v", g, *w.Key, *w.Size, w.LastModified)
		}
	}
}

func TestFolderMarkersAreNoFiles(t *testing.T) {
	markers := listedFile("d/", 0) + listedFile("d/offsets/", 0)
	store, _ := cannedStore(t, listing(markers+strings.ReplaceAll(markers, "<Contents>", "<Contents >")+listedFile("d/offsets/1", 0)))
	got, _, err := store.List(t.Context(), "d/", maxPageSize)
	if err != nil || len(got) != 1 || got[0].Name != "offsets/1" {
		t.Errorf("listed %+v, %v", got, err)
	}
}

func TestOnlyTheTokenIsLeftOutOfTheDigest(t *testing.T) {
	text := listing("<KeyCount>1</KeyCount><NextContinuationToken>first</NextContinuationToken><IsTruncated>true</IsTruncated>" + listedFile("d/1", 0))
	for _, test := range []struct {
		old, new string
		same     bool
	}{{"first", "second", true}, {"Count>1", "Count>2", false}, {"true", "false", false}, {"d/1", "d/2", false}} {
		if same := digestOf([]byte(text)) == digestOf([]byte(strings.Replace(text, test.old, test.new, 1))); same != test.same {
			t.Errorf("with %s for %s, the digest is the same: %t", test.new, test.old, same)
		}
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
	if _, more, err := store.List(t.Context(), "d/", maxPageSize); !more || err != nil {
		t.Errorf("more is %t, %v", more, err)
	}
}

// FuzzCutFiles holds that any answer gives an error, or files and no more XML than it had.
func FuzzCutFiles(f *testing.F) {
	f.Add([]byte(listing(listedFile("d/1", 1) + listedFile("d/a&amp;b/", 2))))
	f.Fuzz(func(t *testing.T, answer []byte) {
		files, rest, err := cutFiles(answer, "d/")
		if err == nil && (len(rest) > len(answer) || len(files) > strings.Count(string(answer), "<Contents>")) {
			t.Errorf("%q gave %+v and %q", answer, files, rest)
		}
	})
}

func BenchmarkListing(b *testing.B) {
	store, client := cannedStore(b, checkpointListing("d/", 0))
	b.Run("scan", func(b *testing.B) {
		for b.Loop() {
			_, err := store.Scan(b.Context(), "d/", "", maxPageSize, 0)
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
