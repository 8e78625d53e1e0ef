package setting

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFileSize is many times the largest bundle of certificates.
const MaxFileSize = 4 << 20

// ReadFile reads a small file, and refuses a large one.
func ReadFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, MaxFileSize+1))
	if len(data) > MaxFileSize {
		return nil, fmt.Errorf("%s is larger than %d MiB; is it the right file?", path, MaxFileSize>>20)
	}
	return data, err
}

// ReadText reads a file of settings. One with a byte-order mark becomes UTF-8.
func ReadText(path string) (string, error) {
	data, err := ReadFile(path)
	return Decode(data), err
}

// Decode turns text with a byte-order mark into UTF-8.
func Decode(data []byte) string {
	// The decoders replace what they cannot read, and never fail.
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return string(text)
}
