package auth

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lag_exporter/internal/awsconfig"
	"lag_exporter/internal/testauth"
	"lag_exporter/internal/testcluster"
	"lag_exporter/kafka"
	"lag_exporter/lag"
)

const (
	region     = "eu-north-1"
	roleARN    = "arn:aws:iam::123456789012:role/lag"
	clusterARN = "arn:aws:kafka:" + region + ":123456789012:cluster/shop/uuid"
)

// acceptTokens makes the brokers speak OAUTHBEARER, with sessions so short that
// nearly every collection authenticates again.
func acceptTokens(f *testcluster.Fixture, verify func(token string) error) {
	f.Fake.ControlKey(kmsg.SASLHandshake.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		f.Fake.KeepControl()
		return req.ResponseKind(), nil, true
	})
	f.Fake.ControlKey(kmsg.SASLAuthenticate.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		f.Fake.KeepControl()
		resp := req.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		_, token, _ := strings.Cut(string(req.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes), "auth=Bearer ")
		if err := verify(strings.TrimRight(token, "\x01")); err != nil {
			resp.ErrorCode, resp.ErrorMessage = kerr.SaslAuthenticationFailed.Code, new(err.Error())
		}
		resp.SessionLifetimeMillis = 1200
		return resp, nil, true
	})
}

// standIn is MSK and STS on loopback. Its brokers check signatures without the AWS SDK.
type standIn struct {
	*testcluster.Fixture
	tls TLS

	mu        sync.Mutex
	lifetime  time.Duration
	expiries  map[string]time.Time // by access key
	sessions  map[string]bool      // the names and external ids that STS was given
	used      map[string]bool      // the access keys that brokers accepted
	refusals  []error
	forbidden bool // the MSK API denies
}

func newStandIn(t *testing.T, lifetime time.Duration) *standIn {
	ca := testauth.NewCA(t)
	s := &standIn{
		Fixture: testcluster.New(t, testcluster.Config{Brokers: 2, TLS: ca.Server(nil)}), tls: TLS{CA: ca.CertPEM}, lifetime: lifetime,
		expiries: map[string]time.Time{"dummy": time.Now().Add(time.Hour)}, sessions: map[string]bool{}, used: map[string]bool{},
	}
	acceptTokens(s.Fixture, func(token string) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		err := s.verify(token)
		if err != nil {
			s.refusals = append(s.refusals, err)
		}
		return err
	})
	api := httptest.NewServer(s)
	t.Cleanup(api.Close)
	testauth.IsolateAWS(t, api.URL)
	return s
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch action := r.FormValue("Action"); {
	case action != "":
		key := fmt.Sprint("key", len(s.expiries))
		s.expiries[key], s.sessions[r.FormValue("RoleSessionName")+r.FormValue("ExternalId")] = time.Now().Add(s.lifetime), true
		_, _ = fmt.Fprintf(w, `<%sResponse><%[1]sResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>%[2]s-secret</SecretAccessKey>
<SessionToken>%[2]s-token</SessionToken><Expiration>%s</Expiration></Credentials></%[1]sResult></%[1]sResponse>`, action, key, s.expiries[key].UTC().Format(time.RFC3339Nano))
	case s.forbidden || r.URL.Path != "/v1/clusters/"+clusterARN+"/bootstrap-brokers" || !strings.Contains(r.Header.Get("Authorization"), "/"+region+"/kafka/"):
		w.Header().Set("X-Amzn-Errortype", "ForbiddenException")
		http.Error(w, "{}", http.StatusForbidden)
	default:
		_, _ = fmt.Fprintf(w, `{"bootstrapBrokerStringSaslIam":%q,"bootstrapBrokerStringTls":"127.0.0.1:1"}`, strings.Join(s.Addrs(), ","))
	}
}

// verify checks a presigned URL by Signature Version 4.
func (s *standIn) verify(token string) error {
	u := must(url.Parse(string(must(base64.RawURLEncoding.DecodeString(token)))))
	query := u.Query()
	signature, date := query.Get("X-Amz-Signature"), query.Get("X-Amz-Date")
	key, _, _ := strings.Cut(query.Get("X-Amz-Credential"), "/")
	query.Del("X-Amz-Signature")
	query.Del("User-Agent")
	request := fmt.Sprintf("GET\n/\n%s\nhost:kafka.%s.amazonaws.com\n\nhost\n%x", query.Encode(), region, sha256.Sum256(nil))
	scope := []string{date[:8], region, "kafka-cluster", "aws4_request"}
	want := []byte("AWS4" + key + "-secret")
	for _, text := range append(scope, fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", date, strings.Join(scope, "/"), sha256.Sum256([]byte(request)))) {
		mac := hmac.New(sha256.New, want)
		mac.Write([]byte(text))
		want = mac.Sum(nil)
	}
	switch {
	case signature != fmt.Sprintf("%x", want) || query.Get("Action") != "kafka-cluster:Connect":
		return errors.New("wrong signature")
	case key != "dummy" && query.Get("X-Amz-Security-Token") != key+"-token":
		return errors.New("wrong session token")
	case time.Now().After(s.expiries[key]):
		return errors.New("expired credentials")
	}
	s.used[key] = true
	return nil
}

func (s *standIn) access(settings AWS) *Access {
	return must(New(Settings{TLS: s.tls, SASL: SASL{Mechanism: MSKIAM, AWS: settings}}, s.Addrs(), quiet))
}

// collectUntil collects on the same connections until done, which has the lock.
func (s *standIn) collectUntil(t *testing.T, access *Access, done func() bool) {
	c := kafka.New(kafka.Config{Servers: s.Addrs(), Options: access.Options})
	defer c.Close()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		err := collect(t, c)
		s.mu.Lock()
		err, finished := errors.Join(append(s.refusals, err)...), done()
		s.mu.Unlock()
		if err != nil {
			t.Fatal(err)
		}
		if finished {
			return
		}
	}
	t.Fatal("the credentials were not replaced")
}

func TestIAMRunsThroughSeveralExpiriesAsOnePrincipal(t *testing.T) {
	s := newStandIn(t, 3*time.Second)
	s.collectUntil(t, s.access(AWS{Region: region, RoleARN: roleARN, ExternalID: "/external"}), func() bool {
		expired := 0
		for key := range s.used {
			if time.Now().After(s.expiries[key]) {
				expired++
			}
		}
		return expired >= 4
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.sessions) != 1 || !s.sessions["lag_exporter/external"] {
		t.Errorf("sessions: %v", s.sessions)
	}
}

func TestAPodsCredentialsAreReplacedMinutesEarlyUnderOneName(t *testing.T) {
	s := newStandIn(t, awsconfig.ExpiryWindow+300*time.Millisecond)
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": "", "AWS_REGION": region, "AWS_ROLE_ARN": roleARN, "AWS_WEB_IDENTITY_TOKEN_FILE": testauth.File(t, "dummy"),
	} {
		t.Setenv(name, value)
	}
	s.collectUntil(t, s.access(AWS{}), func() bool { return len(s.used) >= 3 })
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.sessions) != 1 {
		t.Errorf("sessions: %v", s.sessions)
	}
}

func TestAllBrokersShareOneAssumedRole(t *testing.T) {
	s := newStandIn(t, time.Hour)
	access := s.access(AWS{Region: region, RoleARN: roleARN})
	for range 3 {
		wantAccess(t, "connect", reach(t, access, s.Addrs()))
	}
	wantRefusal(t, "signed for another region", reach(t, s.access(AWS{Region: "us-east-1"}), s.Addrs()))
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.used) != 1 {
		t.Errorf("keys: %v", s.used)
	}
}

func TestTheRegionComesFromTheSettingThenTheARNThenTheBrokersNames(t *testing.T) {
	testauth.IsolateAWS(t, "http://127.0.0.1:1")
	t.Setenv("AWS_REGION", "sa-east-1")
	// These names are only read, never dialled.
	for _, test := range []struct{ given, arn, server, want string }{
		{"US-West-2", clusterARN, "", "us-west-2"},
		{"", clusterARN, "", region},
		{"", "", "b-1.shop.abc123.c2.kafka.us-gov-west-1.amazonaws.com:9098", "us-gov-west-1"},
		{"", "", "boot-abc.c1.kafka-serverless.cn-north-1.amazonaws.com.cn:9098", "cn-north-1"},
		{"", "", "127.0.0.1:9098", "sa-east-1"},
	} {
		if got := must(newAccount(&Settings{MSKClusterARN: test.arn, SASL: SASL{AWS: AWS{Region: test.given}}}, []string{test.server})).Region; got != test.want {
			t.Errorf("%+v: %s", test, got)
		}
	}
}

func TestAClustersARNFindsTheBrokersOfTheRightListener(t *testing.T) {
	s := newStandIn(t, time.Hour)
	iam := must(New(Settings{MSKClusterARN: clusterARN, TLS: s.tls, SASL: SASL{Mechanism: MSKIAM}}, nil, quiet))
	wantAccess(t, "IAM", reach(t, iam, nil))
	if err := reach(t, must(New(Settings{MSKClusterARN: clusterARN}, nil, quiet)), nil); err == nil || !strings.Contains(err.Error(), "no plaintext listener") {
		t.Errorf("plaintext: %v", err)
	}
	s.mu.Lock()
	s.forbidden = true
	s.mu.Unlock()
	if err := reach(t, iam, nil); lag.ReasonOf(err) != lag.Denied || !strings.Contains(err.Error(), "kafka:GetBootstrapBrokers") {
		t.Errorf("denied: %v", err)
	}
}
