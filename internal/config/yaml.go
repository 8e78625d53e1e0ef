package config

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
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
	return f.parse(text, c)
}

func (f *file) parse(text string, c *Config) error {
	if at := hardSpace.FindStringIndex(text); at != nil {
		return fmt.Errorf("%s:%d: a no-break space, as web pages have; type a plain one", f.path, 1+strings.Count(text[:at[0]], "\n"))
	}
	documents, err := setting.ParseYAML(text)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", f.path, err)
	case len(documents) == 0:
		return fmt.Errorf("%s: the file is empty", f.path)
	case len(documents) > 1:
		return fmt.Errorf("%s:%d: a second document starts here; remove the --- above it", f.path, documents[1].Line)
	}
	f.lines = map[string]int{"": documents[0].Line}
	return f.fill(reflect.ValueOf(c).Elem(), documents[0], "")
}

// name is a setting's place in the file, and its key.
func (f *file) name(key string) string {
	line, _ := setting.Nearest(f.lines, key)
	return strings.TrimSuffix(fmt.Sprintf("%s:%d: %s", f.path, line, key), ": ")
}

// fill sets v, the setting at key, from n.
func (f *file) fill(v reflect.Value, n *yaml.Node, key string) error {
	n = cmp.Or(n.Alias, n)
	switch {
	case len(f.lines) > setting.MaxItems: // aliases can multiply the items of a small file
		return setting.Errorf(key, "the file has more than %d settings", setting.MaxItems)
	case strings.HasPrefix(n.Tag, "!") && !strings.HasPrefix(n.Tag, "!!"): // it would vanish from the value
		return setting.Errorf(key, "a value starts with !; put it in quotes")
	case setting.IsNull(n):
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
		lines[pair[0].Value] = pair[0].Line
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
	if err := setting.CheckPlain(name); err != nil {
		return setting.WithKey(key, err)
	}
	if section.Kind() == reflect.Struct {
		field, ok := fieldsOf(section.Type())[name]
		// Two of the errors leave the name out, since it may be part of a secret that lacks its quotes.
		switch {
		case ok:
			return f.fill(section.FieldByIndex(field.Index), n, setting.Join(key, name))
		case section.Type() == reflect.TypeFor[setting.Secret]():
			return setting.Errorf(key, "give the secret in quotes, or one of the keys env and file")
		case setting.IsNull(n):
			return setting.Errorf(key, "line %d has an unknown key without a value; put a value with a comma in quotes; %v", n.Line, expected(section))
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
	if v.Type() != reflect.TypeFor[setting.Secret]() {
		if err := setting.CheckPlain(text); err != nil {
			return err
		}
	}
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
