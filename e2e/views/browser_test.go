//go:build e2e

// Package views tests the web page in Chromium, and describe on real Kafka.
package views

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"testing"

	"lag_exporter/e2e/rig"
)

// object is a JSON object of the WebDriver protocol.
type object = map[string]any

// browser is headless Chromium, driven through ChromeDriver.
type browser struct {
	t   *testing.T
	url string // of its session
}

// program finds chromium or chromedriver, and as root installs them.
func program(t *testing.T, name string) string {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil && os.Geteuid() == 0 {
		install := exec.CommandContext(t.Context(), "apt-get", "install", "-qq", "-y", "--no-install-recommends", "chromium", "chromium-driver")
		install.Env = append(os.Environ(), "DEBIAN_FRONTEND=noninteractive")
		if output, err := install.CombinedOutput(); err != nil {
			t.Fatalf("install Chromium: %v\n%s", err, output)
		}
	}
	path, err := exec.LookPath(name)
	if err != nil {
		t.Fatalf("%s is not on PATH: install Debian's chromium and chromium-driver", name)
	}
	return path
}

func startBrowser(t *testing.T) *browser {
	t.Helper()
	addr := rig.FreeAddr(t)
	_, port, _ := net.SplitHostPort(addr)
	driver := rig.Command{Path: program(t, "chromedriver"), Args: []string{"--port=" + port}}.Start(t)
	driver.Until(t, func() error {
		_, err := rig.Get(t, "http://"+addr+"/status")
		return err
	})
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--remote-debugging-pipe", // so that it ends with the driver
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	b := &browser{t, "http://" + addr + "/session"}
	var session struct{ SessionID string }
	b.post("", object{"capabilities": object{"alwaysMatch": object{
		"goog:chromeOptions": object{"binary": program(t, "chromium"), "args": args},
		"goog:loggingPrefs":  object{"browser": "WARNING"},
	}}}, &session)
	b.url += "/" + session.SessionID
	t.Cleanup(func() { _ = b.call(http.MethodDelete, "", object{}, nil) })
	return b
}

func (b *browser) call(method, path string, parameters object, value any) error {
	body, err := json.Marshal(parameters)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(b.t.Context()), rig.Patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, b.url+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil || response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s: %s", path, response.Status, body)
	}
	return json.Unmarshal(body, &struct{ Value any }{value})
}

// post sends a command. It also fails if a script has opened an alert.
func (b *browser) post(path string, parameters object, value any) {
	b.t.Helper()
	rig.Check(b.t, b.call(http.MethodPost, path, parameters, value))
}

func (b *browser) open(url string) {
	b.t.Helper()
	b.post("/url", object{"url": url}, nil)
}

func (b *browser) emulate(command string, parameters object) {
	b.t.Helper()
	b.post("/goog/cdp/execute", object{"cmd": "Emulation." + command, "params": parameters}, nil)
}

func (b *browser) typeInto(selector, text string) {
	b.t.Helper()
	var element map[string]string
	b.post("/element", object{"using": "css selector", "value": selector}, &element)
	for _, id := range element {
		b.post("/element/"+id+"/value", object{"text": text}, nil)
	}
}

func eval[T any](b *browser, expression string) (value T) {
	b.t.Helper()
	b.post("/execute/sync", object{"script": "return " + expression, "args": []string{}}, &value)
	return value
}

// all returns a property of each element that matches.
func (b *browser) all(selector, property string) []string {
	b.t.Helper()
	return eval[[]string](b, fmt.Sprintf("[...document.querySelectorAll(%q)].map(e => e.%s)", selector, property))
}

// complaints returns the console's new warnings and errors, refusals by the page's policy among them.
func (b *browser) complaints() (entries []struct{ Message string }) {
	b.t.Helper()
	b.post("/se/log", object{"type": "browser"}, &entries)
	return entries
}
