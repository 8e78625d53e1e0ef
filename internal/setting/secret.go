package setting

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// Secret is a password, or where to find it. It never prints its text.
type Secret struct {
	Text string `yaml:"-" json:"-"`
	File string `yaml:"file"`
	Env  string `yaml:"env"` // the name of a variable
}

// UnmarshalText takes the secret itself.
func (s *Secret) UnmarshalText(text []byte) error {
	s.Text = string(text)
	return nil
}

func (s Secret) String() string { return "<secret>" }

// GoString covers the verb %#v.
func (s Secret) GoString() string { return s.String() }

// IsSet reports whether the secret was given in any way.
func (s Secret) IsSet() bool { return s != Secret{} }

// Read returns the secret as it is now, which is empty if it is not set. A
// file's byte-order mark and final line ends are not part of it. An error does not
// name a missing file or variable, since people put the secret itself there by mistake.
func (s Secret) Read() (string, error) {
	switch s {
	case Secret{Text: s.Text}:
		return s.Text, nil
	case Secret{Env: s.Env}:
		if text := os.Getenv(s.Env); text != "" {
			return text, nil
		}
		return "", errors.New("its environment variable is not set")
	case Secret{File: s.File}:
		text, err := ReadText(s.File)
		if failure, ok := errors.AsType[*fs.PathError](err); ok {
			return "", fmt.Errorf("cannot %s its file: %w", failure.Op, failure.Err)
		}
		if text = strings.TrimRight(text, "\r\n"); err == nil && text == "" {
			err = fmt.Errorf("%s is empty", s.File)
		}
		return text, err
	}
	return "", errors.New("it is given in two ways; keep one of text, file and environment")
}
