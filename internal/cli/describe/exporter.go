package describe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"lag_exporter/internal/auth"
	"lag_exporter/internal/output/report"
	"lag_exporter/internal/setting"
)

// largestAnswer is several times the report on a million positions.
const largestAnswer = 512 << 20

// Exporter says how to reach the web port of a running exporter.
type Exporter struct {
	URL      string // without a scheme, http is meant
	Username string
	Password setting.Secret
	TLS      auth.TLS
	Timeout  time.Duration // of one request
}

// RunExporter is [Run] for the groups of a running exporter, which has watched them.
func RunExporter(ctx context.Context, e Exporter, o Options) (State, error) {
	request, err := e.request(ctx, o.Request)
	if err != nil {
		return Unknown, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if transport.TLSClientConfig, err = e.TLS.ClientConfig(request.URL.Hostname()); err != nil {
		return Unknown, fmt.Errorf("--exporter: %w", err)
	}
	defer transport.CloseIdleConnections()
	// A redirect could carry the password elsewhere.
	client := &http.Client{Transport: transport, Timeout: e.Timeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	o.remote = true
	return o.run(ctx, func(context.Context) (*report.Report, error) {
		r, err := fetch(client, request)
		if err != nil {
			return nil, fmt.Errorf("--exporter: %w", err)
		}
		return r, nil
	})
}

// request never repeats the address in an error, since it may hold a password.
func (e Exporter) request(ctx context.Context, q report.Request) (*http.Request, error) {
	text := strings.TrimSpace(e.URL)
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	address, err := url.Parse(text)
	switch {
	case strings.Contains(text, "@"):
		return nil, errors.New("--exporter: leave the user and password out of the address; give --exporter.username and --exporter.password-file")
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		return nil, errors.New("--exporter: give the address of the exporter's web page, such as http://localhost:11001")
	case e.Password.IsSet() != (e.Username != ""):
		return nil, errors.New("--exporter.username and --exporter.password-file: give both or neither")
	}
	address.Path = strings.TrimSuffix(strings.TrimRight(address.Path, "/"), report.Path) + report.Path
	address.RawQuery = q.Query().Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil || e.Username == "" {
		return request, err
	}
	password, err := e.Password.Read()
	if err != nil {
		return nil, fmt.Errorf("--exporter.password-file: %w", err)
	}
	request.SetBasicAuth(e.Username, password)
	return request, nil
}

var advice = map[int]string{
	http.StatusBadRequest:   "if the port has TLS, begin the address with https://",
	http.StatusUnauthorized: "check --exporter.username and --exporter.password-file",
	http.StatusNotFound:     "check the address, and that the exporter's web page is not turned off",
}

func fetch(client *http.Client, request *http.Request) (*report.Report, error) {
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if code := response.StatusCode; code != http.StatusOK {
		text := fmt.Sprintf("%s answers %d %s; %s", request.URL, code, http.StatusText(code), advice[code])
		return nil, errors.New(strings.TrimSuffix(text, "; "))
	}
	var r report.Report
	if err := json.NewDecoder(io.LimitReader(response.Body, largestAnswer)).Decode(&r); err != nil {
		return nil, fmt.Errorf("%s gives no report of lag_exporter: %w", request.URL, err)
	}
	if r.State != report.Complete && r.State != report.Incomplete || r.Groups == nil {
		return nil, fmt.Errorf("%s gives no report of lag_exporter", request.URL)
	}
	return &r, nil
}
