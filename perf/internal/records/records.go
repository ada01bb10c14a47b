// Package records reads result records.
package records

import (
	"encoding/json"
	"fmt"

	"github.com/wavejit/wavejit/internal/files"
	"github.com/wavejit/wavejit/runtime"
)

const maxSize = 4 << 30

// Read reads a record of the present schema.
func Read(path string) (*runtime.Result, error) {
	text, err := files.Read(path, maxSize)
	if err != nil {
		return nil, err
	}
	var record runtime.Result
	err = json.Unmarshal(files.Text(text), &record)
	switch schema := runtime.NewResult("").Schema; {
	case record.Schema != 0 && record.Schema != schema:
		return nil, fmt.Errorf("%s has schema %d, and this wavejit reads schema %d", path, record.Schema, schema)
	case err != nil:
		return nil, fmt.Errorf("%s is no result record: %w", path, err)
	case record.Schema == 0:
		return nil, fmt.Errorf("%s is no result record: it has no schema", path)
	}
	return &record, nil
}
