package s3

import (
	"bytes"
	"cmp"
	"context"
	"html"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
	"lag_exporter/sparkcheckpoint/internal/objectstore"
)

var errNotAListing = sparkcheckpoint.Faultf(lag.Unsupported, "the answer is not an S3 listing: check the S3 endpoint")

// takeFiles moves the files of a LIST answer to p before the SDK decodes the rest. A
// checkpoint lists some 200 files at every scrape, and decoding them as general XML
// would be most of the exporter's work: see BenchmarkListing.
func takeFiles(dir string, p *page) func(*s3.Options) {
	take := func(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (middleware.DeserializeOutput, middleware.Metadata, error) {
		out, metadata, err := next.HandleDeserialize(ctx, in)
		response, ok := out.RawResponse.(*smithyhttp.Response)
		if err != nil || !ok || response.StatusCode != http.StatusOK {
			return out, metadata, err
		}
		var rest []byte
		readErr := objectstore.WithBody(response.Response, func(body []byte) {
			p.digest = digestOf(body)
			p.entries, rest, err = cutFiles(body, dir)
		})
		response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(rest)), int64(len(rest))
		return out, metadata, cmp.Or(readErr, err)
	}
	return s3.WithAPIOptions(func(stack *middleware.Stack) error {
		return stack.Deserialize.Add(middleware.DeserializeMiddlewareFunc("TakeFiles", take), middleware.After)
	})
}

// digestOf leaves out the token for the next page, which comes before the files and may differ each time.
func digestOf(listing []byte) sparkcheckpoint.Digest {
	head, files, _ := bytes.Cut(listing, []byte("<Contents>"))
	before, token, _ := bytes.Cut(head, []byte("<NextContinuationToken>"))
	_, after, _ := bytes.Cut(token, []byte("<"))
	return sparkcheckpoint.DigestOf(before, after, files)
}

// cutFiles splits a listing of dir into its files and the XML around them. Tags
// can be found by plain search because "<" is escaped wherever else it occurs.
func cutFiles(listing []byte, dir string) (files []sparkcheckpoint.Entry, rest []byte, err error) {
	if !bytes.HasSuffix(bytes.TrimSpace(listing), []byte("</ListBucketResult>")) {
		return nil, nil, errNotAListing
	}
	files = make([]sparkcheckpoint.Entry, 0, len(listing)/200)
	for {
		before, after, found := bytes.Cut(listing, []byte("<Contents>"))
		rest = append(rest, before...)
		if !found {
			return files, rest, nil
		}
		var contents []byte
		contents, listing, found = bytes.Cut(after, []byte("</Contents>"))
		name, inDir := strings.CutPrefix(html.UnescapeString(string(textAfter(contents, "<Key>"))), dir)
		var modified time.Time
		timeErr := modified.UnmarshalText(textAfter(contents, "<LastModified>"))
		if found && inDir && isFolderMarker(name) {
			continue
		}
		size, sizeErr := strconv.ParseInt(string(textAfter(contents, "<Size>")), 10, 64)
		if !found || !inDir || timeErr != nil || sizeErr != nil {
			return nil, nil, errNotAListing
		}
		files = append(files, sparkcheckpoint.Entry{Name: name, Size: size, Modified: modified.UnixNano(), ETag: string(textAfter(contents, "<ETag>"))})
	}
}

// isFolderMarker reports whether a key is an empty object that stands for a folder.
func isFolderMarker(name string) bool { return name == "" || strings.HasSuffix(name, "/") }

func textAfter(xml []byte, tag string) []byte {
	_, text, _ := bytes.Cut(xml, []byte(tag))
	text, _, _ = bytes.Cut(text, []byte("<"))
	return text
}
