package testauth

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
)

// StatusOf returns the status of a GET by a client that trusts ca, or 0 without an answer.
func StatusOf(ca *Identity, url string) int {
	roots := x509.NewCertPool()
	roots.AddCert(ca.Cert)
	resp, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots}}}).Get(url)
	if err != nil {
		return 0
	}
	defer resp.Body.Close()
	return resp.StatusCode
}
