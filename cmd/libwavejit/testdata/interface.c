// Runs saxpy through wavejit_api.h, and provokes each status that a launch can have from C.
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wavejit_api.h>

static char *reply;

static wavejit_handle handle_after(wavejit_status status) {
	assert(status == WAVEJIT_OK);
	wavejit_handle handle = strtoull(strstr(reply, "\"handle\":") + strlen("\"handle\":"), NULL, 10);
	wavejit_free(reply);
	return handle;
}

int main(int argc, char **argv) {
	static char code[1 << 20];
	size_t size = fread(code, 1, sizeof code, fopen(argv[1], "rb"));
	wavejit_handle gpu = handle_after(wavejit_open("{\"gpu\": \"mi355x\"}", &reply));
	wavejit_handle module = handle_after(wavejit_load(gpu, code, size, &reply));
	wavejit_handle kernel = handle_after(wavejit_find(module, "saxpy", &reply));

	float x[] = {1, 2, 3, 4}, y[] = {10, 20, 30, 40};
	struct {
		wavejit_launch_header header;
		wavejit_argument arguments[6];
	} launch = {
		{.kernel = kernel, .dimensions = 1, .grid = {256}, .group = {256}, .argument_count = 6},
		{
			{WAVEJIT_POINTER, {.address = y}},
			{WAVEJIT_POINTER, {.address = x}},
			{WAVEJIT_REAL, {.as_real = 2}},
			{WAVEJIT_SIGNED, {.as_signed = 4}},
			{WAVEJIT_BORROW, {.address = y}, sizeof y},
			{WAVEJIT_BORROW, {.address = x}, sizeof x},
		},
	};
	assert(wavejit_launch(&launch.header, &reply) == WAVEJIT_OK && !reply);
	printf("%g %g %g %g\n", y[0], y[1], y[2], y[3]);

	launch.header.argument_count = 5;
	assert(wavejit_launch(&launch.header, NULL) == WAVEJIT_FAULT);
	launch.arguments[0].kind = 99;
	assert(wavejit_launch(&launch.header, NULL) == WAVEJIT_INVALID);
	assert(wavejit_launch(NULL, NULL) == WAVEJIT_INVALID);
	assert(wavejit_open(NULL, NULL) == WAVEJIT_INVALID);
	assert(wavejit_find(gpu, "saxpy", NULL) == WAVEJIT_INVALID);
	assert(wavejit_find(module, "other", NULL) == WAVEJIT_NOT_FOUND);
	assert(wavejit_release(gpu, NULL) == WAVEJIT_OK);
	assert(wavejit_launch(&launch.header, NULL) == WAVEJIT_CLOSED);
}
