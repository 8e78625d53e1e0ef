package setting

import (
	"fmt"
	"regexp"
)

// Filter chooses names. A nil pattern has no effect.
type Filter struct {
	Include *regexp.Regexp `yaml:"filter"`
	Exclude *regexp.Regexp `yaml:"exclude"`
}

// Keep reports whether name matches Include and not Exclude, anywhere in it.
func (f Filter) Keep(name string) bool {
	return (f.Include == nil || f.Include.MatchString(name)) && (f.Exclude == nil || !f.Exclude.MatchString(name))
}

// Pattern compiles a user's regular expression. An empty one is nil.
func Pattern(text string) (*regexp.Regexp, error) {
	if text == "" {
		return nil, nil
	}
	re, err := regexp.Compile(text)
	if err != nil {
		return nil, fmt.Errorf("%q: %w; use RE2 syntax, such as ^billing-.*, and an exclude pattern in place of look-ahead", text, err)
	}
	return re, nil
}
