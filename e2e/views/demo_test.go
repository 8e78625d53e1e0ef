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

func checkCharts(b *browser, demo *rig.Exporter, pointer string) {
	const clock = `\d\d:\d\d:\d\d`
	b.open("http://" + demo.Addr + "/group?id=email-sender")
	b.expect("#incidents tbody tr", `^Page [\d-]+ `+clock+` .* so far No consumers notifications$`)
	b.expect("figure:first-child figcaption", "^Time lag Limit")
	b.expect("figure:first-child text", `^\d\d:\d\d(:\d\d)? \| \d\d:\d\d`)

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
