package awsconfig

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"lag_exporter/internal/testauth"
)

func TestRoleIsAssumedAsConfiguredAndRenewedEarly(t *testing.T) {
	const role = "arn:aws:iam::123456789012:role/lag"
	for _, test := range []struct {
		name     string
		settings Settings
		lifetime time.Duration
		want     string // session name, external id and signing key of each call to STS
	}{
		{"defaults", Settings{}, time.Hour, "lag_exporter,,dummy;"},
		{"all settings", Settings{Profile: "other", SessionName: "s", ExternalID: "x"}, time.Hour, "s,x,profiled;"},
		{"about to expire", Settings{}, ExpiryWindow - time.Minute, "lag_exporter,,dummy;lag_exporter,,dummy;"},
	} {
		t.Run(test.name, func(t *testing.T) {
			var got strings.Builder
			sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				key, _, _ := strings.Cut(strings.TrimPrefix(r.Header.Get("Authorization"), "AWS4-HMAC-SHA256 Credential="), "/")
				fmt.Fprintf(&got, "%s,%s,%s;", r.FormValue("RoleSessionName"), r.FormValue("ExternalId"), key)
				fmt.Fprintf(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>assumed</AccessKeyId>
					<SecretAccessKey>dummy</SecretAccessKey><SessionToken>dummy</SessionToken><Expiration>%s</Expiration>
					</Credentials></AssumeRoleResult></AssumeRoleResponse>`, time.Now().Add(test.lifetime).UTC().Format(time.RFC3339))
			}))
			defer sts.Close()
			testauth.IsolateAWS(t, sts.URL)
			t.Setenv("AWS_CONFIG_FILE", testauth.File(t, "[profile other]\naws_access_key_id = profiled\naws_secret_access_key = dummy\n"))

			test.settings.Region, test.settings.RoleARN = "eu-north-1", role
			cfg, err := Load(t.Context(), test.settings)
			if err != nil || got.Len() > 0 {
				t.Fatalf("loading called STS with %q, %v", got.String(), err)
			}
			for range 2 {
				if credentials, err := cfg.Credentials.Retrieve(t.Context()); err != nil || credentials.AccessKeyID != "assumed" {
					t.Fatalf("got the key %q, %v", credentials.AccessKeyID, err)
				}
			}
			if sts.Close(); got.String() != test.want {
				t.Errorf("STS got %q, want %q", got.String(), test.want)
			}
		})
	}
}
