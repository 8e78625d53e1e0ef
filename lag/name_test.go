package lag

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"unicode/utf8"
)

func TestOrdinaryIdsAppearAsTheyAre(t *testing.T) {
	for _, id := range []string{"billing", `"quoted"`, "a b/c:d#e", "line\nbreak", `back\slash`, "注文", "\uFFFD", `"`} {
		if got := Printable(id); got != id {
			t.Errorf("Printable(%q) = %q", id, got)
		}
	}
}

func TestTwoIdsNeverShareAName(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	pieces := []string{`"`, `\`, "x", "ff", "\xff", "\xfe", "\uFFFD"}
	ids := map[string]string{}
	for range 20_000 {
		id := ""
		for range rng.IntN(6) {
			id += pieces[rng.IntN(len(pieces))]
		}
		for range rng.IntN(3) {
			id = strconv.Quote(id)
		}
		name := Printable(id)
		if other, seen := ids[name]; seen && other != id || name == "" || !utf8.ValidString(name) {
			t.Fatalf("%q and %q are both %q", id, other, name)
		}
		ids[name] = id
	}
}
