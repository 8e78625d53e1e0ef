package config

import (
	"errors"
	"regexp"
	"strings"
)

// The parts of `LoginModule required name="value" name=value;`.
var (
	jaasHead   = regexp.MustCompile(`^[\w.$]+\s+(?i:required|requisite|sufficient|optional)\b`)
	jaasOption = regexp.MustCompile(`^\s*([\w.$-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;"'“”‘’]+))`)
	jaasEscape = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`, `\n`, "\n", `\t`, "\t", `\r`, "\r", `\`, ``)
)

// parseJAAS returns the options of the one login module in sasl.jaas.config.
// Its errors quote nothing, since any part of a broken line may be a password.
func parseJAAS(text string) (map[string]string, error) {
	if text == "" {
		return nil, nil
	}
	head := jaasHead.FindString(text)
	options, rest := map[string]string{}, text[len(head):]
	for m := jaasOption.FindStringSubmatch(rest); m != nil; m = jaasOption.FindStringSubmatch(rest) {
		options[m[1]], rest = jaasEscape.Replace(m[2]+m[3])+m[4], rest[len(m[0]):]
	}
	switch rest = strings.TrimSpace(rest); {
	case rest != ";" && strings.Contains(text, "\u00a0"):
		return nil, errors.New("it has a no-break space, as web pages have; type a plain one")
	case head == "":
		return nil, errors.New(`write it as LoginModule required name="value";`)
	case rest == "":
		return nil, errors.New(`it ends without its semicolon; if it goes on in the next line, end this one with a backslash and no space after it`)
	case rest != ";":
		return nil, errors.New(`write each option as name="value", in straight quotes, and end with one semicolon`)
	}
	return options, nil
}
