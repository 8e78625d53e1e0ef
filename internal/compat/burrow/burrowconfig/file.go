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

	"github.com/pelletier/go-toml/v2"
	"github.com/spf13/cast"

	"lag_exporter/internal/setting"
)

// tree is a file's tables and values, under keys in lower case.
type tree = map[string]any

// maxDepth is twice what Burrow's deepest key, notifier.NAME.extras.KEY, needs.
const maxDepth = 8

// maxTOMLKeys is lower than other formats need, since the parser compares each key with all others.
const maxTOMLKeys = 20_000

var errTooDeep = fmt.Errorf("tables are nested more than %d deep", maxDepth)

// formats is in the order in which Burrow looks. The parsers' own messages quote
// the file, which holds passwords, so our errors give only the line number.
var formats = []struct {
	name  string
	parse func(text string, into *tree) error
}{
	{"burrow.json", parseJSON},
	{"burrow.toml", parseTOML},
	{"burrow.yaml", parseYAML},
	{"burrow.yml", parseYAML},
}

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
		if err := format.parse(text, &values); err != nil {
			return "", nil, fmt.Errorf("%s: %w", path, err)
		}
		lowered := tree{}
		if err := lower(lowered, values, nil); err != nil {
			return "", nil, fmt.Errorf("%s: %w", path, err)
		}
		return path, lowered, nil
	}
	return "", nil, fmt.Errorf("--config-dir: %s holds no burrow.toml, burrow.yaml, burrow.yml or burrow.json", dir)
}

func parseJSON(text string, into *tree) error {
	if err := setting.CheckItems(text); err != nil {
		return err
	}
	err, line := json.Unmarshal([]byte(text), into), 1
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line += strings.Count(text[:syntax.Offset], "\n")
	}
	return invalid(err, line, "JSON; check commas and quotes, and double each backslash")
}

func parseTOML(text string, into *tree) error {
	if err := setting.CheckItems(text, "."); err != nil { // each dot of a key makes a table
		return err
	}
	if strings.Count(text, "=")+strings.Count(text, "[") > maxTOMLKeys {
		return fmt.Errorf("the file has more than %d keys and sections", maxTOMLKeys)
	}
	err, line := toml.Unmarshal([]byte(text), into), 1
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ = syntax.Position()
	}
	return invalid(err, line, "TOML; write each [section] and key=value once and on a line of its own, with text in straight quotes and each backslash doubled")
}

func parseYAML(text string, into *tree) error {
	documents, err := setting.ParseYAML(text)
	if len(documents) == 0 {
		return err
	}
	return invalid(documents[0].Decode(into), documents[0].Line, "YAML; give sections of plain keys, and quote a value that starts with a symbol")
}

// invalid replaces a parser's error, if there is one.
func invalid(err error, line int, formatAndHint string) error {
	switch {
	case err == nil:
		return nil
	case strings.Contains(err.Error(), "levels deep") || strings.Contains(err.Error(), "max depth"): // the parsers stop at 10,000
		return fmt.Errorf("line %d: %w", line, errTooDeep)
	}
	return fmt.Errorf("line %d: this is not valid UTF-8 %s", line, formatAndHint)
}

// secretKey matches the keys whose values may be secrets.
var secretKey = regexp.MustCompile(`\.(password|url-open|url-close|extras|headers)(\.|$)`)

// checkValue refuses a value that is not a secret and seems to hold one.
func checkValue(key string, value any) error {
	if secretKey.MatchString(key) {
		return nil
	}
	return setting.CheckPlain(fmt.Sprint(value))
}

// lower copies from into to with every key in lower case. Tables that then have
// one name are merged; two values for one key are ambiguous.
func lower(to, from tree, path []string) error {
	if len(path) > maxDepth {
		return fmt.Errorf("%s: %w", strings.Join(path, "."), errTooDeep)
	}
	for _, key := range slices.Sorted(maps.Keys(from)) {
		if err := setting.CheckPlain(key); err != nil {
			return fmt.Errorf("a key in [%s]: %w", strings.Join(path, "."), err)
		}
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
			if err := checkValue(strings.Join(here, "."), value); err != nil {
				return fmt.Errorf("%s: %w", strings.Join(here, "."), err)
			}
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
