//go:build linux

// The functions that wavejit.h looks up.

#include <stdlib.h>

#include "_cgo_export.h"
#include "startup.h"

// Runs before main, so it must not start Go, which reads the environment when it does start.
void wavejit_region_expect(void) { setenv("WAVEJIT_WARM_CACHES", "1", 1); }

void wavejit_region_begin(void) {
	if (!wavejit_forked()) wavejitMarkRegion(1);
}

void wavejit_region_end(void) {
	if (!wavejit_forked()) wavejitMarkRegion(0);
}
