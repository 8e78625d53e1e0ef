package server

import (
	"context"
	"log/slog"
	"net/http"
	"testing"

	"lag_exporter/internal/config"
	"lag_exporter/internal/testauth"
)

func TestEachListenerHasItsOwnCertificateWhichMayRotate(t *testing.T) {
	first, second := testauth.NewCA(t), testauth.NewCA(t)
	listener := func(id *testauth.Identity) config.Listener {
		return config.Listener{Address: "127.0.0.1:0", CertFile: testauth.File(t, id.CertPEM), KeyFile: testauth.File(t, id.KeyPEM)}
	}
	web := config.Web{Listeners: []config.Listener{listener(first.Issue("a")), listener(second.Issue("b")), {Address: "127.0.0.1:0"}}}
	p, err := Listen(web, "")
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- p.serve(ctx, http.NotFoundHandler(), slog.New(slog.DiscardHandler)) }()
	answers := func(ca *testauth.Identity, scheme string, i int) bool {
		return testauth.StatusOf(ca, scheme+"://"+p.listeners[i].Addr().String()) == http.StatusNotFound
	}
	if !answers(first, "https", 0) || answers(second, "https", 0) || !answers(second, "https", 1) || !answers(first, "http", 2) {
		t.Error("a listener does not answer as configured")
	}
	rotated := second.Issue("a")
	testauth.Rewrite(t, web.Listeners[0].CertFile, rotated.CertPEM)
	testauth.Rewrite(t, web.Listeners[0].KeyFile, rotated.KeyPEM)
	if !answers(second, "https", 0) {
		t.Error("the rotated certificate is not used")
	}
	stop()
	if err := <-served; err != nil {
		t.Error(err)
	}
}
