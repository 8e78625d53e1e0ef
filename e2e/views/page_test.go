//go:build e2e

package views

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"lag_exporter/e2e/rig"
	"lag_exporter/internal/testcluster"
)

// hostile maps group ids to how the page must show them.
var hostile = map[string]string{
	"<script>alert(1)</script>":          "<script>alert(1)</script>",
	`"><img src=x onerror=alert(1)>`:     `"><img src=x onerror=alert(1)>`,
	"</title></style><h1>{{.}}&amp;":     "</title></style><h1>{{.}}&amp;",
	"javascript:alert(1)":                "javascript:alert(1)",
	"../metrics?id=x&cluster=y#z %2F+注文": "../metrics?id=x&cluster=y#z %2F+注文",
	"a\x00\r\n\x1b\u202eb":               `a\x00\r\n\x1b\u202eb`,
	"\xff":                               `"\xff"`,
	"":                                   `""`,
	strings.Repeat("long", 500):          strings.Repeat("long", 500),
}

func TestPageInChromium(t *testing.T) {
	// The demo is left alone meanwhile.
	demo, demoBegan := rig.StartExporter(t, "demo"), time.Now()
	f := testcluster.New(t, testcluster.Config{})
	f.CreateTopic("orders", 1)
	f.ProduceAt("orders", 0, testcluster.Times(100, time.Now().Add(-2*time.Hour), time.Second)...)
	for id := range hostile {
		f.Commit(id, "orders", testcluster.Offsets{0: 40})
	}
	f.Join(testcluster.MemberConfig{Group: "javascript:alert(1)", Topics: []string{"orders"}, ClientID: "<img src=x onerror=alert(1)>"})
	exporter := rig.StartExporter(t, "--kafka.server="+f.Addrs()[0], "--kafka.cluster-name=<i>&", "--collect.interval=1s")
	home := "http://" + exporter.Addr + "/"
	b := startBrowser(t)

	checkHostileIDsOnAPhone(t, b, home)
	checkDarkMode(t, b)
	checkSearchWithoutScripts(t, b, home)

	b.open(home)
	if got := b.complaints(); len(got) > 0 {
		t.Errorf("the console: %v", got)
	}
	f.Commit("newcomer", "orders", testcluster.Offsets{0: 0})
	rig.Eventually(t, func() error {
		if !slices.Contains(b.all(".name a", "textContent"), "newcomer") {
			return errors.New("the open page has not refreshed")
		}
		return nil
	})
	checkDemo(t, b, demo, demoBegan)
}

func checkHostileIDsOnAPhone(t *testing.T, b *browser, home string) {
	b.emulate("setDeviceMetricsOverride", object{"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": true})
	intact := func(page string) {
		const faults = `[document.querySelectorAll("img, script, style").length - 2, document.documentElement.scrollWidth - 360,
			performance.getEntriesByType("resource").filter(r => !r.name.startsWith(location.origin)).length]`
		if got := eval[[3]int](b, faults); got != [3]int{} {
			t.Errorf("%.40s: further elements, pixels of overflow, outside requests: %v", page, got)
		}
	}
	b.open(home)
	intact("the overview")
	names, links := b.all(".name a", "textContent"), b.all(".name a", "href")
	if !slices.Equal(slices.Sorted(slices.Values(names)), slices.Sorted(maps.Values(hostile))) {
		t.Fatalf("the overview lists %q", names)
	}
	for i, link := range links {
		b.open(link)
		intact(names[i])
		if got := b.all("h1, .figures div:first-child dd", "textContent"); !slices.Equal(got, []string{names[i], "60"}) {
			t.Errorf("the link of %.40s leads to %q", names[i], got)
		}
	}
}

func checkDarkMode(t *testing.T, b *browser) {
	for scheme, wantDark := range map[string]bool{"light": false, "dark": true} {
		b.emulate("setEmulatedMedia", object{"features": []object{{"name": "prefers-color-scheme", "value": scheme}}})
		red := eval[[2]int](b, `["backgroundColor", "color"].map(c => +getComputedStyle(document.body)[c].match(/\d+/)[0])`)
		if background, text := red[0], red[1]; background < text != wantDark || max(background-text, text-background) < 150 {
			t.Errorf("%s: the red of background and text is %v", scheme, red)
		}
	}
}

func checkSearchWithoutScripts(t *testing.T, b *browser, home string) {
	b.emulate("setScriptExecutionDisabled", object{"value": true})
	defer b.emulate("setScriptExecutionDisabled", object{"value": false})
	b.open(home)
	b.typeInto("input[name=q]", "\"><IMG\n")
	rig.Eventually(t, func() error {
		if got := b.all(".name a", "textContent"); !slices.Equal(got, []string{`"><img src=x onerror=alert(1)>`}) {
			return fmt.Errorf("the search found %q", got)
		}
		return nil
	})
}

func checkDemo(t *testing.T, b *browser, demo *rig.Exporter, began time.Time) {
	b.open("http://" + demo.Addr)
	if len(b.all(".trend polyline", "tagName")) == 0 {
		t.Errorf("the demo has no history at the first look, after %s", time.Since(began))
	}
	want := map[string]string{
		"fraud-scoring": "Too few consumers", "email-sender": "No live consumers", "inventory-sync": "A member is stuck",
		"session-tracker": "One partition is hot", "audit-archiver": "No live consumers; Data is about to expire",
		"spark/revenue-rollup": "The query is not running", "order-service": "", "search-indexer": "", "spark/clickstream-to-lake": "",
	}
	demo.Until(t, func() error {
		b.open("http://" + demo.Addr)
		got := eval[map[string]string](b, `Object.fromEntries([...document.querySelectorAll("tbody tr")].map(
			row => [row.querySelector("a").textContent, row.querySelector(".cause").textContent]))`)
		if !maps.Equal(got, want) {
			return fmt.Errorf("the demo shows %q", got)
		}
		return nil
	})
	t.Logf("the demo showed every cause after %s", time.Since(began).Round(time.Second))
}
