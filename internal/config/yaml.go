package config

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"
	"go.yaml.in/yaml/v3"

	"lag_exporter/internal/setting"
	"lag_exporter/sparkcheckpoint/stores"
)

// maxSettings stops a small file from growing without bound through its aliases.
const maxSettings = 200_000

// file is a YAML configuration that has been read. It fills the structs itself,
// because the library's errors name Go types, lack the line of a value that a
// type refuses, and quote values, which may be passwords.
type file struct {
	path  string
	lines map[string]int // by key
}

// hardSpace finds a no-break space in a line's indent or after its key, where YAML takes it for a letter.
var hardSpace = regexp.MustCompile(`(?m)^[ -]*(\w+:)? *\x{a0}`)

// read sets in c what the file gives.
func (f *file) read(c *Config) error {
	text, err := setting.ReadText(f.path)
	if err != nil {
		return fmt.Errorf("--config.file: %w", err)
	}
	if at := hardSpace.FindStringIndex(text); at != nil {
		return fmt.Errorf("%s:%d: a no-break space, as web pages have; type a plain one", f.path, 1+strings.Count(text[:at[0]], "\n"))
	}
	var document, second yaml.Node
	documents := yaml.NewDecoder(strings.NewReader(text))
	if err = documents.Decode(&document); err == nil {
		err = documents.Decode(&second)
	}
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return fmt.Errorf("%s: %w", f.path, syntaxError(err))
	case document.IsZero() || isNull(document.Content[0]):
		return fmt.Errorf("%s: the file is empty", f.path)
	case !second.IsZero() && !isNull(second.Content[0]):
		return fmt.Errorf("%s:%d: a second document starts here; remove the --- above it", f.path, second.Content[0].Line)
	}
	f.lines = map[string]int{"": document.Content[0].Line}
	return f.fill(reflect.ValueOf(c).Elem(), document.Content[0], "")
}

func syntaxError(err error) error {
	switch message := strings.TrimPrefix(err.Error(), "yaml: "); {
	case strings.Contains(message, "unknown anchor"): // the library would quote it
		return errors.New("a value starts with * and names no anchor; put it in quotes")
	case strings.Contains(message, "cannot start any token") || strings.Contains(message, "tab character"):
		return fmt.Errorf("%s; indent with spaces, not tabs, and quote a value that starts with a symbol", message)
	case strings.Contains(message, "UTF-8") || strings.Contains(message, "control characters"):
		return fmt.Errorf("%s; save the file as UTF-8", message)
	default:
		return errors.New(message)
	}
}

// name is a setting's place in the file, and its key.
func (f *file) name(key string) string {
	line, _ := setting.Nearest(f.lines, key)
	return strings.TrimSuffix(fmt.Sprintf("%s:%d: %s", f.path, line, key), ": ")
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// fill sets v, the setting at key, from n.
func (f *file) fill(v reflect.Value, n *yaml.Node, key string) error {
	n = cmp.Or(n.Alias, n)
	switch {
	case len(f.lines) > maxSettings:
		return setting.Errorf(key, "the file has more than %d settings", maxSettings)
	case strings.HasPrefix(n.Tag, "!") && !strings.HasPrefix(n.Tag, "!!"): // it would vanish from the value
		return setting.Errorf(key, "a value starts with !; put it in quotes")
	case isNull(n):
		return nil
	case v.Kind() == reflect.Pointer && v.Type() != reflect.TypeFor[*regexp.Regexp]():
		v.Set(reflect.New(v.Type().Elem()))
		return f.fill(v.Elem(), n, key)
	case v.Kind() == reflect.Slice:
		return f.fillList(v, n, key)
	case n.Kind == yaml.MappingNode && (v.Kind() == reflect.Struct || v.Kind() == reflect.Map):
		return f.fillSection(v, n, key)
	case n.Kind != yaml.ScalarNode:
		return setting.WithKey(key, expected(v))
	}
	return setting.WithKey(key, parse(v, n.Value))
}

// fillList takes a single item as a list of one.
func (f *file) fillList(v reflect.Value, n *yaml.Node, key string) error {
	items := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode {
		items = n.Content
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		f.lines[setting.Index(key, i)] = item.Line
		if err := f.fill(v.Index(i), item, setting.Index(key, i)); err != nil {
			return err
		}
	}
	return nil
}

func (f *file) fillSection(v reflect.Value, n *yaml.Node, key string) error {
	lines := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		name := pair[0]
		f.lines[setting.Join(key, name.Value)] = name.Line
		if first, twice := lines[name.Value]; twice {
			return setting.Errorf(setting.Join(key, name.Value), "line %d has this key already", first)
		}
		lines[name.Value] = name.Line
	}
	var values map[string]yaml.Node // with those that << merges in
	if n.Decode(&values) != nil {
		return setting.Errorf(key, "each key must be a plain name, and << must name other sections")
	}
	names := slices.SortedFunc(maps.Keys(values), func(a, b string) int { return cmp.Or(lines[a]-lines[b], cmp.Compare(a, b)) })
	for _, name := range names {
		value := values[name]
		f.lines[setting.Join(key, name)] = cmp.Or(lines[name], value.Line)
		if err := f.fillEntry(v, name, &value, key); err != nil {
			return err
		}
	}
	return nil
}

func (f *file) fillEntry(section reflect.Value, name string, n *yaml.Node, key string) error {
	if section.Kind() == reflect.Struct {
		field, ok := fieldsOf(section.Type())[name]
		// Two of the errors leave the name out, since a mistyped password may stand in its place.
		switch {
		case ok:
			return f.fill(section.FieldByIndex(field.Index), n, setting.Join(key, name))
		case strings.Contains(name, ":"):
			return setting.Errorf(key, "put a space after the colon of each key")
		case isNull(n) && section.Type() == reflect.TypeFor[setting.Secret]():
			return setting.Errorf(key, "a key has no value; put a secret that starts with { in quotes")
		}
		return setting.Errorf(setting.Join(key, name), "unknown key; %v", expected(section))
	}
	if section.IsNil() {
		section.Set(reflect.MakeMap(section.Type()))
	}
	item := reflect.New(section.Type().Elem()).Elem()
	err := f.fill(item, n, setting.Join(key, name))
	section.SetMapIndex(reflect.ValueOf(name).Convert(section.Type().Key()), item)
	return err
}

// fieldsOf returns a struct's settings by key. Only a field with a yaml tag is one.
func fieldsOf(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); name != "" && name != "-" {
			fields[name] = field
		}
	}
	return fields
}

var capitalM = regexp.MustCompile(`M([^sS]|$)`)

// parse sets v from the text of a flag or of a YAML value.
func parse(v reflect.Value, text string) (err error) {
	word := strings.ToLower(strings.TrimSpace(text))
	switch to := v.Addr().Interface().(type) {
	case **regexp.Regexp:
		*to, err = setting.Pattern(text)
	case *stores.Location:
		*to, err = stores.ParseLocation(text)
	case encoding.TextUnmarshaler:
		err = to.UnmarshalText([]byte(text))
	case *time.Duration:
		if *to, err = str2duration.ParseDuration(word); err != nil {
			err = expected(v)
		} else if capitalM.MatchString(text) {
			err = errors.New("a capital M could mean months or minutes; write m for minutes, or d for days")
		}
	default:
		if v.Kind() == reflect.String {
			v.SetString(text)
		} else if v.CanInt() { // the library would take 20.000 for 20, and 010 for 8
			number, err := strconv.ParseInt(strings.ReplaceAll(word, "_", ""), 10, v.Type().Bits())
			if v.SetInt(number); err != nil {
				return expected(v)
			}
		} else if (&yaml.Node{Kind: yaml.ScalarNode, Value: word}).Decode(to) != nil {
			err = expected(v)
		}
	}
	return err
}

// expected says what the setting v takes.
func expected(v reflect.Value) error {
	switch {
	case v.Type() == reflect.TypeFor[time.Duration]():
		return errors.New("give a duration with its unit, such as 30s or 5m")
	case v.Kind() == reflect.Struct:
		return errors.New("the keys here are " + strings.Join(slices.Sorted(maps.Keys(fieldsOf(v.Type()))), ", "))
	case v.Kind() == reflect.Map:
		return errors.New("give names and values, as name: value")
	case v.Kind() == reflect.Bool:
		return errors.New("give true or false")
	case v.CanInt():
		return errors.New("give a whole number, without a comma or point")
	case v.CanFloat():
		return errors.New("give a number")
	}
	return errors.New("give one value, in quotes if it starts with [ or {")
}
