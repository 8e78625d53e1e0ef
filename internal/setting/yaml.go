package setting

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// MaxItems bounds a file of settings. Parsers need some hundred bytes for each item, however short.
	MaxItems = 200_000
	// maxKeys bounds one YAML section, since the library compares each key with all others.
	maxKeys = 2000
)

// CheckItems refuses a file that may have more than [MaxItems], without parsing it. It counts
// the lines, and the marks that can start a further item or level within a line.
func CheckItems(text string, marks ...string) error {
	items := max(strings.Count(text, "\n"), strings.Count(text, "\r"))
	for _, mark := range append(marks, ",", "[", "{") {
		items += strings.Count(text, mark)
	}
	if items > MaxItems {
		return fmt.Errorf("the file has more than %d lines and items", MaxItems)
	}
	return nil
}

// ParseYAML returns the top node of each document that is not empty. No section of the
// result is too large or has a key twice. The errors quote nothing from the text.
func ParseYAML(text string) ([]*yaml.Node, error) {
	if err := CheckItems(text, "- ", "? ", "\u0085", "\u2028", "\u2029"); err != nil { // YAML has three more line ends
		return nil, err
	}
	var tops []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return tops, nil
		} else if err != nil {
			return nil, syntaxError(err)
		}
		if err := checkSections(&document); err != nil {
			return nil, err
		}
		if top := document.Content[0]; !IsNull(top) {
			tops = append(tops, top)
		}
	}
}

// IsNull reports whether n is a missing value.
func IsNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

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

// checkSections checks the keys of n and of all that is below it.
func checkSections(n *yaml.Node) error {
	if n.Kind == yaml.MappingNode {
		if len(n.Content) > 2*maxKeys {
			return fmt.Errorf("line %d: the section has more than %d keys", n.Line, maxKeys)
		}
		lines := map[string]int{}
		for pair := range slices.Chunk(n.Content, 2) {
			switch key := pair[0]; {
			case lines[key.Value] > 0:
				return fmt.Errorf("line %d: line %d has this key already", key.Line, lines[key.Value])
			case strings.Contains(key.Value, ":") && (IsNull(pair[1]) || strings.Contains(key.Value, " ")): // it has taken in its value
				return fmt.Errorf("line %d: put a space after the colon of each key", key.Line)
			default:
				lines[key.Value] = key.Line
			}
		}
	}
	for _, inner := range n.Content {
		if err := checkSections(inner); err != nil {
			return err
		}
	}
	return nil
}
