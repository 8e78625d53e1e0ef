package s3

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"lag_exporter/sparkcheckpoint"
)

const (
	parallelism = 64
	maxPageSize = 1000 // the most that S3 returns
)

// store is one bucket.
type store struct {
	*account
	bucket    string
	onRequest func(operation string)
	region    atomic.Pointer[string] // set once the store has named the bucket's region
	model     atomic.Pointer[model]
}

func (*store) Parallelism() int { return parallelism }

// Prices are those of S3 Standard in us-east-1. Other stores with its API are taken to charge alike.
func (*store) Prices() sparkcheckpoint.Prices {
	return sparkcheckpoint.Prices{List: 0.005 / 1000, Get: 0.0004 / 1000}
}

// isDirectoryBucket is also true of the alias of such a bucket's access point.
func (s *store) isDirectoryBucket() bool {
	return strings.HasSuffix(s.bucket, "--x-s3") || strings.HasSuffix(s.bucket, "--xa-s3")
}

func (s *store) payer() types.RequestPayer {
	if s.settings.RequesterPays {
		return types.RequestPayerRequester
	}
	return ""
}

func (s *store) List(ctx context.Context, dir string, limit int) ([]sparkcheckpoint.Entry, bool, error) {
	var entries []sparkcheckpoint.Entry
	input := s3.ListObjectsV2Input{Prefix: &dir, Delimiter: aws.String("/")}
	// Pages are counted because a store may send empty ones without end.
	for range limit/100 + 1 {
		page, err := s.page(ctx, input)
		if err != nil {
			return nil, false, err
		}
		entries = append(entries, page.entries...)
		if page.next == nil {
			return entries, false, nil
		}
		if len(entries) >= limit {
			break
		}
		input.ContinuationToken = page.next
	}
	return entries, true, nil
}

func (s *store) Scan(ctx context.Context, dir, after string, limit int, known sparkcheckpoint.Digest) (sparkcheckpoint.Scanned, error) {
	if s.isDirectoryBucket() { // it lists in no order
		return sparkcheckpoint.Scanned{}, errors.ErrUnsupported
	}
	input := s3.ListObjectsV2Input{
		Prefix:     &dir,
		StartAfter: aws.String(dir + after),
		MaxKeys:    aws.Int32(int32(min(limit, maxPageSize))),
	}
	var news *answer
	if m := s.model.Load(); known != 0 && m != nil && time.Since(m.madeAt) < modelLife {
		if news = m.scan(ctx, input, known); news == nil {
			return sparkcheckpoint.Scanned{Digest: known}, nil
		}
	}
	page, err := s.page(ctx, input, s.keepModel, news.standIn)
	return sparkcheckpoint.Scanned{Files: page.entries, More: page.next != nil, Digest: page.digest}, err
}

// page is the answer to one LIST.
type page struct {
	entries []sparkcheckpoint.Entry
	next    *string // the token for the next page; nil after the last
	digest  sparkcheckpoint.Digest
}

// page sends one LIST.
func (s *store) page(ctx context.Context, input s3.ListObjectsV2Input, more ...func(*s3.Options)) (p page, err error) {
	input.Bucket, input.RequestPayer = &s.bucket, s.payer()
	dir := *input.Prefix
	err = s.call(ctx, sparkcheckpoint.OpList, dir, func(ctx context.Context, client *s3.Client, options func(*s3.Options)) error {
		out, err := client.ListObjectsV2(ctx, &input, append([]func(*s3.Options){options, takeFiles(dir, &p)}, more...)...)
		if err != nil {
			return err
		}
		// takeFiles leaves to the SDK any file whose tag is not plain <Contents>.
		for _, f := range out.Contents {
			if name := strings.TrimPrefix(aws.ToString(f.Key), dir); !isFolderMarker(name) {
				p.entries = append(p.entries, sparkcheckpoint.Entry{Name: name, Size: aws.ToInt64(f.Size), Modified: aws.ToTime(f.LastModified).UnixNano(), ETag: aws.ToString(f.ETag)})
			}
		}
		for _, folder := range out.CommonPrefixes {
			if name := strings.TrimSuffix(strings.TrimPrefix(aws.ToString(folder.Prefix), dir), "/"); name != "" {
				p.entries = append(p.entries, sparkcheckpoint.Entry{Name: name, IsDir: true})
			}
		}
		if aws.ToBool(out.IsTruncated) {
			p.next = cmp.Or(out.NextContinuationToken, new(string))
		}
		return nil
	})
	return p, err
}

func (s *store) Get(ctx context.Context, file string) (data []byte, err error) {
	// A fault names the folder, so that it reads the same from batch to batch.
	dir, _ := path.Split(file)
	err = s.call(ctx, sparkcheckpoint.OpGet, dir, func(ctx context.Context, client *s3.Client, options func(*s3.Options)) error {
		out, err := client.GetObject(ctx, &s3.GetObjectInput{Bucket: &s.bucket, Key: &file, RequestPayer: s.payer()}, options)
		if err != nil {
			return err
		}
		defer func() { _ = out.Body.Close() }()
		data, err = sparkcheckpoint.ReadFile(out.Body)
		return err
	})
	return data, err
}

// call sends a request, and once more if the bucket lies in another region.
func (s *store) call(ctx context.Context, operation, dir string, send func(context.Context, *s3.Client, func(*s3.Options)) error) error {
	client, err := s.connect(ctx)
	if err != nil {
		return err
	}
	var asked string
	options := func(o *s3.Options) {
		o.Region = cmp.Or(aws.ToString(s.region.Load()), o.Region)
		o.UsePathStyle = o.UsePathStyle && !arn.IsARN(s.bucket) // an access point is always a host
		o.HTTPClient = countedClient{o.HTTPClient, func() { s.onRequest(operation) }}
		asked = o.Region
	}
	err = send(ctx, client, options)
	if answer, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		if region := answer.Response.Header.Get("X-Amz-Bucket-Region"); region != "" && region != asked {
			s.region.Store(&region)
			err = send(ctx, client, options)
		}
	}
	if err != nil {
		return s.requestFault(err, operation, dir)
	}
	return nil
}

// countedClient counts below the SDK's retries, as the bill does.
type countedClient struct {
	s3.HTTPClient
	count func()
}

func (c countedClient) Do(r *http.Request) (*http.Response, error) {
	c.count()
	return c.HTTPClient.Do(r)
}
