package opencl

import (
	"bytes"
	"slices"
	"strings"

	"github.com/wavejit/wavejit/isa"
)

// extensions returns those that the device lists.
func extensions(target *isa.Target) []string {
	names := []string{
		"cl_khr_fp64", "cl_khr_fp16", "cl_khr_byte_addressable_store",
		"cl_khr_global_int32_base_atomics", "cl_khr_global_int32_extended_atomics",
		"cl_khr_local_int32_base_atomics", "cl_khr_local_int32_extended_atomics",
		"cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics", "cl_amd_media_ops", "cl_amd_media_ops2",
	}
	if target.HasImages() {
		names = append(names, "cl_khr_3d_image_writes", "cl_khr_image2d_from_buffer")
	}
	return names
}

// languageFeatures are what clang switches along with the extensions, though no device lists them there.
var languageFeatures = []string{
	"__cl_clang_bitfields", "__cl_clang_function_pointers", "__cl_clang_non_portable_kernel_param_types", "__cl_clang_variadic_functions",
	"__opencl_c_fp64", "__opencl_c_generic_address_space", "__opencl_c_program_scope_global_variables",
	"__opencl_c_atomic_order_acq_rel", "__opencl_c_atomic_order_seq_cst", "__opencl_c_atomic_scope_device",
	"__opencl_c_atomic_scope_all_devices", "__opencl_c_work_group_collective_functions",
}

// deviceOptions makes clang define the macros that describe the device, and no other extension's.
func deviceOptions(target *isa.Target) []string {
	// The sub-group functions of OpenCL C 2.0 work, though their extension's host function is lacking.
	options := []string{"-cl-std=CL1.2", "-D__OPENCL_VERSION__=120", "-D__opencl_subgroup_builtins"}
	enabled := slices.Concat(extensions(target), languageFeatures)
	if target.HasImages() {
		options = append(options, "-D__IMAGE_SUPPORT__", "-Dcl_khr_image2d_from_buffer") // clang knows neither
		enabled = append(enabled, "__opencl_c_images", "__opencl_c_read_write_images", "__opencl_c_3d_image_writes")
	}
	return append(options, "-Xclang", "-cl-ext=-all,+"+strings.Join(enabled, ",+"))
}

// withMediaFunctions declares AMD's for source that may use them. Older clangs have them only in their
// full header, which is slow, and claims an extension.
func withMediaFunctions(source []byte) []byte {
	if !bytes.Contains(source, []byte("amd_")) {
		return source
	}
	const declarations, byteOrderMark = "#include <opencl-c.h>\n#undef cl_khr_depth_images\n#line 1\n", "\uFEFF"
	return append([]byte(declarations), bytes.TrimPrefix(source, []byte(byteOrderMark))...)
}
