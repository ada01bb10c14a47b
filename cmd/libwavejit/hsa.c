//go:build linux

// The symbols of libhsa-runtime64.so.1: all that ROCm's has, so that any program links. Each passes
// its name and its arguments to runtime/hsa, which implements it or says that it does not.

#include <stdint.h>
#include <string.h>

#include "_cgo_export.h"
#include "startup.h"

#define HSA_STATUS_ERROR 0x1000

typedef uint64_t word;

extern bool wavejit_hsa_called;

static word forward(char *name, size_t length, word *args, word refusal) {
	if (!__atomic_load_n(&wavejit_hsa_called, __ATOMIC_RELAXED)) __atomic_store_n(&wavejit_hsa_called, true, __ATOMIC_RELAXED);
	if (!wavejit_forked()) return wavejitHSACall(name, length, args);
	// HIP's destructors call here when a forked child exits, and get answers that let them finish.
	if (strstr(name, "create") || strstr(name, "allocate") || strstr(name, "write_index")) wavejit_explain_fork();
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

// The memory orders of each kind of access, with their older names.
#define LOAD(name) VALUE(name##_relaxed) VALUE(name##_scacquire) VALUE(name##_acquire)
#define STORE(name) VALUE(name##_relaxed) VALUE(name##_screlease) VALUE(name##_release)
#define UPDATE(name) \
	LOAD(name) VALUE(name##_screlease) VALUE(name##_release) VALUE(name##_scacq_screl) VALUE(name##_acq_rel)

LOAD(signal_load) LOAD(signal_wait) STORE(signal_store)
VALUE(signal_silent_store_relaxed) VALUE(signal_silent_store_screlease) VALUE(amd_signal_wait_any)
UPDATE(signal_add) UPDATE(signal_subtract) UPDATE(signal_and) UPDATE(signal_or) UPDATE(signal_xor)
UPDATE(signal_exchange) UPDATE(signal_cas)
LOAD(queue_load_read_index) LOAD(queue_load_write_index) STORE(queue_store_read_index) STORE(queue_store_write_index)
UPDATE(queue_add_write_index) UPDATE(queue_cas_write_index)

// The core API.
STATUS(agent_extension_supported) STATUS(agent_get_exception_policies) STATUS(agent_get_info)
STATUS(agent_iterate_caches) STATUS(agent_iterate_isas) STATUS(agent_iterate_regions)
STATUS(agent_major_extension_supported) STATUS(cache_get_info) STATUS(code_object_deserialize)
STATUS(code_object_destroy) STATUS(code_object_get_info) STATUS(code_object_get_symbol)
STATUS(code_object_get_symbol_from_name) STATUS(code_object_iterate_symbols)
STATUS(code_object_reader_create_from_file) STATUS(code_object_reader_create_from_memory)
STATUS(code_object_reader_destroy) STATUS(code_object_serialize) STATUS(code_symbol_get_info)
STATUS(executable_agent_global_variable_define) STATUS(executable_create) STATUS(executable_create_alt)
STATUS(executable_destroy) STATUS(executable_freeze) STATUS(executable_get_info) STATUS(executable_get_symbol)
STATUS(executable_get_symbol_by_name) STATUS(executable_global_variable_define)
STATUS(executable_iterate_agent_symbols) STATUS(executable_iterate_program_symbols)
STATUS(executable_iterate_symbols) STATUS(executable_load_agent_code_object) STATUS(executable_load_code_object)
STATUS(executable_load_program_code_object) STATUS(executable_readonly_variable_define)
STATUS(executable_symbol_get_info) STATUS(executable_validate) STATUS(executable_validate_alt)
STATUS(extension_get_name) STATUS(init) STATUS(isa_compatible) STATUS(isa_from_name)
STATUS(isa_get_exception_policies) STATUS(isa_get_info) STATUS(isa_get_info_alt) STATUS(isa_get_round_method)
STATUS(isa_iterate_wavefronts) STATUS(iterate_agents) STATUS(memory_allocate) STATUS(memory_assign_agent)
STATUS(memory_copy) STATUS(memory_deregister) STATUS(memory_free) STATUS(memory_register) STATUS(queue_create)
STATUS(queue_destroy) STATUS(queue_inactivate) STATUS(region_get_info) STATUS(shut_down) STATUS(signal_create)
STATUS(signal_destroy) STATUS(signal_group_create) STATUS(signal_group_destroy)
STATUS(signal_group_wait_any_relaxed) STATUS(signal_group_wait_any_scacquire) STATUS(soft_queue_create)
STATUS(status_string) STATUS(system_extension_supported) STATUS(system_get_extension_table) STATUS(system_get_info)
STATUS(system_get_major_extension_table) STATUS(system_major_extension_supported) STATUS(wavefront_get_info)

// AMD's extensions.
STATUS(amd_agent_iterate_memory_pools) STATUS(amd_agent_memory_pool_get_info)
STATUS(amd_agent_set_async_scratch_limit) STATUS(amd_agents_allow_access) STATUS(amd_async_function)
STATUS(amd_coherency_get_type) STATUS(amd_coherency_set_type) STATUS(amd_deregister_deallocation_callback)
STATUS(amd_enable_logging) STATUS(amd_image_create) STATUS(amd_image_get_info_max_dim)
STATUS(amd_interop_map_buffer) STATUS(amd_interop_unmap_buffer) STATUS(amd_ipc_memory_attach)
STATUS(amd_ipc_memory_create) STATUS(amd_ipc_memory_detach) STATUS(amd_ipc_signal_attach)
STATUS(amd_ipc_signal_create) STATUS(amd_memory_async_copy) STATUS(amd_memory_async_copy_on_engine)
STATUS(amd_memory_async_copy_rect) STATUS(amd_memory_copy_engine_status) STATUS(amd_memory_fill)
STATUS(amd_memory_lock) STATUS(amd_memory_lock_to_pool) STATUS(amd_memory_migrate) STATUS(amd_memory_pool_allocate)
STATUS(amd_memory_pool_can_migrate) STATUS(amd_memory_pool_free) STATUS(amd_memory_pool_get_info)
STATUS(amd_memory_unlock) STATUS(amd_pointer_info) STATUS(amd_pointer_info_set_userdata)
STATUS(amd_portable_close_dmabuf) STATUS(amd_portable_export_dmabuf) STATUS(amd_profiling_async_copy_enable)
STATUS(amd_profiling_convert_tick_to_system_domain) STATUS(amd_profiling_get_async_copy_time)
STATUS(amd_profiling_get_dispatch_time) STATUS(amd_profiling_set_profiler_enabled) STATUS(amd_queue_cu_get_mask)
STATUS(amd_queue_cu_set_mask) STATUS(amd_queue_get_info) STATUS(amd_queue_set_priority)
STATUS(amd_register_deallocation_callback) STATUS(amd_register_system_event_handler)
STATUS(amd_signal_async_handler) STATUS(amd_signal_create) STATUS(amd_signal_value_pointer)
STATUS(amd_spm_acquire) STATUS(amd_spm_release) STATUS(amd_spm_set_dest_buffer)
STATUS(amd_svm_attributes_get) STATUS(amd_svm_attributes_set)
STATUS(amd_svm_prefetch_async) STATUS(amd_vmem_address_free) STATUS(amd_vmem_address_reserve)
STATUS(amd_vmem_address_reserve_align) STATUS(amd_vmem_export_shareable_handle) STATUS(amd_vmem_get_access)
STATUS(amd_vmem_get_alloc_properties_from_handle) STATUS(amd_vmem_handle_create) STATUS(amd_vmem_handle_release)
STATUS(amd_vmem_import_shareable_handle) STATUS(amd_vmem_map) STATUS(amd_vmem_retain_alloc_handle)
STATUS(amd_vmem_set_access) STATUS(amd_vmem_unmap)

// Images and the finalizer.
STATUS(ext_image_clear) STATUS(ext_image_copy) STATUS(ext_image_create) STATUS(ext_image_create_with_layout)
STATUS(ext_image_data_get_info) STATUS(ext_image_data_get_info_with_layout) STATUS(ext_image_destroy)
STATUS(ext_image_export) STATUS(ext_image_get_capability) STATUS(ext_image_get_capability_with_layout)
STATUS(ext_image_import) STATUS(ext_program_add_module) STATUS(ext_program_create) STATUS(ext_program_destroy)
STATUS(ext_program_finalize) STATUS(ext_program_get_info) STATUS(ext_program_iterate_modules)
STATUS(ext_sampler_create) STATUS(ext_sampler_destroy)

// PC sampling.
STATUS(ven_amd_pcs_create) STATUS(ven_amd_pcs_create_from_id) STATUS(ven_amd_pcs_destroy) STATUS(ven_amd_pcs_flush)
STATUS(ven_amd_pcs_iterate_configuration) STATUS(ven_amd_pcs_start) STATUS(ven_amd_pcs_stop)

// The loader extension.
STATUS(ven_amd_loader_query_host_address) STATUS(ven_amd_loader_query_segment_descriptors)
STATUS(ven_amd_loader_query_executable) STATUS(ven_amd_loader_executable_iterate_loaded_code_objects)
STATUS(ven_amd_loader_loaded_code_object_get_info) STATUS(ven_amd_loader_iterate_executables)
STATUS(ven_amd_loader_code_object_reader_create_from_file_with_offset_size)

void *const wavejit_hsa_loader_table[] = {
	hsa_ven_amd_loader_query_host_address,
	hsa_ven_amd_loader_query_segment_descriptors,
	hsa_ven_amd_loader_query_executable,
	hsa_ven_amd_loader_executable_iterate_loaded_code_objects,
	hsa_ven_amd_loader_loaded_code_object_get_info,
	hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size,
	hsa_ven_amd_loader_iterate_executables,
};
