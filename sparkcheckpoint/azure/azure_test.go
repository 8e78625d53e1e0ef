package azure

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
	"lag_exporter/sparkcheckpoint/internal/objectstore"
)

// The contract, keys and SAS tokens are tested on Azurite, in e2e/stores. No test
// here sends a request, since the default credentials ask a metadata address.

type stubChain struct{ err error }

func (c stubChain) GetToken(_ context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{Token: "for " + options.Scopes[0], ExpiresOn: time.Unix(7, 0)}, c.err
}

func (c stubChain) login(t *testing.T) (string, time.Time, error) {
	return entraLogin(func() (azcore.TokenCredential, error) { return c, nil })(t.Context())
}

func TestAnIdentitysTokenGoesToTheBlobEndpoint(t *testing.T) {
	token, expiry, err := stubChain{}.login(t)
	if err != nil || expiry.Unix() != 7 {
		t.Fatalf("the token expires at %v: %v", expiry, err)
	}
	address, err := Settings{}.Resolve("", "jobs@lake.dfs.example.test", "/")
	if err != nil {
		t.Fatal(err)
	}
	c := newContainer(address.Volume, "", entraID)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, c.ListURL(objectstore.Query{Prefix: "a b/", Size: 5}), nil)
	if err != nil {
		t.Fatal(err)
	}
	c.Authorize(request, token)
	const want = "https://lake.blob.example.test/jobs?comp=list&include=metadata&maxresults=5&prefix=a%20b%2F&restype=container Bearer for https://storage.azure.com/.default"
	if got := request.URL.String() + " " + request.Header.Get("Authorization"); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAFailedLoginReadsTheSameEachTime(t *testing.T) {
	for message, want := range map[string]string{
		"DefaultAzureCredential: failed to acquire a token.\nAttempted credentials:\n\tEnvironmentCredential: missing":        "(DefaultAzureCredential: failed to acquire a token)",
		"failed.\nRESPONSE 401\n" + `{"error_description": "AADSTS700016: Application 'a.b' was not found. Trace ID: 1\r\n"}`: "(AADSTS700016: Application 'a.b' was not found)",
	} {
		_, _, err := stubChain{errors.New(message)}.login(t)
		if lag.ReasonOf(err) != lag.Unauthenticated || !strings.Contains(err.Error(), want+": give the exporter a managed or workload identity") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestASASTokenIsTakenAsPeopleCopyIt(t *testing.T) {
	const want = "se=2030-01-01T00%3A00%3A00Z&sig=a%2Bb%2F%3D"
	for _, text := range []string{want, "?" + want, "https://lake.blob.example.test/jobs?" + want, "sig=a+b/=&se=2030-01-01T00:00:00Z"} {
		if got, err := parseSASToken(text); got != want || err != nil {
			t.Errorf("%s gave %s, %v", text, got, err)
		}
	}
	for _, text := range []string{"hunter", "sv=1&sp=hunter", "BlobEndpoint=x;SharedAccessSignature=sv=1&sig=hunter", "sig=%hunter"} {
		if _, err := parseSASToken(text); err == nil || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s gave the error %v", text, err)
		}
	}
}

func TestARefusalNamesTheFix(t *testing.T) {
	for _, test := range []struct {
		method method
		status int
		code   string
		reason lag.Reason
		want   string
	}{
		{entraID, 403, "AuthorizationPermissionMismatch", lag.Denied, "the role Storage Blob Data Reader"},
		{entraID, 403, "AuthorizationFailure", lag.Denied, "let the exporter's address through"},
		{entraID, 401, "InvalidAuthenticationInfo", lag.Unauthenticated, "in the tenant of the account lake"},
		{sharedKey, 403, "AuthenticationFailed", lag.Unauthenticated, "the key is one of the account lake"},
		{sharedKey, 403, "KeyBasedAuthenticationNotPermitted", lag.Unauthenticated, "give the exporter an identity"},
		{sasToken, 403, "AuthenticationFailed", lag.Unauthenticated, "has not expired"},
		{sasToken, 503, "ServerBusy", lag.Throttled, "ServerBusy"},
	} {
		answer := &http.Response{StatusCode: test.status, Header: http.Header{"X-Ms-Error-Code": {test.code}}}
		reason, got := newContainer("jobs@lake.blob.example.test", "", test.method).Explain(sparkcheckpoint.OpList, answer, nil)
		if reason != test.reason || !strings.Contains(got, test.want) {
			t.Errorf("got %s: %s; want %+v", reason, got, test)
		}
	}
}
