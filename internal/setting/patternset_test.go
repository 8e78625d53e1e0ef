package setting

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestAPatternSetAgreesWithTryingEachPattern(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	join := func(parts []string) string {
		var text strings.Builder
		for range random.IntN(7) {
			text.WriteString(parts[random.IntN(len(parts))])
		}
		return text.String()
	}
	var patterns []*regexp.Regexp
	for len(patterns) < 500 {
		if re, err := regexp.Compile(join(strings.Fields(`a ab k s é \x{fffd} - . .* + ? * {0} {2} | ( ) (a|bk) (?i) [ab] ^ $ \b`))); err == nil {
			patterns = append(patterns, re)
		}
	}
	set := NewPatternSet(patterns)
	for range 500 {
		name, want := join(strings.Fields("a b ab A K k \u212a s \u017f é É - \xff")), []int(nil)
		for i, pattern := range patterns {
			if pattern.MatchString(name) {
				want = append(want, i)
			}
		}
		if got := set.Matching(name); !slices.Equal(got, want) {
			t.Fatalf("%q matches\n%v, want\n%v", name, got, want)
		}
	}
}

func teamPatterns(format string) *PatternSet {
	patterns := make([]*regexp.Regexp, 2000)
	for i := range patterns {
		patterns[i] = regexp.MustCompile(fmt.Sprintf(format, i))
	}
	return NewPatternSet(patterns)
}

func TestFewOfManyPatternsAreTried(t *testing.T) {
	for _, format := range []string{`.*-team-%d-.*`, `(?i)-TEAM-%d-`, `^production-billing.*-%d-\w+$`, `-(team-%d-live|squad-%[1]d-live)`} {
		if tried := teamPatterns(format).candidates("production-billing-team-7-live"); !slices.Equal(tried, []int{7}) {
			t.Errorf("%s: tried %v", format, tried)
		}
	}
}

func BenchmarkPatternSetOn25000Groups(b *testing.B) {
	for b.Loop() {
		set := teamPatterns(`.*-team-%d-.*`)
		for i := range 25_000 {
			set.Matching(fmt.Sprintf("billing-team-%d-service-%d", i%2000, i))
		}
	}
}
