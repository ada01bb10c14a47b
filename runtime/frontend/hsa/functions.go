//go:build linux

package hsa

// bindAll lists the API. cmd/libwavejit/hsa.c lists its symbols.
func (r *Runtime) bindAll() {
	r.functions["hsa_init"] = bind(r.init)
	r.functions["hsa_shut_down"] = bind(r.shutDown)
	r.functions["hsa_status_string"] = bind(r.statusString)
	r.bindSignals()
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
		"isa_get_info":           r.isaInfoIndexed,
		"isa_get_info_alt":       r.isaInfo,
		"isa_iterate_wavefronts": r.iterateWavefronts,
		"wavefront_get_info":     r.wavefrontInfo,
		"amd_coherency_get_type": r.coherency,
		"amd_coherency_set_type": r.setCoherency,

		"agent_iterate_regions":          r.iteratePools,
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

		"memory_copy":                     r.copyNow,
		"amd_memory_fill":                 r.fill,
		"amd_memory_async_copy":           r.copyAsync,
		"amd_memory_async_copy_on_engine": r.copyAsync, // the direction decides the engine
		"amd_memory_async_copy_rect":      r.copyRectangle,
		"amd_memory_copy_engine_status":   r.copyEngines,

		"signal_create":                     r.signalCreate,
		"signal_destroy":                    r.signalDestroy,
		"amd_signal_create":                 r.signalCreateAMD,
		"amd_signal_value_pointer":          r.signalValuePointer,
		"amd_signal_async_handler":          r.addHandler,
		"amd_async_function":                r.addFunction,
		"amd_register_system_event_handler": r.addFaultHandler,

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
		"executable_create":                       r.executableCreateOld,
		"executable_create_alt":                   r.executableCreate,
		"executable_destroy":                      r.executableDestroy,
		"executable_load_agent_code_object":       r.load,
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

// bindOrders binds f under every memory order: Go's atomics are sequentially consistent. Programs
// call these functions for each packet, so they are not bound by reflection.
func (r *Runtime) bindOrders(name string, f function) {
	for _, order := range []string{"relaxed", "acquire", "release", "acq_rel", "scacquire", "screlease", "scacq_screl"} {
		r.functions["hsa_"+name+"_"+order] = f
	}
}
