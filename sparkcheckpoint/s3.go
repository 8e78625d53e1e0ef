package sparkcheckpoint

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"lag_exporter/lag"
)

const (
	// roleSessionName is constant so that trust policies and audit logs can name it.
	roleSessionName = "lag_exporter"
	requestTimeout  = 10 * time.Second
	maxPageSize     = 1000 // the most that S3 returns
)

// s3Account is one way of reaching S3, shared by the buckets that use it.
type s3Account struct {
	options S3Options

	mu        sync.Mutex
	client    *s3.Client
	transport *http.Transport
}

// connect builds the client on first use, so that broken AWS settings cost only
// the S3 locations and are read again until they work. It uses no network.
func (a *s3Account) connect(ctx context.Context) (*s3.Client, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.client != nil {
		return a.client, nil
	}
	cfg, err := config.LoadDefaultConfig(ctx,
		config.WithRegion(a.options.Region),
		config.WithDefaultRegion("us-east-1"),
		config.WithLogger(logging.Nop{}),
		config.WithHTTPClient(awshttp.NewBuildableClient()),
		config.WithRetryer(newRetryer),
	)
	if err != nil {
		return nil, faultf(lag.Unauthenticated, "load the AWS settings: %v", err)
	}
	if a.options.RoleARN != "" {
		cfg.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), a.options.RoleARN,
			func(o *stscreds.AssumeRoleOptions) { o.RoleSessionName = roleSessionName }))
	}
	// The SDK's transport carries the proxy and AWS_CA_BUNDLE, but keeps only
	// ten idle connections and cannot close them.
	a.transport = cfg.HTTPClient.(*awshttp.BuildableClient).GetTransport()
	a.transport.MaxIdleConns = 0
	a.transport.MaxIdleConnsPerHost = 2 * s3Parallelism

	a.client = s3.NewFromConfig(cfg, func(o *s3.Options) {
		if a.options.Endpoint != "" {
			o.BaseEndpoint = &a.options.Endpoint
		}
		o.UsePathStyle = o.BaseEndpoint != nil // compatible stores seldom have a host name for each bucket
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		o.Credentials = explainedCredentials{cfg.Credentials.(*aws.CredentialsCache)}
		o.HTTPClient = &http.Client{
			Transport:     a.transport,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}
	})
	return a.client, nil
}

// newRetryer shortens the SDK's pauses, which alone could outlast a scrape.
func newRetryer() aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) {
			return rand.N(100 * time.Millisecond << attempt), nil
		})
	})
}

func (a *s3Account) close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.transport != nil {
		a.transport.CloseIdleConnections()
	}
}

// s3Store is one bucket.
type s3Store struct {
	account   *s3Account
	bucket    string
	onRequest func(operation string)
	region    atomic.Pointer[string] // set once the store has named the bucket's region
}

func (s *s3Store) list(ctx context.Context, dir string, limit int) ([]entry, bool, error) {
	var entries []entry
	input := s3.ListObjectsV2Input{Prefix: &dir, Delimiter: aws.String("/")}
	// Pages are counted because a store may send empty ones without end.
	for range limit/100 + 1 {
		page, next, err := s.page(ctx, input)
		if err != nil {
			return nil, false, err
		}
		entries = append(entries, page...)
		if next == nil {
			return entries, false, nil
		}
		if len(entries) >= limit {
			break
		}
		input.ContinuationToken = next
	}
	return entries, true, nil
}

func (s *s3Store) scan(ctx context.Context, dir, after string, limit int) ([]entry, bool, error) {
	if strings.HasSuffix(s.bucket, "--x-s3") { // directory buckets list in no order
		return nil, false, errors.ErrUnsupported
	}
	entries, next, err := s.page(ctx, s3.ListObjectsV2Input{
		Prefix:     &dir,
		StartAfter: aws.String(dir + after),
		MaxKeys:    aws.Int32(int32(min(limit, maxPageSize))),
	})
	return entries, next != nil, err
}

// page sends one LIST. The token for the next is nil after the last page.
func (s *s3Store) page(ctx context.Context, input s3.ListObjectsV2Input) (entries []entry, next *string, err error) {
	input.Bucket = &s.bucket
	dir := *input.Prefix
	err = s.call(ctx, opList, dir, func(ctx context.Context, client *s3.Client, options func(*s3.Options)) error {
		out, err := client.ListObjectsV2(ctx, &input, options, takeFiles(dir, &entries))
		if err != nil {
			return err
		}
		for _, p := range out.CommonPrefixes {
			if name := strings.TrimSuffix(strings.TrimPrefix(aws.ToString(p.Prefix), dir), "/"); name != "" {
				entries = append(entries, entry{name: name, isDir: true})
			}
		}
		if aws.ToBool(out.IsTruncated) {
			next = cmp.Or(out.NextContinuationToken, new(string))
		}
		return nil
	})
	return entries, next, err
}

func (s *s3Store) get(ctx context.Context, file string) (data []byte, err error) {
	// A fault names the folder, so that it reads the same from batch to batch.
	dir, _ := path.Split(file)
	err = s.call(ctx, opGet, dir, func(ctx context.Context, client *s3.Client, options func(*s3.Options)) error {
		out, err := client.GetObject(ctx, &s3.GetObjectInput{Bucket: &s.bucket, Key: &file}, options)
		if err != nil {
			return err
		}
		defer func() { _ = out.Body.Close() }()
		data, err = readFile(out.Body)
		return err
	})
	return data, err
}

// call sends a request, and once more if the bucket lies in another region.
func (s *s3Store) call(ctx context.Context, operation, dir string, send func(context.Context, *s3.Client, func(*s3.Options)) error) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	client, err := s.account.connect(ctx)
	if err != nil {
		return err
	}
	var asked string
	options := func(o *s3.Options) {
		o.Region = cmp.Or(aws.ToString(s.region.Load()), o.Region)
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
		return s3Fault(err, operation, s.bucket, dir)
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
