package cloudwatch

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// PutMetricData's limits. That of size is kept before compression.
const (
	maxPoints = 1000
	maxBytes  = 1_000_000 - 1024 // less the namespace and the envelope
)

// maxBlindSplits ends a brief search for bad points, if CloudWatch has taken none.
const maxBlindSplits = 7

// batches cuts points into requests.
func batches(points []point) [][]point {
	var all [][]point
	for len(points) > 0 {
		n, bytes := 0, 0
		for ; n < min(len(points), maxPoints); n++ {
			if bytes += points[n].size(); bytes > maxBytes {
				break
			}
		}
		all, points = append(all, points[:n]), points[n:]
	}
	return all
}

// outcome is what became of one minute's points.
type outcome struct {
	requests     int
	sent, failed int
	err          error // the first cause of failed
	splits       int
	refused      map[series]error // each on its own, while others were taken
}

func (o *outcome) fail(points int, err error) {
	if o.failed += points; o.err == nil {
		o.err = err
	}
}

// send puts the points, one request at a time, until ctx ends.
//
// One bad point fails its whole request, so a refused request is halved. The
// halves wait their turn, which lets the most points through soonest.
func (t *target) send(ctx context.Context, points []point, at time.Time, brief bool) outcome {
	o := outcome{refused: map[series]error{}}
	for queue := batches(points); len(queue) > 0; queue = queue[1:] {
		batch, err := queue[0], ctx.Err()
		if err == nil {
			o.requests++
			err = t.put(ctx, batch, at)
		}
		switch {
		case err == nil:
			o.sent += len(batch)
		case !blamesContent(err) || brief && o.sent == 0 && o.splits >= maxBlindSplits:
			o.fail(len(batch), err)
		case len(batch) == 1:
			o.refused[batch[0].series] = err
		default:
			o.splits++
			queue = append(queue, batch[:len(batch)/2], batch[len(batch)/2:])
		}
	}
	if o.sent == 0 {
		for _, err := range o.refused {
			o.fail(1, err)
		}
		o.refused = nil
	}
	return o
}

func (t *target) put(ctx context.Context, batch []point, at time.Time) error {
	data := make([]types.MetricDatum, len(batch))
	for i := range batch {
		data[i] = batch[i].datum(&at)
	}
	_, err := t.client.PutMetricData(ctx, &cloudwatch.PutMetricDataInput{Namespace: &t.Namespace, MetricData: data})
	return err
}

// blamesContent reports whether a part of the refused request might be taken.
func blamesContent(err error) bool {
	if failed, ok := errors.AsType[*smithy.OperationError](errors.Unwrap(err)); ok && failed.Service() != cloudwatch.ServiceID {
		return false // STS, asked for credentials, uses the same codes
	}
	switch errorCode(err) {
	case "InvalidParameterValue", "InvalidParameterValueException", "ValidationError", "ValidationException":
		return true
	}
	response, ok := errors.AsType[*smithyhttp.ResponseError](err)
	return ok && response.HTTPStatusCode() == http.StatusRequestEntityTooLarge
}

// errorCode returns AWS's word for err, or "" if there was no answer.
func errorCode(err error) string {
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		return answer.ErrorCode()
	}
	return ""
}
