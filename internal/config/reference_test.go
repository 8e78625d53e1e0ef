package config

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"lag_exporter/internal/setting"
	"lag_exporter/internal/testauth"
)

func readManual(t *testing.T, name string) string {
	text, err := os.ReadFile("../../docs/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// referenceKey is a key as the reference writes it: those of a cluster stand alone.
var referenceKey = strings.NewReplacer(theCluster, "", "[0]", "[]")

func TestTheReferenceHasEveryKeyBesideItsFlag(t *testing.T) {
	// A row is | `flag` | `key` | default | meaning |, and may lack the flag or the key.
	flagOf, elsewhere := map[string]string{}, map[string]bool{}
	rows := regexp.MustCompile("(?m)^\\| (?:`--(\\S+)` )?\\| `(\\S+)` \\|(.*)").FindAllStringSubmatch(readManual(t, "configuration.md"), -1)
	for _, row := range rows {
		flagOf[row[2]], elsewhere[row[2]] = row[1], strings.Contains(row[3], ".md")
	}

	exists := map[string]bool{}
	var walk func(key string, typ reflect.Type)
	walk = func(key string, typ reflect.Type) {
		name := referenceKey.Replace(key)
		_, documented := flagOf[name]
		exists[name] = true
		switch {
		case elsewhere[name]: // a section with a page of its own
		case typ.Kind() == reflect.Pointer && typ != reflect.TypeFor[*regexp.Regexp]():
			walk(key, typ.Elem())
		case typ.Kind() == reflect.Slice && typ.Elem().Kind() == reflect.Struct:
			walk(setting.Index(key, 0), typ.Elem())
		case typ.Kind() == reflect.Struct && typ != reflect.TypeFor[setting.Secret]():
			for field := range typ.Fields() {
				if field.Tag.Get("yaml") == "" {
					t.Errorf("%s.%s has no yaml tag", typ, field.Name)
				}
			}
			for inner, field := range fieldsOf(typ) {
				walk(setting.Join(key, inner), field.Type)
			}
		case !documented:
			t.Errorf("the reference has no row for %s", name)
		}
	}
	walk("", reflect.TypeFor[Config]())
	for name := range flagOf {
		if !exists[name] {
			t.Errorf("the reference has the key %s, and the file has not", name)
		}
	}
	_, flags := newFlags()
	for _, flag := range flags.declared {
		if name, model := referenceKey.Replace(flag.key), flag.Model(); exists[name] && !model.Hidden && flagOf[name] != model.Name {
			t.Errorf("the reference has --%s beside %s, want --%s", flagOf[name], name, model.Name)
		}
	}
}

func TestTheManualsExamplesCanBeRead(t *testing.T) {
	manual := readManual(t, "configuration.md") + readManual(t, "connecting.md")
	examples := regexp.MustCompile("(?s)```yaml\n(# lag_exporter.yml.*?)```").FindAllStringSubmatch(manual, -1)
	if len(examples) == 0 {
		t.Fatal("no example found")
	}
	for _, example := range examples {
		if err := (&file{path: testauth.File(t, example[1])}).read(new(Config)); err != nil {
			t.Error(err)
		}
	}
}
