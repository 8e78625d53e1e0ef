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
	"regexp"
	"strings"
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

// element returns the path of the first element that matches.
func (b *browser) element(selector string) string {
	b.t.Helper()
	var element map[string]string
	b.post("/element", object{"using": "css selector", "value": selector}, &element)
	return "/element/" + element["element-6066-11e4-a52e-4f735466cecf"] // the key that WebDriver prescribes
}

func (b *browser) typeInto(selector, text string) {
	b.t.Helper()
	b.post(b.element(selector)+"/value", object{"text": text}, nil)
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.center(selector)
	b.post(b.element(selector)+"/click", object{}, nil)
}

// center scrolls an element to the middle of the window, and returns where it then is.
func (b *browser) center(selector string) (box struct{ X, Y, Width, Height float64 }) {
	b.t.Helper()
	script := `const e = document.querySelector(arguments[0]); e.scrollIntoView({block: "center"}); return e.getBoundingClientRect().toJSON()`
	b.post("/execute/sync", object{"script": script, "args": []string{selector}}, &box)
	return box
}

// point moves the mouse, or taps a finger, at a fraction of an element's width.
func (b *browser) point(pointerType, selector string, fraction float64) {
	b.t.Helper()
	box := b.center(selector)
	actions := []object{{"type": "pointerMove", "x": int(box.X + fraction*box.Width), "y": int(box.Y + box.Height/2)}}
	if pointerType == "touch" {
		actions = append(actions, object{"type": "pointerDown", "button": 0}, object{"type": "pointerUp", "button": 0})
	}
	b.post("/actions", object{"actions": []object{{
		"type": "pointer", "id": pointerType, "parameters": object{"pointerType": pointerType}, "actions": actions,
	}}}, nil)
}

// text returns what the elements that match show, with single spaces, and a bar between two elements.
func (b *browser) text(selector string) string {
	b.t.Helper()
	shown := eval[[]string](b, fmt.Sprintf("[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.innerText ?? e.textContent)", selector))
	return strings.Join(strings.Fields(strings.Join(shown, " | ")), " ")
}

func (b *browser) mismatch(selector, pattern string) error {
	b.t.Helper()
	if got := b.text(selector); !regexp.MustCompile(pattern).MatchString(got) {
		return fmt.Errorf("%s shows %q, which does not match %s", selector, got, pattern)
	}
	return nil
}

// expect checks the text of the elements that match.
func (b *browser) expect(selector, pattern string) {
	b.t.Helper()
	if err := b.mismatch(selector, pattern); err != nil {
		b.t.Error(err)
	}
}

// await waits until that text matches.
func (b *browser) await(selector, pattern string) {
	b.t.Helper()
	rig.Eventually(b.t, func() error { return b.mismatch(selector, pattern) })
}

// refreshUntil is await, but quicker: it has the page refresh as it does when its tab is shown again.
func (b *browser) refreshUntil(selector, pattern string) {
	b.t.Helper()
	rig.Eventually(b.t, func() error {
		eval[bool](b, `document.dispatchEvent(new Event("visibilitychange"))`)
		return b.mismatch(selector, pattern)
	})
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
