package burrowconfig

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cast"

	"lag_exporter/internal/setting"
)

// reading is one pass over a file. It keeps the first error, so that callers
// need not check each setting, and notes which keys had an effect.
type reading struct {
	root      section
	path      string
	envPrefix string // empty if the environment does not count
	used      map[string]bool
	err       error
}

func newReading(path string, values tree) *reading {
	r := &reading{path: path, used: map[string]bool{}}
	r.root = section{reading: r, values: values}
	return r
}

// fileReading is a reading in which the environment overrides the file, as in Burrow.
func fileReading(path string, values tree) *reading {
	r := newReading(path, values)
	r.envPrefix = cmp.Or(r.root.child("general").text("env-var-prefix"), "burrow")
	return r
}

// section is a table of the file. One that the file lacks is empty.
type section struct {
	*reading
	name   string // the last part of key
	key    string
	values tree
}

func (s section) keyOf(name string) string { return strings.TrimPrefix(s.key+"."+name, ".") }

func (s section) child(name string) section {
	name = strings.ToLower(name)
	values, ok := s.values[name].(tree)
	if !ok && s.values[name] != nil {
		s.fail(name, "give a table of settings here, such as [%s.NAME]", cmp.Or(s.key, name))
	}
	return section{reading: s.reading, name: name, key: s.keyOf(name), values: values}
}

// modules returns the tables in the table of that name, in order.
func (s section) modules(kind string) []section {
	var modules []section
	all := s.child(kind)
	for _, name := range slices.Sorted(maps.Keys(all.values)) {
		modules = append(modules, all.child(name))
	}
	return modules
}

// sole returns the only module of a kind, or an empty one named "default".
func (s section) sole(kind string) section {
	modules := append(s.modules(kind), s.child(kind).child("default"))
	if len(modules) > 2 {
		s.fail(kind, "there may be only one %s module", kind)
	}
	modules[0].text("class-name") // marks the key as used; there is only one class
	return modules[0]
}

// profile returns the table [KIND.NAME] for the key KIND = NAME, and whether that key is set.
func (s section) profile(kind string) (section, bool) {
	name := s.text(kind)
	return s.root.child(kind).child(name), name != ""
}

// definedProfile is like profile, and fails if the table that is pointed to does not exist.
func (s section) definedProfile(kind string) (section, bool) {
	profile, named := s.profile(kind)
	if named && profile.values == nil {
		s.fail(kind, "there is no section [%s]; add it, or correct the name", profile.key)
	}
	return profile, named
}

var toVariable = strings.NewReplacer(".", "_", "-", "_")

// override returns the variable that stands in for a key, and its value.
func (r *reading) override(key string) (variable, value string) {
	if r.envPrefix == "" {
		return "", ""
	}
	variable = strings.ToUpper(toVariable.Replace(r.envPrefix + "_" + key))
	return variable, os.Getenv(variable)
}

// place returns the variable, or the file and key, in which the user set a key.
func (r *reading) place(key string) string {
	if variable, value := r.override(key); value != "" {
		return variable
	}
	return r.path + ": " + key
}

func (s section) fail(name, format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf("%s: %w", s.place(s.keyOf(name)), fmt.Errorf(format, args...))
	}
}

// peek returns a value, or nil, without counting it as used.
func (s section) peek(name string) any {
	if _, value := s.override(s.keyOf(name)); value != "" {
		if err := checkValue(s.keyOf(name), value); err != nil {
			s.fail(name, "%w", err)
			return nil
		}
		return value
	}
	return s.values[name]
}

// get converts a value as Burrow does. No message shows it: it may be a secret.
func get[T any](s section, name string, fallback T, convert func(any) (T, error), wanted string) T {
	s.used[s.keyOf(name)] = true
	value := s.peek(name)
	if value == nil {
		return fallback
	}
	converted, err := convert(value)
	if err != nil {
		s.fail(name, "give %s", wanted)
	}
	return converted
}

// verbatim keeps the spaces around a value, which may be part of a password or pattern.
func (s section) verbatim(name string) string {
	return get(s, name, "", cast.ToStringE, "text in quotes")
}

func (s section) text(name string) string { return strings.TrimSpace(s.verbatim(name)) }

func (s section) secret(name string) setting.Secret { return setting.Secret{Text: s.verbatim(name)} }

func (s section) flag(name string) bool { return get(s, name, false, cast.ToBoolE, "true or false") }

func (s section) number(name string, fallback int) int {
	return get(s, name, fallback, cast.ToIntE, "a whole number")
}

func (s section) seconds(name string, fallback int) time.Duration {
	return time.Duration(get(s, name, int32(fallback), cast.ToInt32E, "a whole number of seconds")) * time.Second
}

// addresses also splits on commas, as MSK prints its brokers with them.
func (s section) addresses(name string) []string {
	list := get(s, name, nil, cast.ToStringSliceE, `a list, such as ["host1:9092", "host2:9092"]`)
	if list == nil {
		return nil
	}
	return strings.Fields(strings.ReplaceAll(strings.Join(list, " "), ",", " "))
}

func (s section) secrets(name string) map[string]setting.Secret {
	secrets := map[string]setting.Secret{}
	for key, text := range get(s, name, nil, cast.ToStringMapStringE, "a table, or in the environment a JSON object") {
		secrets[key] = setting.Secret{Text: text}
	}
	return secrets
}

// groups takes the lists under their present names, or those of Burrow before 1.3.5.
func (s section) groups() setting.Filter {
	return setting.Filter{Include: s.pattern("group-allowlist", "group-whitelist"), Exclude: s.pattern("group-denylist", "group-blacklist")}
}

func (s section) pattern(name, old string) *regexp.Regexp {
	text := s.verbatim(name)
	if oldText := s.verbatim(old); text == "" {
		name, text = old, oldText
	} else if oldText != "" && oldText != text {
		s.fail(old, "%s is its new name, and says something else; keep one of the two", name)
	}
	pattern, err := setting.Pattern(text)
	if err != nil {
		s.fail(name, "%w", err)
	}
	return pattern
}

// unused returns, in order, the keys below s that nothing has read.
func (s section) unused() []string {
	var keys []string
	for _, name := range slices.Sorted(maps.Keys(s.values)) {
		if _, isTable := s.values[name].(tree); s.used[s.keyOf(name)] || s.values[name] == nil {
			continue // a key without a value may be the rest of a password that has a comma
		} else if isTable {
			keys = append(keys, s.child(name).unused()...)
		} else {
			keys = append(keys, s.keyOf(name))
		}
	}
	return keys
}
