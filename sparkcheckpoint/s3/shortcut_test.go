package s3

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"lag_exporter/sparkcheckpoint"
)

// isSigned checks a request's signature as S3 does.
func isSigned(t *testing.T, r *http.Request) bool {
	at, _ := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
	again := r.Clone(t.Context())
	err := v4.NewSigner().SignHTTP(t.Context(), aws.Credentials{AccessKeyID: "dummy", SecretAccessKey: "dummy-secret"},
		again, r.Header.Get("X-Amz-Content-Sha256"), "s3", "eu-west-1", at)
	return err == nil && again.Header.Get("Authorization") == r.Header.Get("Authorization")
}

func TestACopyOfTheModelAsksWhatTheSDKWould(t *testing.T) {
	asked := make(chan string, 10)
	s, _ := open(t, Settings{Region: "eu-west-1", RequesterPays: true}, "lake", func(w http.ResponseWriter, r *http.Request) {
		asked <- fmt.Sprint(r.Host, r.RequestURI, r.Header["X-Amz-Request-Payer"], isSigned(t, r), " ", r.Header.Get("Amz-Sdk-Request") != "")
		_, _ = fmt.Fprint(w, listing(listedFile(r.FormValue("prefix")+"1", 0)))
	})
	scan := func(dir string, limit int, known sparkcheckpoint.Digest) string {
		got, err := s.Scan(t.Context(), dir, "commit", limit, known)
		if err != nil || len(got.Files) != 1 || len(asked) != 1 {
			t.Fatalf("scanned %+v in %d requests: %v", got, len(asked), err)
		}
		return <-asked
	}
	bySDK := scan("a b+é/", 256, 0)
	scan("other/", 1000, 0)
	want, ok := strings.CutSuffix(bySDK, "true true")
	if got := scan("a b+é/", 256, 1); !ok || got != want+"true false" {
		t.Errorf("the SDK asked %s, and a copy %s", bySDK, got)
	}

	s.model.Load().madeAt = time.Now().Add(-modelLife)
	if got := scan("a b+é/", 256, 1); got != bySDK {
		t.Errorf("with an old model, it asked %s, want %s", got, bySDK)
	}
}
