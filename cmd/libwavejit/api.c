//go:build linux

// The functions of wavejit_api.h.

#include <stdlib.h>
#include <string.h>

#include "../../include/wavejit_api.h"
#include "_cgo_export.h"
#include "api.h"
#include "startup.h"

static wavejit_status call(enum api_function function, wavejit_handle handle, const void *data, size_t size, char **reply) {
	if (reply) *reply = NULL;
	if (!wavejit_forked()) return wavejitAPICall(function, handle, (void *)data, data ? size : 0, reply);
	_Static_assert(WAVEJIT_FORKED == 9, "the reply spells it out");
	if (reply)
		*reply = strdup("{\"status\":9,\"error\":\"a process forked after a GPU's first use cannot use one: fork earlier, or spawn\"}");
	return WAVEJIT_FORKED;
}

static wavejit_status call_with_text(enum api_function function, wavejit_handle handle, const char *text, char **reply) {
	return call(function, handle, text, text ? strlen(text) : 0, reply);
}

wavejit_status wavejit_open(const char *options, char **reply) { return call_with_text(API_OPEN, 0, options, reply); }

wavejit_status wavejit_load(wavejit_handle gpu, const void *code, size_t size, char **reply) {
	return call(API_LOAD, gpu, code, size, reply);
}

wavejit_status wavejit_compile(wavejit_handle gpu, const char *source, char **reply) {
	return call_with_text(API_COMPILE, gpu, source, reply);
}

wavejit_status wavejit_find(wavejit_handle module, const char *name, char **reply) {
	return call_with_text(API_FIND, module, name, reply);
}

wavejit_status wavejit_launch(const wavejit_launch_header *launch, char **reply) {
	bool watching = launch && launch->flags & WAVEJIT_STOP_ON_SIGINT && sigint_watch();
	wavejit_status status = call(API_LAUNCH, 0, launch, sizeof *launch, reply);
	if (watching) sigint_unwatch();
	return status;
}

wavejit_status wavejit_total(wavejit_handle gpu, char **reply) { return call(API_TOTAL, gpu, NULL, 0, reply); }

wavejit_status wavejit_evict(wavejit_handle gpu, char **reply) { return call(API_EVICT, gpu, NULL, 0, reply); }

wavejit_status wavejit_release(wavejit_handle handle, char **reply) { return call(API_RELEASE, handle, NULL, 0, reply); }

void wavejit_free(char *reply) { free(reply); }
