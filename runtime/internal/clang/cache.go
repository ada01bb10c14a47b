package clang

import (
	"bytes"
	"compress/gzip"
	"encoding/gob"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/wavejit/wavejit/internal/files"
)

// keepFor is how long an entry outlives its last use.
const keepFor = 30 * 24 * time.Hour

// CacheDir returns the folder of cached builds, under $WAVEJIT_CACHE or else the user's cache.
func CacheDir() (string, error) {
	const format = "clang-v1"
	if dir := os.Getenv("WAVEJIT_CACHE"); dir != "" {
		return filepath.Join(dir, format), nil
	}
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "wavejit", format), err
}

// loadCached treats a damaged entry, which fails gzip's checksum, as absent.
func loadCached(key string) (out Output, ok bool) {
	dir, err := CacheDir()
	if err != nil {
		return out, false
	}
	path := filepath.Join(dir, key)
	stored, err := os.ReadFile(path)
	if err != nil {
		return out, false
	}
	unzip, err := gzip.NewReader(bytes.NewReader(stored))
	if err != nil {
		return out, false
	}
	data, err := io.ReadAll(unzip)
	if err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(&out) != nil {
		return out, false
	}
	_ = os.Chtimes(path, time.Time{}, time.Now())
	return out, true
}

func storeCached(key string, out Output) error {
	dir, err := CacheDir()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if strings.HasPrefix(key, "00") { // one store in 256
		prune(dir)
	}
	return files.Write(filepath.Join(dir, key), func(w io.Writer) error {
		zip := gzip.NewWriter(w)
		return errors.Join(gob.NewEncoder(zip).Encode(out), zip.Close())
	})
}

func prune(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keepFor {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
