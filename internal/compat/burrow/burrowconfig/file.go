package burrowconfig

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"lag_exporter/internal/setting"

	"github.com/BurntSushi/toml"
	"github.com/spf13/cast"
	"go.yaml.in/yaml/v3"
)

// tree is a file's tables and values, under keys in lower case.
type tree = map[string]any

// maxDepth is twice what Burrow's deepest key, notifier.NAME.extras.KEY, needs.
const maxDepth = 8

// formats is in the order in which Burrow looks. The parsers' own messages quote
// the file, which holds passwords, so our errors give only the line number.
var formats = []struct {
	name, hint string
	parse      func(text string, into *tree) (line int, ok bool)
}{
	{"burrow.json", "JSON; check commas and quotes, and double each backslash", parseJSON},
	{"burrow.toml", "TOML; write each [section] and key=value once and on a line of its own, with text in straight quotes and each backslash doubled", parseTOML},
	{"burrow.yaml", yamlHint, parseYAML},
	{"burrow.yml", yamlHint, parseYAML},
}

const yamlHint = "YAML; write each key once, indent with spaces, and quote a value that starts with a symbol"

// readDir returns the first of Burrow's files in dir.
func readDir(dir string) (path string, values tree, err error) {
	for _, format := range formats {
		path = filepath.Join(dir, format.name)
		text, err := setting.ReadText(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return "", nil, fmt.Errorf("--config-dir: %w; give the folder that holds Burrow's file", err)
		}
		if line, ok := format.parse(text, &values); !ok {
			return "", nil, fmt.Errorf("%s:%d: this is not valid UTF-8 %s", path, max(line, 1), format.hint)
		}
		lowered := tree{}
		if err := lower(lowered, values, nil); err != nil {
			return "", nil, fmt.Errorf("%s: %w", path, err)
		}
		return path, lowered, nil
	}
	return "", nil, fmt.Errorf("--config-dir: %s holds no burrow.toml, burrow.yaml, burrow.yml or burrow.json", dir)
}

func parseJSON(text string, into *tree) (line int, ok bool) {
	err := json.Unmarshal([]byte(text), into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line = 1 + strings.Count(text[:syntax.Offset], "\n")
	}
	return line, err == nil
}

func parseTOML(text string, into *tree) (line int, ok bool) {
	_, err := toml.Decode(text, into)
	syntax, _ := errors.AsType[toml.ParseError](err)
	return syntax.Position.Line, err == nil
}

func parseYAML(text string, into *tree) (line int, ok bool) {
	err := yaml.Unmarshal([]byte(text), into)
	if err == nil {
		return 0, true
	}
	return cast.ToInt(strings.TrimPrefix(regexp.MustCompile(`line \d+`).FindString(err.Error()), "line ")), false
}

// lower copies from into to with every key in lower case. Tables that then have
// one name are merged; two values for one key are ambiguous.
func lower(to, from tree, path []string) error {
	if len(path) > maxDepth {
		return fmt.Errorf("%s: tables are nested more than %d deep", strings.Join(path, "."), maxDepth)
	}
	for _, key := range slices.Sorted(maps.Keys(from)) {
		value, name := from[key], strings.ToLower(key)
		if numbered, ok := value.(map[any]any); ok { // YAML, with a key such as 2024
			value = cast.ToStringMap(numbered)
		}
		inner, isTable := value.(tree)
		merged, wasTable := to[name].(tree)
		switch here := append(slices.Clip(path), name); {
		case to[name] != nil && (!isTable || !wasTable):
			return fmt.Errorf("%s: it is given twice, in different letter case; keep one", strings.Join(here, "."))
		case !isTable:
			to[name] = value
		default:
			if !wasTable {
				merged = tree{}
				to[name] = merged
			}
			if err := lower(merged, inner, here); err != nil {
				return err
			}
		}
	}
	return nil
}
