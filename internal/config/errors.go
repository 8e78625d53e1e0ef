package config

import (
	"errors"
	"fmt"
	"strings"

	"lag_exporter/kafka/auth"
)

// SettingError blames one setting, by a key such as "clusters[0].tls.ca_file".
type SettingError = auth.SettingError

// under blames err on key, or on the setting below key that it blames already.
// It returns nil for nil.
func under(key string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*SettingError](err); ok {
		return &SettingError{Key: join(key, inner.Key), Err: inner.Err}
	}
	return &SettingError{Key: key, Err: err}
}

// require blames key with this message unless ok.
func require(ok bool, key, format string, args ...any) error {
	if ok {
		return nil
	}
	return &SettingError{Key: key, Err: fmt.Errorf(format, args...)}
}

// each checks the items of the list at key.
func each[T any](key string, items []T, check func(*T) error) error {
	for i := range items {
		if err := check(&items[i]); err != nil {
			return under(index(key, i), err)
		}
	}
	return nil
}

// Spell puts the user's name for the setting that err blames in front of it.
func Spell(err error, name func(key string) string) error {
	if blamed, ok := errors.AsType[*SettingError](err); ok {
		return fmt.Errorf("%s: %w", name(blamed.Key), blamed.Err)
	}
	return err
}

func index(key string, i int) string { return fmt.Sprintf("%s[%d]", key, i) }

func join(key, inner string) string {
	if key == "" || inner == "" || inner[0] == '[' {
		return key + inner
	}
	return key + "." + inner
}

// nearest looks key up in names, or else the closest section that holds it.
func nearest[T any](names map[string]T, key string) (T, bool) {
	for {
		if name, ok := names[key]; ok || key == "" {
			return name, ok
		}
		key = key[:max(strings.LastIndexAny(key, ".["), 0)]
	}
}
