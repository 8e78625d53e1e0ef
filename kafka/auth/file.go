package auth

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFileSize is many times the largest bundle of certificates.
const maxFileSize = 4 << 20

func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than %d MiB; is it the right file?", path, maxFileSize>>20)
	}
	return data, err
}

// ReadText reads a file of settings. One with a byte-order mark becomes UTF-8.
func ReadText(path string) (string, error) {
	data, err := readFile(path)
	return decode(data), err
}

func decode(data []byte) string {
	// The decoders replace what they cannot read, and never fail.
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return string(text)
}
