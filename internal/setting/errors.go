// Package setting holds what the settings of several packages are made of: a
// [Secret], a [Filter], and an [Error] that says which setting is wrong.
package setting

import (
	"errors"
	"fmt"
	"strings"
)

// Error is a fault in one setting. Its message leaves the setting out, so that
// the caller can name it as the user gave it: by a flag, a variable or a line of a file.
type Error struct {
	Key string // the path of YAML keys, such as "clusters[0].tls.ca_file"
	Err error
}

func (e *Error) Error() string { return e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }

// WithKey returns err as an [*Error] about the setting at key. If err has a key
// already, that one is taken to be inside key. It returns nil for nil.
func WithKey(key string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*Error](err); ok {
		return &Error{Key: Join(key, inner.Key), Err: inner.Err}
	}
	return &Error{Key: key, Err: err}
}

// Errorf returns an [*Error] about the setting at key.
func Errorf(key, format string, args ...any) error {
	return &Error{Key: key, Err: fmt.Errorf(format, args...)}
}

// Require returns nil if ok, and otherwise what [Errorf] does.
func Require(ok bool, key, format string, args ...any) error {
	if ok {
		return nil
	}
	return Errorf(key, format, args...)
}

// Each checks the items of the list at key, and returns the first error with its item's key.
func Each[T any](key string, items []T, check func(*T) error) error {
	for i := range items {
		if err := check(&items[i]); err != nil {
			return WithKey(Index(key, i), err)
		}
	}
	return nil
}

// Index returns the key of an item of the list at key.
func Index(key string, i int) string { return fmt.Sprintf("%s[%d]", key, i) }

// Join returns the key of a setting in the section at key.
func Join(key, inner string) string {
	if key == "" || inner == "" || inner[0] == '[' {
		return key + inner
	}
	return key + "." + inner
}

// Nearest looks key up in names, or else the closest section that holds it.
func Nearest[T any](names map[string]T, key string) (T, bool) {
	for {
		if name, ok := names[key]; ok || key == "" {
			return name, ok
		}
		key = key[:max(strings.LastIndexAny(key, ".["), 0)]
	}
}
