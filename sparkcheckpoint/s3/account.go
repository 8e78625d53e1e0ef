// Package s3 reads checkpoints from Amazon S3 and from stores that speak its API.
package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"lag_exporter/internal/awsconfig"
	"lag_exporter/internal/setting"
	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
)

var (
	bucketPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)
	// accessPointPattern splits what follows "s3://" into an access point's ARN and a path.
	accessPointPattern = regexp.MustCompile(`^(arn:[a-z-]+:s3:[a-z0-9-]*:[0-9]{12}:accesspoint[/:][A-Za-z0-9.-]+)(/.*)?$`)
)

// Settings override the AWS SDK's own.
type Settings struct {
	Endpoint      string `yaml:"endpoint"`      // URL of an S3-compatible store
	VirtualHosts  bool   `yaml:"virtual_hosts"` // that store wants the bucket in the host name
	Region        string `yaml:"region"`        // only the first guess: the store's answer corrects it
	Profile       string `yaml:"profile"`
	RoleARN       string `yaml:"role_arn"` // assumed with the SDK's credentials
	ExternalID    string `yaml:"external_id"`
	RequesterPays bool   `yaml:"requester_pays"`
}

func (s Settings) aws() awsconfig.Settings {
	return awsconfig.Settings{Region: s.Region, Profile: s.Profile, RoleARN: s.RoleARN, ExternalID: s.ExternalID}
}

// Validate returns the first setting that is wrong, with its key.
func (s Settings) Validate() error {
	return cmp.Or(setting.ValidateEndpoint(s.Endpoint), s.aws().Validate())
}

// Resolve takes the URL's host for the bucket, and its path for the prefix. The ARN
// of an access point may stand for the bucket.
func (s Settings) Resolve(url, host, path string) (sparkcheckpoint.Address, error) {
	accessPoint := accessPointPattern.FindStringSubmatch(host + path)
	if accessPoint != nil {
		host, path = accessPoint[1], accessPoint[2]
	}
	if accessPoint != nil || bucketPattern.MatchString(host) {
		return sparkcheckpoint.Address{Endpoint: s.Endpoint, Volume: host, Dir: sparkcheckpoint.AsDir(path)[1:]}, nil
	}
	if strings.HasPrefix(host, "arn:") {
		return sparkcheckpoint.Address{}, fmt.Errorf("the location %q names no access point: write s3://arn:aws:s3:REGION:ACCOUNT:accesspoint/NAME/PREFIX, or s3://BUCKET/PREFIX", url)
	}
	if strings.Contains(url, "@") {
		return sparkcheckpoint.Address{}, errors.New("an S3 location cannot hold credentials: write s3://BUCKET/PREFIX and set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	return sparkcheckpoint.Address{}, fmt.Errorf("the location %q names no bucket: write s3://BUCKET/PREFIX, and give a host as the S3 endpoint", url)
}

// Opener returns a function that opens the store of a bucket.
func (s Settings) Opener(onRequest func(operation string)) func(bucket string) sparkcheckpoint.Store {
	shared := &account{settings: s}
	return func(bucket string) sparkcheckpoint.Store {
		return &store{account: shared, bucket: bucket, onRequest: onRequest}
	}
}

// account holds the credentials and connections of all buckets with the same settings.
type account struct {
	settings Settings

	mu        sync.Mutex
	client    *s3.Client
	transport *http.Transport
}

// connect builds the client on first use, so that broken AWS settings cost only
// the S3 locations and are read again until they work. It uses no network.
func (a *account) connect(ctx context.Context) (*s3.Client, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.client != nil {
		return a.client, nil
	}
	cfg, err := awsconfig.Load(ctx, a.settings.aws(),
		config.WithDefaultRegion("us-east-1"),
		config.WithHTTPClient(awshttp.NewBuildableClient()),
		config.WithRetryer(newRetryer),
	)
	if err != nil {
		return nil, sparkcheckpoint.Faultf(lag.Unauthenticated, "%v: check the profile and the AWS_ variables", err)
	}
	// The SDK's transport carries the proxy and AWS_CA_BUNDLE, but keeps only
	// ten idle connections and cannot close them.
	a.transport = cfg.HTTPClient.(*awshttp.BuildableClient).GetTransport()
	a.transport.MaxIdleConns, a.transport.DisableCompression = 0, true
	a.transport.MaxIdleConnsPerHost = 2 * parallelism

	a.client = s3.NewFromConfig(cfg, func(o *s3.Options) {
		if a.settings.Endpoint != "" {
			o.BaseEndpoint = &a.settings.Endpoint
		}
		if o.BaseEndpoint != nil {
			o.UsePathStyle = !a.settings.VirtualHosts // compatible stores seldom have a host name for each bucket
			o.APIOptions = append(o.APIOptions, sendPlainRequests)
		}
		o.UseARNRegion = true
		// Directory buckets also take plain signatures. The SDK reduces the errors of a session to text.
		o.DisableS3ExpressSessionAuth = aws.Bool(true)
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		o.Credentials = explainedCredentials{cfg.Credentials.(*aws.CredentialsCache)}
		o.HTTPClient = &http.Client{
			Transport:     a.transport,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}
	})
	return a.client, nil
}

// sendPlainRequests leaves out two things of the SDK's that Google Cloud Storage cannot
// take: a signed Accept-Encoding, which its front end rewrites, and the parameter x-id.
func sendPlainRequests(stack *middleware.Stack) error {
	strip := func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
		if request, ok := in.Request.(*smithyhttp.Request); ok {
			query := request.URL.Query()
			query.Del("x-id")
			request.URL.RawQuery = query.Encode()
			request.Header.Del("Accept-Encoding")
		}
		return next.HandleFinalize(ctx, in)
	}
	return stack.Finalize.Insert(middleware.FinalizeMiddlewareFunc("SendPlainRequests", strip), "Signing", middleware.Before)
}

// newRetryer shortens the SDK's pauses, which alone could outlast a scrape.
func newRetryer() aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) {
			return rand.N(100 * time.Millisecond << attempt), nil
		})
	})
}

func (a *account) Close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.transport != nil {
		a.transport.CloseIdleConnections()
	}
}
