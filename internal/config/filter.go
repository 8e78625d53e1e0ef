package config

import (
	"fmt"
	"regexp"
)

// Filter chooses names. A nil pattern has no effect.
type Filter struct {
	Include, Exclude *regexp.Regexp
}

// Keep reports whether name matches Include and not Exclude, anywhere in it.
func (f Filter) Keep(name string) bool {
	return (f.Include == nil || f.Include.MatchString(name)) && (f.Exclude == nil || !f.Exclude.MatchString(name))
}

// pattern compiles the value of a setting. An empty one is nil.
func pattern(setting, value string) (*regexp.Regexp, error) {
	if value == "" {
		return nil, nil
	}
	re, err := regexp.Compile(value)
	if err != nil {
		return nil, fmt.Errorf("%s: %q: %w; use RE2 syntax, such as ^billing-.*, and an exclude pattern in place of look-ahead", setting, value, err)
	}
	return re, nil
}
