package burrowconfig_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

func TestAHugeOrDeepFileIsRefusedWithItsLimit(t *testing.T) {
	numbered := func(format string, count int) string {
		var text strings.Builder
		for i := range count {
			fmt.Fprintf(&text, format, i)
		}
		return text.String()
	}
	const deep, many = "nested more than 8 deep", "more than 200000 lines and items"
	for i, test := range []struct{ name, text, want string }{
		{"burrow.toml", "a=" + strings.Repeat("{a=", 8000) + "1" + strings.Repeat("}", 8000), deep},
		{"burrow.toml", "a=" + strings.Repeat("[", 19_000), deep},
		{"burrow.toml", "a=" + strings.Repeat("[", 2<<20), many},
		{"burrow.toml", strings.Repeat("a.", 190_000) + "a=1", deep},
		{"burrow.toml", strings.Repeat("a.", 1<<20) + "a=1", many},
		{"burrow.toml", numbered("a%d=1\n", 190_000), "more than 20000 keys"},
		{"burrow.json", `{"a":` + strings.Repeat("[", 100_000), deep},
		{"burrow.json", `{"a":[` + strings.Repeat("{},", 1<<20) + "1]}", many},
		{"burrow.yaml", "a: " + strings.Repeat("[", 100_000), "max depth of 10000"},
		{"burrow.yaml", "a: [" + strings.Repeat("a,", 1<<20) + "a]", many},
		{"burrow.yaml", numbered("a%d: 1\n", 190_000), "more than 2000 keys"},
		{"burrow.yaml", strings.Repeat("a: 1\n", 2000), "has this key already"},
		{"burrow.yaml", strings.Repeat("#", 5<<20), "larger than 4 MiB"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := load(t, test.name, test.text)
		runtime.ReadMemStats(&after)
		if mib := (after.TotalAlloc - before.TotalAlloc) >> 20; err == nil || !strings.Contains(err.Error(), test.want) || mib > 200 {
			t.Errorf("case %d: %d MiB: %.200v; want %s", i, mib, err, test.want)
		}
	}
}
