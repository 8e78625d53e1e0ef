package s3

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
	"lag_exporter/sparkcheckpoint/internal/objectstore"
)

// requestFault gives an SDK error its reason and a message without request ids or
// local ports, which would make one lasting fault look like many.
func (s *store) requestFault(err error, operation, dir string) error {
	reason, cause := explain(err)
	if _, explained := errors.AsType[*lag.Fault](err); !explained {
		if fix := s.fix(err, reason, operation); fix != "" {
			cause += ": " + fix
		}
	}
	return sparkcheckpoint.Faultf(reason, "%s s3://%s/%s: %s", operation, s.bucket, dir, cause)
}

// fixes says what to do about the answers whose code tells.
var fixes = map[string]string{
	"NoSuchBucket":                 "check the bucket's name, and give the S3 endpoint if it is not on AWS",
	"NoSuchAccessPoint":            "check the access point's name, account and region",
	"InvalidAccessKeyId":           "check the access key, and give the S3 endpoint if it is not from AWS",
	"SignatureDoesNotMatch":        "check the secret key",
	"ExpiredToken":                 "renew the credentials, or give the exporter a role",
	"RequestTimeTooSkewed":         "set this host's clock",
	"AuthorizationHeaderMalformed": "set the S3 region to the bucket's",
	"PermanentRedirect":            "set the S3 region to the bucket's",
	"SecondLevelDomainForbidden":   "set s3.virtual_hosts, or --s3.virtual-hosts", // Alibaba OSS
	"PathStyleDomainForbidden":     "set s3.virtual_hosts, or --s3.virtual-hosts", // Tencent COS
}

func (s *store) fix(err error, reason lag.Reason, operation string) string {
	api, answered := errors.AsType[smithy.APIError](err)
	switch {
	case s.isDirectoryBucket() && reason == lag.Denied:
		return "allow s3express:CreateSession on the bucket"
	case s.isDirectoryBucket() && reason == lag.Unreachable:
		return "a directory bucket's host name holds its region, so set the S3 region to the bucket's"
	case answered && fixes[api.ErrorCode()] != "":
		return fixes[api.ErrorCode()]
	case reason == lag.Denied && operation == sparkcheckpoint.OpList:
		return "allow s3:ListBucket on the bucket; if its requesters pay, set s3.requester_pays"
	case reason == lag.Denied:
		return "allow s3:GetObject on these files, and kms:Decrypt if a KMS key encrypts them"
	case reason == lag.Unreachable:
		return "check the S3 endpoint and region, and the network"
	}
	return ""
}

func explain(err error) (lag.Reason, string) {
	if fault, ok := errors.AsType[*lag.Fault](err); ok {
		return fault.Reason, fault.Error()
	}
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		var status int
		if answer, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
			status = answer.HTTPStatusCode()
		}
		return reasonOfAnswer(status, api.ErrorCode()), fmt.Sprintf("%.100s (%.500s)", api.ErrorCode(), api.ErrorMessage())
	}
	reason, cause := objectstore.ExplainNoAnswer(err, "AWS_CA_BUNDLE")
	if reason == lag.Unreachable && !errors.As(err, new(*smithyhttp.RequestSendError)) {
		reason = lag.Unavailable // it was not the network that failed
	}
	return reason, cause
}

func reasonOfAnswer(status int, code string) lag.Reason {
	if _, ok := retry.DefaultThrottleErrorCodes[code]; ok || status == http.StatusTooManyRequests {
		return lag.Throttled
	}
	switch code {
	case "InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken", "InvalidClientTokenId",
		"RequestTimeTooSkewed", "AuthorizationHeaderMalformed":
		return lag.Unauthenticated
	case "InvalidObjectState": // archived, though its status is 403
		return lag.Unavailable
	}
	switch status {
	case http.StatusUnauthorized:
		return lag.Unauthenticated
	case http.StatusForbidden:
		return lag.Denied
	case http.StatusNotFound:
		return lag.NotFound
	case http.StatusNotImplemented:
		return lag.Unsupported
	}
	return lag.Unavailable
}

// explainedCredentials tells a failure to get credentials from one of S3 itself.
type explainedCredentials struct {
	*aws.CredentialsCache
}

func (c explainedCredentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	credentials, err := c.CredentialsCache.Retrieve(ctx)
	if err == nil {
		return credentials, nil
	}
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		// The SDK's message quotes what the process printed, secrets included.
		return credentials, sparkcheckpoint.Faultf(lag.Unauthenticated, "the AWS profile's credential_process failed: run it to see why")
	}
	reason, cause := explain(err)
	if call, ok := errors.AsType[*smithy.OperationError](err); ok && call.ServiceID == sts.ServiceID {
		if reason == lag.Denied {
			cause += ": allow sts:" + call.OperationName + " on the role, and check its trust policy and the external id"
		}
		return credentials, sparkcheckpoint.Faultf(reason, "assume the role: %s", cause)
	}
	if reason != lag.Timeout {
		reason = lag.Unauthenticated
	}
	return credentials, sparkcheckpoint.Faultf(reason, "no AWS credentials (%s): give the exporter a role, or set AWS_PROFILE or AWS_ACCESS_KEY_ID", cause)
}
