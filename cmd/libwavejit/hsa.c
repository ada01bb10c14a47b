//go:build linux

// The symbols of libhsa-runtime64.so.1: all that ROCm's has, so that any program links. Each passes
// its name and its arguments to runtime/frontend/hsa, which implements it or says that it does not.

#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include "_cgo_export.h"
#include "clock.h"
#include "hip.h"
#include "startup.h"

#define HSA_STATUS_ERROR 0x1000

typedef uint64_t word;

extern bool wavejit_hsa_called;

static word forward(char *name, size_t length, word *args, word refusal) {
	if (!__atomic_load_n(&wavejit_hsa_called, __ATOMIC_RELAXED)) __atomic_store_n(&wavejit_hsa_called, true, __ATOMIC_RELAXED);
	if (!wavejit_forked()) {
		wavejit_clock_enter();
		word result = wavejitHSACall(name, length, args);
		wavejit_clock_leave();
		return result;
	}
	if (wavejit_inside_exit()) return refusal; // HIP's destructors get answers that let them finish
	wavejit_explain_fork();
	if (strstr(name, "write_index") && !strstr(name, "load")) _exit(1); // it cannot fail, and the work would never run
	return refusal;
}

// Every parameter in the API is an integer, a pointer or a handle, and so takes one register or
// stack slot. One signature therefore serves for all, and the surplus arguments are never used.
#define FUNCTION(name, refusal)                                                                                 \
	word hsa_##name(word a, word b, word c, word d, word e, word f, word g, word h, word i, word j) {           \
		word args[] = {a, b, c, d, e, f, g, h, i, j, (word)__builtin_return_address(0)};                        \
		return forward("hsa_" #name, sizeof "hsa_" #name - 1, args, refusal);                                   \
	}
#define STATUS(name) FUNCTION(name, HSA_STATUS_ERROR)
#define VALUE(name) FUNCTION(name, 0)

#include "hsa_symbols.h"

void *const wavejit_hsa_loader_table[] = {
	hsa_ven_amd_loader_query_host_address,
	hsa_ven_amd_loader_query_segment_descriptors,
	hsa_ven_amd_loader_query_executable,
	hsa_ven_amd_loader_executable_iterate_loaded_code_objects,
	hsa_ven_amd_loader_loaded_code_object_get_info,
	hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size,
	hsa_ven_amd_loader_iterate_executables,
};

void *const wavejit_hsa_image_table[] = {
	hsa_ext_image_get_capability,
	hsa_ext_image_data_get_info,
	hsa_ext_image_create,
	hsa_ext_image_destroy,
	hsa_ext_image_copy,
	hsa_ext_image_import,
	hsa_ext_image_export,
	hsa_ext_image_clear,
	hsa_ext_sampler_create,
	hsa_ext_sampler_destroy,
	hsa_ext_image_get_capability_with_layout,
	hsa_ext_image_data_get_info_with_layout,
	hsa_ext_image_create_with_layout,
	hsa_ext_sampler_create_v2,
};
