//go:build e2e

package views

import (
	"fmt"
	"strings"

	"lag_exporter/e2e/rig"
)

func checkDemo(b *browser, demo *rig.Exporter) {
	b.open("http://" + demo.Addr)
	for name, want := range map[string]string{
		"fraud-scoring": "Page Error .* (Consumption fell|Too few consumers)", "email-sender": "Page Error .* No live consumers",
		"inventory-sync": "Page Error .* A member is stuck", "session-tracker": "≥ Ticket Warning .* One partition is hot",
		"audit-archiver": "≥ Ticket Error .* No live consumers; (Data is about to expire|Records have expired)", "revenue-rollup": "≥ Ticket Error .* The query is not running",
		"billing-cron": `No action OK .* limit [23]\ds`, "order-service": "No action OK", "search-indexer": "No action OK", "clickstream-to-lake": "No action OK",
	} {
		b.refreshUntil(fmt.Sprintf("tr[data-key$=%q]", name), "^"+want)
	}
}

// checkFiguresShareALine looks at a list with large and small numbers, with and without a cause.
func checkFiguresShareALine(b *browser, demo *rig.Exporter) {
	b.open("http://" + demo.Addr)
	const apart = `[...document.querySelectorAll(".groups .lag")].filter(e => e.offsetTop != e.nextElementSibling.offsetTop).map(e => e.parentNode.dataset.key)`
	if got := eval[[]string](b, apart); len(got) > 0 {
		b.t.Errorf("lag and time lag are on different lines in %q", got)
	}
}

func checkCharts(b *browser, demo *rig.Exporter, pointer string) {
	const clock = `\d\d:\d\d:\d\d`
	b.open("http://" + demo.Addr + "/group?id=email-sender")
	b.expect("#incidents tbody tr", `^Page [\d-]+ `+clock+` .* so far No consumers notifications$`)
	b.expect("figure:first-child figcaption", "^Time lag Limit")
	b.expect("figure:first-child text", `^\d\d:\d\d(:\d\d)? \| \d\d:\d\d`)

	const crowded = `[...document.querySelectorAll("figure:last-child text")].map(e => e.getBoundingClientRect()).filter(r => r.width)
		.some((r, i, all) => i > 0 && r.left < all[i-1].right + 3)`
	if eval[bool](b, crowded) {
		b.t.Errorf("the times run together: %s", b.text("figure:last-child text"))
	}

	b.point(pointer, ".plot", 0.02)
	b.expect("output", `^`+clock+` · \ds \| `+clock+` · \d+ \| `)
	b.point(pointer, ".plot", 0.98)
	b.expect("output", ` 0/s consumed$`)

	const home, right = "\ue011", "\ue014"
	b.typeInto(".plot", home)
	first := b.text("output")
	if b.typeInto(".plot", strings.Repeat(right, 10)); b.text("output") == first || !strings.Contains(b.text("output"), b.all(".plot", "ariaValueText")[0]) {
		b.t.Errorf("the keys moved the readout from %q to %q", first, b.text("output"))
	}

	// The last moment with consumption is a window before the page began, as it was in truth.
	gap := eval[float64](b, `document.querySelector("#incidents time").dataset.at -
		JSON.parse(document.querySelector(".charts").dataset.readouts).findLast(p => p.texts[2].endsWith("consumed") && !p.texts[2].endsWith(" 0/s consumed")).at`)
	if gap < 7000 || gap > 15000 {
		b.t.Errorf("the chart has consumption stop %v ms before the page", gap)
	}
}
