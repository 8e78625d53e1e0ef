package s3

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"lag_exporter/internal/testauth"
)

// open returns the store of a location, whose requests reach handler whatever their host name.
func open(t *testing.T, settings Settings, location string, handler http.HandlerFunc) (s *store, dir string) {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	testauth.IsolateAWS(t, server.URL)
	settings.Endpoint = "http://localhost"
	host, path, _ := strings.Cut(location, "/")
	address, err := settings.Resolve("s3://"+location, host, "/"+path)
	must(t, err)
	s = settings.Opener(func(string) {})(address.Volume).(*store)
	_, err = s.connect(t.Context())
	must(t, err)
	s.transport.Proxy = nil
	s.transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
	}
	return s, address.Dir
}

func TestRequestsNameTheBucketAsTheStoreWantsIt(t *testing.T) {
	const accessPoint = "arn:aws:s3:eu-west-1:123456789012:accesspoint"
	for _, test := range []struct {
		settings       Settings
		location, want string
	}{
		{Settings{}, "lake/top", "localhost/lake top/ us-east-1"},
		{Settings{VirtualHosts: true}, "lake/top", "lake.localhost/ top/ us-east-1"},
		{Settings{}, accessPoint + "/chk/top", "chk-123456789012.localhost/ top/ eu-west-1"},
		{Settings{}, accessPoint + ":chk", "chk-123456789012.localhost/  eu-west-1"},
	} {
		test.settings.Region = "us-east-1"
		got := make(chan string, 1)
		s, dir := open(t, test.settings, test.location, func(w http.ResponseWriter, r *http.Request) {
			got <- fmt.Sprint(r.Host, r.URL.Path, " ", r.URL.Query().Get("prefix"), " ", strings.Split(r.Header.Get("Authorization"), "/")[2])
			_, _ = fmt.Fprint(w, "<ListBucketResult></ListBucketResult>")
		})
		_, _, err := s.List(t.Context(), dir, 10)
		must(t, err)
		if request := <-got; request != test.want {
			t.Errorf("%s was asked for as %q, want %q", test.location, request, test.want)
		}
	}
}

func TestDirectoryBucketIsNotScannedAndNamesItsPermission(t *testing.T) {
	for _, bucket := range []string{"chk--usw2-az1--x-s3", "chk--usw2-az1--xa-s3"} {
		s, dir := open(t, Settings{Region: "us-west-2"}, bucket+"/top", func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusForbidden)
			_, _ = fmt.Fprint(w, "<Error><Code>AccessDenied</Code></Error>")
		})
		if _, err := s.Scan(t.Context(), dir, "", 10, 0); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("scanning %s gave %v", bucket, err)
		}
		if _, _, err := s.List(t.Context(), dir, 10); err == nil || !strings.Contains(err.Error(), "allow s3express:CreateSession") {
			t.Errorf("listing %s gave %v", bucket, err)
		}
	}
}
