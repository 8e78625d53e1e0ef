package s3

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"lag_exporter/sparkcheckpoint"
	"lag_exporter/sparkcheckpoint/internal/objectstore"
)

// modelLife is far less than awsconfig.ExpiryWindow, so a model's credentials outlast it.
const modelLife = time.Minute

// A model is a scan as the SDK was about to sign it. Building a request in the SDK is a
// large part of what an unchanged checkpoint costs, so further scans of the bucket are
// copies of it. The SDK still signs them, and gets every answer and error that is news.
type model struct {
	request *smithyhttp.Request
	signer  middleware.FinalizeMiddleware
	signing context.Context // holds the credentials, the region and the clock's skew
	client  s3.HTTPClient
	madeAt  time.Time
}

// keepModel makes the request of this call the store's model.
func (s *store) keepModel(o *s3.Options) {
	client := o.HTTPClient
	o.APIOptions = append(o.APIOptions, func(stack *middleware.Stack) error {
		signer, _ := stack.Finalize.Get("Signing") // without it, Insert fails
		keep := func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
			if request, ok := in.Request.(*smithyhttp.Request); ok {
				request = request.Clone()
				request.Header.Del("Amz-Sdk-Invocation-Id") // these two would make each copy look like a retry
				request.Header.Del("Amz-Sdk-Request")
				s.model.Store(&model{request, signer, context.WithoutCancel(ctx), client, time.Now()})
			}
			return next.HandleFinalize(ctx, in)
		}
		return stack.Finalize.Insert(middleware.FinalizeMiddlewareFunc("KeepModel", keep), "Signing", middleware.Before)
	})
}

// scan sends a copy of the model. It returns nil if the answer has the known digest.
func (m *model) scan(ctx context.Context, input s3.ListObjectsV2Input, known sparkcheckpoint.Digest) *answer {
	request := m.request.Clone()
	query := request.URL.Query()
	query.Set("prefix", *input.Prefix)
	query.Set("start-after", *input.StartAfter)
	query.Set("max-keys", strconv.Itoa(int(*input.MaxKeys)))
	request.URL.RawQuery = query.Encode()

	if _, _, err := m.signer.HandleFinalize(m.signing, middleware.FinalizeInput{Request: request}, middleware.FinalizeHandlerFunc(sendNothing)); err != nil {
		return &answer{err: err}
	}
	response, err := m.client.Do(request.Build(ctx))
	if err != nil {
		return &answer{err: err}
	}
	var news *answer
	err = objectstore.WithBody(response, func(body []byte) {
		if digestOf(body) != known {
			response.Body = io.NopCloser(bytes.NewReader(bytes.Clone(body)))
			news = &answer{response: response}
		}
	})
	if err != nil {
		return &answer{err: err}
	}
	return news
}

// sendNothing comes after the signer, which changes the request in place.
func sendNothing(context.Context, middleware.FinalizeInput) (middleware.FinalizeOutput, middleware.Metadata, error) {
	return middleware.FinalizeOutput{}, middleware.Metadata{}, nil
}

// answer is the outcome of a request that was sent past the SDK.
type answer struct {
	response *http.Response
	err      error
	taken    bool
}

// standIn gives the SDK the answer in place of sending its first request. a may be nil.
func (a *answer) standIn(o *s3.Options) {
	client := o.HTTPClient
	o.HTTPClient = smithyhttp.ClientDoFunc(func(r *http.Request) (*http.Response, error) {
		if a == nil || a.taken {
			return client.Do(r)
		}
		a.taken = true
		return a.response, a.err
	})
}
