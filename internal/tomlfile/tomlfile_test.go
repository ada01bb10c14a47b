package tomlfile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/wavejit/wavejit/internal/tomlfile"
)

func TestLimits(t *testing.T) {
	var keys []string
	for i := range 50_001 {
		keys = append(keys, fmt.Sprintf("k%d = 1", i))
	}
	for _, text := range []string{strings.Join(keys, "\n"), "a = [{" + strings.Join(keys, ",") + "}]", strings.Repeat("a.", 50_000) + "a = 1"} {
		_, err := tomlfile.Parse("my.toml", []byte(text))
		assert.EqualError(t, err, "my.toml: the file has more than the limit of 50000 keys")
	}
	_, err := tomlfile.Parse("my.toml", []byte("\na = "+strings.Repeat("[", 1<<20)))
	assert.ErrorContains(t, err, "my.toml:2: ")
}

func TestNoBreakSpacesAreSpaces(t *testing.T) {
	file, err := tomlfile.Parse("my.toml", []byte("a\u00a0=\u00a01\n\u00a0\u00a0b = 2"))
	if assert.NoError(t, err) {
		assert.Equal(t, map[string]any{"a": int64(1), "b": int64(2)}, file.Values)
	}
}
