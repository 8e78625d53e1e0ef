package setting

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// PatternSet finds which of many patterns match a name, without trying them all.
// Most patterns need some literal text, as .*-team-7-.* needs -team-7-. Such a pattern
// is tried only on the names that contain its text.
type PatternSet struct {
	patterns []*regexp.Regexp
	byText   map[string][]int // the patterns that need this text, in folded case
	lengths  []int            // of those texts
	always   []int            // the patterns that need no text
}

// NewPatternSet returns a set that is safe for concurrent use.
func NewPatternSet(patterns []*regexp.Regexp) *PatternSet {
	needs, uses := make([][]oneOf, len(patterns)), map[string]int{}
	for i, pattern := range patterns {
		parsed, _ := syntax.Parse(pattern.String(), syntax.Perl) // it has been compiled, so it parses
		needs[i] = needsOf(parsed)
		for _, text := range slices.Concat(needs[i]...) {
			uses[text]++
		}
	}
	// Of a pattern's needs, the one that the fewest patterns share tells it apart best.
	shared := func(need oneOf) (sum int) {
		for _, text := range need {
			sum += uses[text]
		}
		return sum
	}
	s := &PatternSet{patterns: patterns, byText: map[string][]int{}}
	for i := range patterns {
		if len(needs[i]) == 0 {
			s.always = append(s.always, i)
			continue
		}
		for _, text := range slices.MinFunc(needs[i], func(a, b oneOf) int { return shared(a) - shared(b) }) {
			s.byText[text], s.lengths = append(s.byText[text], i), append(s.lengths, len(text))
		}
	}
	slices.Sort(s.lengths)
	s.lengths = slices.Compact(s.lengths)
	return s
}

// Matching returns, in order, the index of each pattern that matches name.
func (s *PatternSet) Matching(name string) []int {
	return slices.DeleteFunc(s.candidates(name), func(i int) bool { return !s.patterns[i].MatchString(name) })
}

func (s *PatternSet) candidates(name string) []int {
	found, folded := slices.Clone(s.always), foldCase(name)
	seen := map[string]bool{}
	for _, length := range s.lengths {
		for end := length; end <= len(folded); end++ {
			if text := folded[end-length : end]; s.byText[text] != nil && !seen[text] {
				found, seen[text] = append(found, s.byText[text]...), true
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// oneOf is a need of a pattern: a name that matches contains at least one of these texts.
type oneOf []string

// needsOf returns needs that every match of re meets. It may overlook some.
func needsOf(re *syntax.Regexp) (needs []oneOf) {
	switch re.Op {
	case syntax.OpLiteral:
		return []oneOf{{foldCase(string(re.Rune))}}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, part := range re.Sub {
			needs = append(needs, needsOf(part)...)
		}
	case syntax.OpAlternate:
		var texts oneOf
		for _, branch := range re.Sub {
			if needs = needsOf(branch); needs == nil {
				return nil
			}
			texts = append(texts, needs[0]...)
		}
		return []oneOf{texts}
	}
	return needs
}

// foldCase gives one spelling to all texts that a pattern with (?i) takes for equal.
func foldCase(text string) string {
	return strings.Map(func(r rune) rune {
		lowest := r
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			lowest = min(lowest, other)
		}
		return lowest
	}, text)
}
