package exec

import "github.com/wavejit/wavejit/runtime/internal/guest"

// MarkRegion begins or ends a region of interest from inside a program that a Session runs.
func MarkRegion(begin bool) { guest.MarkRegion(begin) }
