package textfile

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const sample = "model,price\r\nH100,6.88 €\r\n"

func write(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func zipped(content []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(content)
	_ = w.Close()
	return out.Bytes()
}

func utf16(order unicode.Endianness, bom unicode.BOMPolicy) []byte {
	encoded, _ := unicode.UTF16(order, bom).NewEncoder().Bytes([]byte(sample))
	return encoded
}

func TestEveryEncodingReadsAlike(t *testing.T) {
	for name, content := range map[string][]byte{
		"plain":                []byte(sample),
		"BOM":                  []byte("\ufeff" + sample),
		"UTF-16LE":             utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":             utf16(unicode.BigEndian, unicode.UseBOM),
		"UTF-16LE with no BOM": utf16(unicode.LittleEndian, unicode.IgnoreBOM),
		"UTF-16BE with no BOM": utf16(unicode.BigEndian, unicode.IgnoreBOM),
	} {
		for form, content := range map[string][]byte{name: content, name + ", gzipped": zipped(content)} {
			if got, err := Read(write(t, content), 100); err != nil || string(got) != sample {
				t.Errorf("%s: got %q, %v", form, got, err)
			}
		}
	}
}

func TestShortFiles(t *testing.T) {
	for _, content := range []string{"", "a", "{}\n"} {
		if got, err := Read(write(t, []byte(content)), 100); err != nil || string(got) != content {
			t.Errorf("%q: got %q, %v", content, got, err)
		}
	}
}

func TestErrorsNameTheFile(t *testing.T) {
	whole := zipped([]byte(strings.Repeat(sample, 20)))
	for want, path := range map[string]string{
		"no such file":       filepath.Join(t.TempDir(), "absent"),
		"is a directory":     t.TempDir(),
		"cut off":            write(t, whole[:len(whole)-6]),
		"save it as CSV":     write(t, []byte("PK\x03\x04workbook")),
		"larger than 16 KiB": write(t, zipped(make([]byte, 1<<20))),
	} {
		_, err := Read(path, 16<<10)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Count(err.Error(), path) != 1 {
			t.Errorf("got %v, want %q and the path once", err, want)
		}
	}
}
