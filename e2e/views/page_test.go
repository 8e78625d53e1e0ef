//go:build e2e

package views

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path/filepath"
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
	strings.Repeat("long", 50):           strings.Repeat("long", 50),
}

// screen is a size of window, and what its user points with.
type screen struct {
	name, pointer string
	width         int
}

var screens = []screen{{"desktop", "mouse", 1280}, {"phone", "touch", 360}}

func TestPageInChromium(t *testing.T) {
	t.Parallel()
	// The demo runs meanwhile.
	demo := rig.StartExporter(t, "demo", "--state.dir="+t.TempDir())
	session := startBrowser(t).url
	on := func(t *testing.T, s screen) *browser {
		b := &browser{t, session}
		b.emulate("setDeviceMetricsOverride", object{"width": s.width, "height": 740, "deviceScaleFactor": 1, "mobile": s.pointer == "touch"})
		b.emulate("setTouchEmulationEnabled", object{"enabled": s.pointer == "touch"})
		return b
	}
	on(t, screens[0]).emulate("setTimezoneOverride", object{"timezoneId": zone.String()})

	for _, s := range screens {
		site := startSite(t)
		// In this order: the last ones break the cluster.
		for _, step := range []struct {
			name  string
			check func(*browser)
		}{
			{"hostile ids stay text", site.checkHostileIDs},
			{"long names and numbers fit", site.checkEverythingIsOnScreen},
			{"filters survive", site.checkFiltersSurvive},
			{"the visitor's place is kept", site.checkPlaceIsKept},
			{"a second topic keeps the charts", site.checkSecondTopic},
			{"a query has clock times and plain words", site.checkQuery},
			{"old data is said to be old", site.checkDataAge},
			{"an outage shows", site.checkOutage},
		} {
			t.Run(s.name+"/"+step.name, func(t *testing.T) { step.check(on(t, s)) })
		}
		site.exporter.Stop(t)
	}
	t.Run("the demo shows each verdict", func(t *testing.T) { checkDemo(on(t, screens[0]), demo) })
	for _, s := range screens {
		t.Run(s.name+"/figures share a line", func(t *testing.T) { checkFiguresShareALine(on(t, s), demo) })
		t.Run(s.name+"/charts tell when lag began", func(t *testing.T) { checkCharts(on(t, s), demo, s.pointer) })
	}
	t.Run("dark mode", func(t *testing.T) { checkDarkMode(t, on(t, screens[0])) })
}

func (s *site) checkHostileIDs(b *browser) {
	intact := func(page string) {
		const faults = `[document.querySelectorAll("img, script, style").length - 2, document.documentElement.scrollWidth - document.documentElement.clientWidth,
			performance.getEntriesByType("resource").filter(r => !r.name.startsWith(location.origin)).length]`
		if got := eval[[3]int](b, faults); got != [3]int{} {
			b.t.Errorf("%.40s: further elements, pixels of overflow, outside requests: %v", page, got)
		}
	}
	b.complaints() // those of earlier pages
	b.open(s.home + "?q=backlog")
	intact("the overview")
	names, links := b.all(".name a", "textContent"), b.all(".name a", "href")
	if !slices.Equal(slices.Sorted(slices.Values(names)), slices.Sorted(maps.Values(hostile))) {
		b.t.Fatalf("the overview lists %q", names)
	}
	for i, link := range links {
		b.open(link)
		intact(names[i])
		if got := b.all("h1, #partitions .lag", "textContent"); !slices.Equal(got, []string{names[i], "60"}) {
			b.t.Errorf("the link of %.40s leads to %q", names[i], got)
		}
	}
	if got := b.complaints(); len(got) > 0 {
		b.t.Errorf("the console: %v", got)
	}

	b.emulate("setScriptExecutionDisabled", object{"value": true})
	defer b.emulate("setScriptExecutionDisabled", object{"value": false})
	b.open(s.home)
	b.expect("#age", `^As of \d\d:\d\d:\d\d UTC$`)
	b.typeInto("input[name=q]", "\"><IMG\n")
	b.await(".name a", `^"><img src=x onerror=alert\(1\)>$`)
}

func (s *site) checkEverythingIsOnScreen(b *browser) {
	// Each line of text lies within the window, and within an element that would cut it off.
	const cutOff = `[...document.querySelectorAll("h1, td")].filter(e => e.checkVisibility()).filter(e => {
		const text = document.createRange(), box = e.getBoundingClientRect();
		text.selectNodeContents(e);
		return [...text.getClientRects()].some(r => r.left < 0 || r.right > document.documentElement.clientWidth || r.bottom > box.bottom + 2);
	}).map(e => e.textContent)`
	for _, page := range []struct{ link, selector, want string }{
		{"?q=warehouse", ".name a", `-eu \| .*-us$`},
		{"group?id=" + longName + "-eu", "#partitions :is(.lag, .owner)", `^0 \| ` + longName + ` 10.0.0.7$`},
	} {
		b.open(s.home + page.link)
		b.expect(page.selector, page.want)
		if got := eval[[]string](b, cutOff); len(got) > 0 {
			b.t.Errorf("%s cuts off %q", page.link, got)
		}
	}
}

func (s *site) checkFiltersSurvive(b *browser) {
	shows := func(box, names string) {
		b.t.Helper()
		b.await(".name a", names)
		b.expect("[aria-current]", `^No action \d+ \| OK \d+ \| storage \d+$`)
		if got := b.all("input[name=q]", "value"); got[0] != box {
			b.t.Errorf("the box holds %q beside the results for %q", got, box)
		}
	}
	search := func(words string) {
		b.post(b.element("input[name=q]")+"/clear", object{}, nil)
		b.typeInto("input[name=q]", words+"\n")
	}
	b.open(s.home)
	b.click(".tabs .none")
	b.click(".tabs .ok")
	b.click(`.tabs [data-key="storage"]`)
	shows("", `^\S+-eu \| \S+-us$`)
	search("-eu")
	shows("-eu", `^\S+-eu$`)
	b.click(".name a")
	b.click(".title a")
	shows("-eu", `^\S+-eu$`)
	search("-us")
	shows("-us", `^\S+-us$`)
	b.post("/back", object{}, nil)
	shows("-eu", `^\S+-eu$`)
}

func (s *site) checkPlaceIsKept(b *browser) {
	const row = `a[href*="id=idle-20"]`
	top := func(selector string) float64 {
		return eval[float64](b, fmt.Sprintf("document.querySelector(%q).getBoundingClientRect().top", selector))
	}
	b.open(s.home)
	before := b.center(row).Y
	for i := range 5 {
		s.Commit(fmt.Sprint("newcomer-", i), "orders", testcluster.Offsets{0: 0})
	}
	b.refreshUntil(".name a", `newcomer-4.*idle-20`)
	if after := top(row); math.Abs(after-before) > 2 {
		b.t.Errorf("the row moved from %v to %v", before, after)
	}

	b.open(s.home + "group?id=wide")
	rows := b.all("#partitions tbody tr", "dataset.key")
	b.click("[rel=next]")
	b.await(".pager span", `^101–131 of 131$`)
	rows = append(rows, b.all("#partitions tbody tr", "dataset.key")...)
	if at := top("#partitions"); at < 0 || at > 100 || len(slices.Compact(slices.Sorted(slices.Values(rows)))) != 131 {
		b.t.Errorf("after Next the table begins at %v, and the rows were %q", at, rows)
	}
}

// chartsBegin is the time at which the charts begin.
const chartsBegin = `((points) => 2 * points[0].at - points[1].at)(JSON.parse(document.querySelector(".charts").dataset.readouts))`

func (s *site) checkSecondTopic(b *browser) {
	b.open(s.home + "group?id=idle-0")
	b.refreshUntil("figcaption b", "Time lag")
	before := eval[int64](b, chartsBegin)
	s.Commit("idle-0", "wide", testcluster.Offsets{0: 0})
	b.refreshUntil("#topics a", `^orders \| wide$`)
	if after := eval[int64](b, chartsBegin); after > before+10 || b.text("figcaption .gap") != "" {
		b.t.Errorf("the charts begin %d ms later, and their gaps are %q", after-before, b.text("figcaption .gap"))
	}
}

func (s *site) checkQuery(b *browser) {
	b.open(s.home + "?q=" + filepath.Base(s.checkpoint))
	b.expect(".name", `^query .*Spark query, in flight$`)
	b.click(".name a")
	b.expect("#batches", "Committed Batch 0 at "+s.committedAt.In(zone).Format(time.DateTime)+`, \d.* ago`)
	b.expect("footer", "Times are in "+zone.String())
}

func (s *site) checkDataAge(b *browser) {
	b.open(s.home + "group?id=wide")
	b.expect("#age", `^Data is \d+s old$`)
	b.expect("#outdated", `^$`)

	s.proxyFails.Store(true)
	b.refreshUntil("#outdated", "^The exporter does not answer. This page is out of date")
	b.expect("h1", "^wide$")
	s.proxyFails.Store(false)
	b.refreshUntil("#outdated", `^$`)

	// An hour passes with no refresh, as when a laptop sleeps.
	eval[bool](b, `!!Object.defineProperty(document, "hidden", {value: true})`)
	rig.Eventually(b.t, func() error { // A refresh may still be under way.
		eval[bool](b, `((now) => !!(Date.now = () => now + 3_600_000))(Date.now())`)
		return cmp.Or(b.mismatch("#outdated", "^This page is out of date"), b.mismatch("#age", `^Data is \d+[mh] old$`))
	})
}

func (s *site) checkOutage(b *browser) {
	b.open(s.home + "group?id=" + longName + "-eu")
	b.expect(".title .badge", `^No action \| OK$`)
	eval[any](b, `(document.querySelector("main a").focus({focusVisible: true}), getSelection().selectAllChildren(document.querySelector("h1")))`)
	s.Refuse(0)
	b.await(".title .badge", `^Unconfirmed \| Unreadable$`) // by the page's own timer
	b.expect("main > .notice", "^Cannot read ")
	if got := eval[[]string](b, `[getSelection().toString(), document.activeElement.textContent]`); !slices.Equal(got, []string{longName + "-eu", "All groups"}) {
		b.t.Errorf("after the refresh, selection and focus are %q", got)
	}
	b.expect("#members .lag", `^-$`)

	b.open(s.home + "group?id=query")
	b.expect(".title .badge", `^Unconfirmed \| Unreadable$`)
	b.expect("main > .notice", "Log ends cannot be read now")
	b.expect("#partitions tbody tr", `^Not judged orders 0 ≥10 .* 90 ≥100 Log end out of date`)

	late := rig.StartExporter(b.t, "--kafka.server="+s.Addrs()[0], "--collect.interval=1s", "--state.dir="+b.t.TempDir())
	b.open("http://" + late.Addr + "/group?id=wide")
	b.expect("h1", "^This group cannot be looked up now$")
	s.Heal(0)
	b.refreshUntil("h1", "^wide$")

	b.open(s.home + "group?id=wide")
	b.refreshUntil("figcaption .gap", "Not measured")
	rig.Eventually(b.t, func() error { // until there is a line after the gap
		b.open(s.home + "group?id=wide")
		if paths := b.all("path.consumed", `getAttribute("d")`); len(paths) != 1 || strings.Count(paths[0], "M") < 2 {
			return fmt.Errorf("the line is not broken: %q", paths)
		}
		return nil
	})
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
