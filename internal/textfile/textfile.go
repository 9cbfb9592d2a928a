// Package textfile reads text files as UTF-8, or as their byte order mark says.
package textfile

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns r as UTF-8.
func Decode(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// Read returns a whole file as UTF-8, and refuses one longer than limit bytes.
func Read(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(Decode(file), limit+1))
	if err == nil && int64(len(text)) > limit {
		err = fmt.Errorf("%s is larger than the limit of %d MiB", path, limit>>20)
	}
	return text, err
}
