//go:build linux

package hsa

import (
	"strings"

	"github.com/wavejit/wavejit/runtime/internal/texture"
)

//go:generate go test -run TestTheSymbolsAreThoseOfTheTable -update

// unsupported is the rest of ROCr's symbols. The library has them, so that any program links.
const unsupported = `
	agent_get_exception_policies amd_agent_preload amd_ais_file_read amd_ais_file_write amd_counted_queue_acquire
	amd_counted_queue_release amd_enable_logging amd_interop_map_buffer amd_interop_map_buffer_with_size
	amd_interop_unmap_buffer amd_memory_async_batch_copy amd_memory_migrate amd_memory_pool_can_migrate
	amd_portable_close_dmabuf amd_portable_export_dmabuf amd_portable_export_dmabuf_v2 amd_sdma_queue_create
	amd_sdma_queue_destroy amd_sdma_queue_get_info amd_sdma_queue_ring_doorbell amd_signal_get_event_id amd_spm_acquire
	amd_spm_release amd_spm_set_dest_buffer amd_svm_discard_batch_async amd_vmem_export_fabric_handle
	amd_vmem_import_fabric_handle code_object_get_info code_object_get_symbol code_object_get_symbol_from_name
	code_object_iterate_symbols code_object_serialize code_symbol_get_info executable_load_program_code_object
	ext_program_add_module ext_program_create ext_program_destroy ext_program_finalize ext_program_get_info
	ext_program_iterate_modules isa_get_exception_policies isa_get_round_method soft_queue_create ven_amd_pcs_create
	ven_amd_pcs_create_from_id ven_amd_pcs_destroy ven_amd_pcs_flush ven_amd_pcs_iterate_configuration ven_amd_pcs_start
	ven_amd_pcs_stop amd_image_create amd_image_create_v2 ext_image_mipmap_array_get_level`

// bindAll is the table of the API, from which the library's symbols are generated.
func (r *Runtime) bindAll() {
	for name := range strings.FieldsSeq(unsupported) {
		r.functions["hsa_"+name] = func(*Args) uint64 {
			r.sayOnce("hsa_" + name + " is not supported")
			return uint64(errGeneric)
		}
	}
	r.functions["hsa_init"] = bind(r.init)
	r.functions["hsa_shut_down"] = bind(r.shutDown)
	r.functions["hsa_status_string"] = bind(r.statusString)
	r.bindSignals()
	r.bindValue("amd_signal_wait_any", r.signalWaitAny)
	r.bindValue("amd_signal_wait_all", r.signalWaitAll)
	r.bindQueueIndices()
	for name, method := range map[string]any{
		"system_get_info":                  r.systemInfo,
		"extension_get_name":               r.extensionName,
		"system_extension_supported":       r.extensionSupported,
		"system_major_extension_supported": r.majorExtensionSupported,
		"agent_extension_supported":        r.agentExtensionSupported,
		"agent_major_extension_supported":  r.agentMajorExtensionSupported,
		"system_get_extension_table":       r.extensionTable,
		"system_get_major_extension_table": r.majorExtensionTable,

		"iterate_agents":         r.iterateAgents,
		"agent_get_info":         r.agentInfo,
		"agent_iterate_caches":   r.iterateCaches,
		"cache_get_info":         r.cacheInfo,
		"agent_iterate_isas":     r.iterateISAs,
		"isa_from_name":          r.isaFromName,
		"isa_compatible":         r.isaCompatible,
		"isa_get_info":           r.isaInfoIndexed,
		"isa_get_info_alt":       r.isaInfo,
		"isa_iterate_wavefronts": r.iterateWavefronts,
		"wavefront_get_info":     r.wavefrontInfo,
		"amd_coherency_get_type": r.coherency,
		"amd_coherency_set_type": r.setCoherency,

		"amd_agent_set_async_scratch_limit": r.setScratchLimit,

		"agent_iterate_regions":          r.iterateRegions,
		"region_get_info":                r.regionInfo,
		"amd_agent_iterate_memory_pools": r.iteratePools,
		"amd_memory_pool_get_info":       r.poolInfo,
		"amd_agent_memory_pool_get_info": r.agentPoolInfo,

		"memory_allocate":               r.regionAllocate,
		"memory_free":                   r.free,
		"memory_register":               r.register,
		"memory_deregister":             r.deregister,
		"memory_assign_agent":           r.assignAgent,
		"amd_memory_pool_allocate":      r.allocate,
		"amd_memory_pool_free":          r.free,
		"amd_agents_allow_access":       r.allowAccess,
		"amd_memory_lock":               r.lock,
		"amd_memory_lock_to_pool":       r.lockToPool,
		"amd_memory_unlock":             r.unlock,
		"amd_pointer_info":              r.pointerInfo,
		"amd_pointer_info_set_userdata": r.setUserData,
		"amd_svm_attributes_set":        r.setSharedAttributes,
		"amd_svm_attributes_get":        r.sharedAttributes,
		"amd_svm_prefetch_async":        r.prefetch,

		"amd_register_deallocation_callback":   r.addNotice,
		"amd_deregister_deallocation_callback": r.removeNotice,

		"amd_vmem_address_reserve":                  r.reserve,
		"amd_vmem_address_reserve_align":            r.reserveAligned,
		"amd_vmem_address_free":                     r.unreserve,
		"amd_vmem_handle_create":                    r.createPhysical,
		"amd_vmem_handle_release":                   r.releasePhysical,
		"amd_vmem_retain_alloc_handle":              r.retainPhysical,
		"amd_vmem_get_alloc_properties_from_handle": r.physicalInfo,
		"amd_vmem_export_shareable_handle":          r.exportPhysical,
		"amd_vmem_import_shareable_handle":          r.importPhysical,
		"amd_vmem_map":                              r.mapPhysical,
		"amd_vmem_unmap":                            r.unmapPhysical,
		"amd_vmem_set_access":                       r.setAccess,
		"amd_vmem_get_access":                       r.access,

		"amd_ipc_memory_create": r.exportMemory,
		"amd_ipc_memory_attach": r.attachMemory,
		"amd_ipc_memory_detach": r.detachMemory,
		"amd_ipc_signal_create": r.exportSignal,
		"amd_ipc_signal_attach": r.attachSignal,

		"memory_copy":                     r.copyNow,
		"amd_memory_fill":                 r.fill,
		"amd_memory_async_copy":           r.copyAsync,
		"amd_memory_async_copy_on_engine": r.copyAsync, // the direction decides the engine
		"amd_memory_async_copy_rect":      r.copyRectangle,
		"amd_memory_copy_engine_status":   r.copyEngines,

		"amd_memory_get_preferred_copy_engine": r.copyEngines,

		"amd_image_get_info_max_dim":           r.agentInfo,
		"ext_image_get_capability":             r.imageCapability,
		"ext_image_get_capability_with_layout": r.linearImageCapability,
		"ext_image_data_get_info":              r.imageDataInfo,
		"ext_image_data_get_info_v2":           r.imageDataInfoV2,
		"ext_image_data_get_info_with_layout":  r.linearImageDataInfo,
		"ext_image_create":                     r.imageCreate,
		"ext_image_create_v2":                  r.imageCreateV2,
		"ext_image_create_with_layout":         r.linearImageCreate,
		"ext_image_destroy":                    destroyPublished[*texture.Image](r),
		"ext_image_destroy_v2":                 destroyPublished[*texture.Image](r),
		"ext_image_import":                     r.imageImport,
		"ext_image_export":                     r.imageExport,
		"ext_image_copy":                       r.imageCopy,
		"ext_image_clear":                      r.imageClear,
		"ext_sampler_create":                   r.samplerCreate,
		"ext_sampler_create_v2":                r.samplerCreateV2,
		"ext_sampler_destroy":                  destroyPublished[texture.Sampler](r),

		"signal_create":                     r.signalCreate,
		"signal_destroy":                    r.signalDestroy,
		"amd_signal_create":                 r.signalCreateAMD,
		"amd_signal_value_pointer":          r.signalValuePointer,
		"amd_signal_async_handler":          r.addHandler,
		"amd_async_function":                r.addFunction,
		"amd_register_system_event_handler": r.addFaultHandler,
		"signal_group_create":               r.groupCreate,
		"signal_group_destroy":              r.groupDestroy,
		"signal_group_wait_any_relaxed":     r.groupWait,
		"signal_group_wait_any_scacquire":   r.groupWait,

		"queue_create":           r.queueCreate,
		"queue_destroy":          r.queueDestroy,
		"queue_inactivate":       r.queueInactivate,
		"amd_queue_set_priority": r.setPriority,
		"amd_queue_cu_set_mask":  r.setUnitMask,
		"amd_queue_cu_get_mask":  r.unitMask,
		"amd_queue_get_info":     r.queueInfo,

		"amd_profiling_set_profiler_enabled":          r.enableProfiling,
		"amd_profiling_async_copy_enable":             func() status { return success }, // copies are always timed
		"amd_profiling_get_dispatch_time":             r.dispatchTime,
		"amd_profiling_get_async_copy_time":           r.commandTime,
		"amd_profiling_convert_tick_to_system_domain": r.convertTick,

		"code_object_reader_create_from_memory":   r.readMemory,
		"code_object_reader_create_from_file":     r.readFile,
		"code_object_reader_destroy":              r.readerDestroy,
		"code_object_deserialize":                 r.deserialize,
		"code_object_destroy":                     r.codeObjectDestroy,
		"executable_create":                       r.executableCreateOld,
		"executable_create_alt":                   r.executableCreate,
		"executable_destroy":                      r.executableDestroy,
		"executable_load_agent_code_object":       r.load,
		"executable_load_code_object":             r.loadCodeObject,
		"executable_freeze":                       r.freeze,
		"executable_get_info":                     r.executableInfo,
		"executable_validate":                     r.validate,
		"executable_validate_alt":                 r.validateWithOptions,
		"executable_global_variable_define":       r.defineProgramVariable,
		"executable_agent_global_variable_define": r.defineVariable,
		"executable_readonly_variable_define":     r.defineVariable,
		"executable_get_symbol":                   r.symbolInModule,
		"executable_get_symbol_by_name":           r.symbolByName,
		"executable_iterate_symbols":              r.iterateSymbols,
		"executable_iterate_agent_symbols":        r.iterateAgentSymbols,
		"executable_iterate_program_symbols":      r.iterateProgramSymbols,
		"executable_symbol_get_info":              r.symbolInfo,

		"ven_amd_loader_query_host_address":                                   r.hostAddress,
		"ven_amd_loader_query_segment_descriptors":                            r.segments,
		"ven_amd_loader_query_executable":                                     r.executableAt,
		"ven_amd_loader_executable_iterate_loaded_code_objects":               r.iterateObjects,
		"ven_amd_loader_loaded_code_object_get_info":                          r.objectInfo,
		"ven_amd_loader_code_object_reader_create_from_file_with_offset_size": r.readFilePart,
		"ven_amd_loader_iterate_executables":                                  r.iterateExecutables,
	} {
		r.functions["hsa_"+name] = r.afterInit(bind(method))
	}
}

// bindValue binds a function that returns no status. Programs call these for each packet, so they are
// not bound by reflection.
func (r *Runtime) bindValue(name string, f function) {
	r.functions["hsa_"+name], r.givesValue["hsa_"+name] = f, true
}

// bindOrders binds f under each memory order of its kind of access, by the new names and the old.
// Go's atomics are sequentially consistent, which satisfies all.
func (r *Runtime) bindOrders(name string, f function) {
	orders := "relaxed scacquire acquire screlease release scacq_screl acq_rel"
	switch {
	case strings.Contains(name, "load"), strings.Contains(name, "wait"):
		orders = "relaxed scacquire acquire"
	case strings.Contains(name, "silent_store"):
		orders = "relaxed screlease"
	case strings.Contains(name, "store"):
		orders = "relaxed screlease release"
	}
	for order := range strings.FieldsSeq(orders) {
		r.bindValue(name+"_"+order, f)
	}
}
