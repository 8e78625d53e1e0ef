package sparkcheckpoint_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"lag_exporter/sparkcheckpoint"
)

func TestS3FaultIsNamedTheSameEachTimeAndHeals(t *testing.T) {
	for _, test := range []struct {
		match                 func(*http.Request) bool
		status                int
		code, reason, message string
	}{
		{always, 403, "AccessDenied", "denied", "allow s3:ListBucket"},
		{isGet, 403, "AccessDenied", "denied", "allow s3:GetObject"},
		{always, 403, "InvalidAccessKeyId", "unauthenticated", "InvalidAccessKeyId"},
		{always, 400, "ExpiredToken", "unauthenticated", "ExpiredToken"},
		{always, 404, "NoSuchBucket", "not_found", "check the bucket's name"},
		{always, 403, "SecondLevelDomainForbidden", "denied", "set s3.virtual_hosts"},
		{always, 403, "RequestTimeTooSkewed", "unauthenticated", "set this host's clock"},
		{always, 503, "SlowDown", "throttled", "SlowDown"},
		{isGet, 500, "InternalError", "unavailable", "InternalError"},
		{always, 200, "a web page", "unsupported", "check the S3 endpoint"},
	} {
		t.Run(test.message, func(t *testing.T) {
			t.Parallel()
			f := s3Fixture(t).put(committed("", 1, 1))
			s := f.source(t)
			expect(t, s, "q t/0=10")
			f.refuse(test.match, test.status, test.code)
			f.put(files{"offsets/2": v1(at("t", 20)), "commits/2": commit})
			first := expect(t, s, "q !"+test.reason)[0].Err
			expectMessage(t, first, test.message)
			f.put(files{"offsets/3": v1(at("t", 30)), "commits/3": commit})
			expectMessage(t, expect(t, s, "q !"+test.reason)[0].Err, first.Error())
			f.intercept.Store(nil)
			expect(t, s, "q t/0=30")
		})
	}
}

func TestLastingThrottlingStopsTheRetries(t *testing.T) {
	const n = 120
	f := s3Fixture(t)
	for i := range n {
		f.put(queriesIn(fmt.Sprint(i)))
	}
	s := f.source(t)
	s.Read(t.Context())
	f.refuse(always, http.StatusServiceUnavailable, "SlowDown")
	s.Read(t.Context())
	f.expectCost(t, s, n, 0)
	if got := render(s.Read(t.Context())); strings.Count(got, "!throttled") != n {
		t.Errorf("read %q, want all throttled", got)
	}
}

func TestBriefThrottlingIsRetried(t *testing.T) {
	f := s3Fixture(t).put(committed("", 1, 1))
	s := f.source(t)
	expect(t, s, "q t/0=10")
	var refused atomic.Bool
	f.on(func(w http.ResponseWriter, _ *http.Request) bool {
		if refused.Swap(true) {
			return false
		}
		s3Error(w, http.StatusServiceUnavailable, "SlowDown")
		return true
	})
	expect(t, s, "q t/0=10")
}

func TestBucketInAnotherRegionIsFollowedOnce(t *testing.T) {
	for status, code := range map[int]string{301: "PermanentRedirect", 400: "AuthorizationHeaderMalformed"} {
		f := s3Fixture(t).put(committed("", 1, 1))
		var redirects atomic.Int64
		f.on(func(w http.ResponseWriter, r *http.Request) bool {
			if strings.Contains(r.Header.Get("Authorization"), "/eu-north-1/s3/") {
				return false
			}
			redirects.Add(1)
			w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
			s3Error(w, status, code)
			return true
		})
		expect(t, f.source(t), "q t/0=10")
		f.location.S3.Region = "eu-north-1"
		if expect(t, f.source(t), "q t/0=10"); redirects.Load() != 1 {
			t.Errorf("%s came %d times, want once", code, redirects.Load())
		}
	}
}

func TestEndpointFromTheEnvironment(t *testing.T) {
	f := s3Fixture(t).put(committed("", 1, 1))
	t.Setenv("AWS_ENDPOINT_URL", f.location.S3.Endpoint)
	f.location.S3.Endpoint = ""
	expect(t, f.source(t), "q t/0=10")
}

func TestStoreThatIsDown(t *testing.T) {
	f := s3Fixture(t)
	f.on(func(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) })
	expectMessage(t, expect(t, f.source(t), "q !unreachable")[0].Err, "list s3://bucket/top/: ")
}

func TestRoleIsAssumedOnceUnderAConstantName(t *testing.T) {
	const role = "arn:aws:iam::000000000000:role/reader"
	var allowed atomic.Bool
	var assumed atomic.Int64
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !allowed.Load() || r.FormValue("RoleArn") != role || r.FormValue("ExternalId") != "ours" || r.FormValue("RoleSessionName") != "lag_exporter" {
			w.WriteHeader(http.StatusForbidden)
			_, _ = fmt.Fprint(w, "<ErrorResponse><Error><Code>AccessDenied</Code><Message>no</Message></Error></ErrorResponse>")
			return
		}
		assumed.Add(1)
		_, _ = fmt.Fprint(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>assumed</AccessKeyId>
			<SecretAccessKey>dummy</SecretAccessKey><SessionToken>dummy</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration>
			</Credentials></AssumeRoleResult></AssumeRoleResponse>`)
	}))
	defer sts.Close()
	t.Setenv("AWS_ENDPOINT_URL_STS", sts.URL)

	f := s3Fixture(t).put(committed("", 1, 1))
	f.location.S3.RoleARN, f.location.S3.ExternalID = role, "ours"
	f.refuse(func(r *http.Request) bool { return !strings.Contains(r.Header.Get("Authorization"), "=assumed/") }, http.StatusForbidden, "AccessDenied")
	expectMessage(t, expect(t, f.source(t), "q !denied")[0].Err, "allow sts:AssumeRole")
	allowed.Store(true)
	if expect(t, f.source(t), "q t/0=10"); assumed.Load() != 1 {
		t.Errorf("the role was assumed %d times", assumed.Load())
	}
}

func TestCompatibleStoreGetsPlainRequests(t *testing.T) {
	f := s3Fixture(t).put(committed("a b+/", 1, 1))
	f.refuse(func(r *http.Request) bool {
		return strings.Contains(r.Header.Get("Authorization"), "accept-encoding") || r.URL.Query().Has("x-id") || strings.Contains(r.URL.RawQuery, "+")
	}, http.StatusForbidden, "SignatureDoesNotMatch")
	s := f.source(t)
	expect(t, s, "q/a b+ t/0=10")
	expect(t, s, "q/a b+ t/0=10")
}

func TestRequesterPaysOnlyIfAsked(t *testing.T) {
	f := s3Fixture(t).put(committed("", 1, 1))
	f.refuse(func(r *http.Request) bool { return r.Header.Get("X-Amz-Request-Payer") != "requester" }, http.StatusForbidden, "AccessDenied")
	expectMessage(t, expect(t, f.source(t), "q !denied")[0].Err, "set s3.requester_pays")
	f.location.S3.RequesterPays = true
	expect(t, f.source(t), "q t/0=10")
}

func TestLocationHasItsOwnProfile(t *testing.T) {
	config := filepath.Join(t.TempDir(), "config")
	must(t, os.WriteFile(config, []byte("[profile partner]\naws_access_key_id = partner\naws_secret_access_key = dummy\n"), 0o600))
	t.Setenv("AWS_CONFIG_FILE", config)
	f := s3Fixture(t).put(committed("", 1, 1))
	f.refuse(func(r *http.Request) bool { return !strings.Contains(r.Header.Get("Authorization"), "=partner/") }, http.StatusForbidden, "AccessDenied")
	partner := f.location
	partner.Name, partner.S3.Profile = "partner", "partner"
	expect(t, f.sourceWith(t, sparkcheckpoint.Options{}, partner), "q !denied; partner t/0=10")
}

func TestMissingCredentialsAreAFaultOfTheLocation(t *testing.T) {
	for _, test := range []struct{ name, profile, config, want string }{
		{"none", "", "", "no AWS credentials"},
		{"unknown profile", "other", "", "load the AWS settings"},
		{"broken process", "", "[default]\ncredential_process = echo hunter", "credential_process failed"},
	} {
		t.Run(test.name, func(t *testing.T) {
			config := filepath.Join(t.TempDir(), "config")
			must(t, os.WriteFile(config, []byte(test.config), 0o600))
			t.Setenv("AWS_CONFIG_FILE", config)
			t.Setenv("AWS_PROFILE", test.profile)
			t.Setenv("AWS_ACCESS_KEY_ID", "")
			t.Setenv("AWS_SECRET_ACCESS_KEY", "")
			err := expect(t, s3Fixture(t).source(t), "q !unauthenticated")[0].Err
			if expectMessage(t, err, test.want); strings.Contains(err.Error(), "hunter") {
				t.Errorf("%q shows what the process printed", err)
			}
		})
	}
}
