// Uses HSA directly: lists agents, pools and ISAs, and then runs the kernel `k` of the code object
// that the argument names, behind a barrier, and has it fault.

#include <fcntl.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <hsa/hsa_ven_amd_loader.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition)                                  \
	do {                                                  \
		if (!(condition)) {                               \
			printf("FAILED %d: %s\n", __LINE__, #condition); \
			exit(1);                                      \
		}                                                 \
	} while (0)
#define HSA(call) CHECK((call) == HSA_STATUS_SUCCESS)

static hsa_agent_t gpu;
static hsa_amd_memory_pool_t kernargs;

static hsa_status_t list_pool(hsa_amd_memory_pool_t pool, void *on_gpu) {
	hsa_amd_segment_t segment;
	uint32_t flags;
	size_t size;
	HSA(hsa_amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_SEGMENT, &segment));
	HSA(hsa_amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &flags));
	HSA(hsa_amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_SIZE, &size));
	printf("  %s", segment == HSA_AMD_SEGMENT_GROUP ? "group" : flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED ? "fine" : "coarse");
	if (flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT) printf(" kernarg"), kernargs = pool;
	if (on_gpu) printf(" %zu KiB", size >> 10);
	puts("");
	return HSA_STATUS_SUCCESS;
}

static hsa_status_t list_isa(hsa_isa_t isa, void *unused) {
	char name[128] = {0};
	HSA(hsa_isa_get_info_alt(isa, HSA_ISA_INFO_NAME, name));
	printf("  %s\n", name);
	return HSA_STATUS_SUCCESS;
}

static hsa_status_t list_agent(hsa_agent_t agent, void *unused) {
	char name[64];
	hsa_device_type_t type;
	HSA(hsa_agent_get_info(agent, HSA_AGENT_INFO_NAME, name));
	HSA(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
	puts(name);
	if (type == HSA_DEVICE_TYPE_GPU) gpu = agent;
	HSA(hsa_amd_agent_iterate_memory_pools(agent, list_pool, type == HSA_DEVICE_TYPE_GPU ? &gpu : NULL));
	return hsa_agent_iterate_isas(agent, list_isa, NULL);
}

static uint64_t load_kernel(const char *path) {
	hsa_code_object_reader_t reader;
	hsa_executable_t executable, found;
	hsa_executable_symbol_t symbol;
	hsa_ven_amd_loader_1_00_pfn_t loader;
	uint64_t kernel;
	HSA(hsa_code_object_reader_create_from_file(open(path, O_RDONLY), &reader));
	HSA(hsa_executable_create_alt(HSA_PROFILE_BASE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, NULL, &executable));
	HSA(hsa_executable_load_agent_code_object(executable, gpu, reader, NULL, NULL));
	HSA(hsa_executable_freeze(executable, NULL));
	CHECK(hsa_executable_load_agent_code_object(executable, gpu, reader, NULL, NULL) == HSA_STATUS_ERROR_FROZEN_EXECUTABLE);
	CHECK(hsa_executable_get_symbol_by_name(executable, "none", &gpu, &symbol) == HSA_STATUS_ERROR_INVALID_SYMBOL_NAME);
	HSA(hsa_executable_get_symbol_by_name(executable, "k.kd", &gpu, &symbol));
	HSA(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &kernel));
	HSA(hsa_system_get_major_extension_table(HSA_EXTENSION_AMD_LOADER, 1, sizeof loader, &loader));
	HSA(loader.hsa_ven_amd_loader_query_executable((void *)kernel, &found));
	CHECK(found.handle == executable.handle);
	return kernel;
}

static void submit(hsa_queue_t *queue, const void *packet, hsa_packet_type_t type) {
	uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
	uint16_t *slot = (uint16_t *)queue->base_address + 32 * (index % queue->size);
	memcpy(slot + 1, (const uint16_t *)packet + 1, 62);
	__atomic_store_n(slot, type, __ATOMIC_RELEASE);
	hsa_signal_store_screlease(queue->doorbell_signal, index);
}

static hsa_signal_value_t await_zero(hsa_signal_t signal, uint64_t ticks) {
	return hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_EQ, 0, ticks, HSA_WAIT_STATE_BLOCKED);
}

static hsa_status_t on_fault(const hsa_amd_event_t *event, void *done) {
	printf("fault at %#lx\n", event->memory_fault.virtual_address);
	hsa_signal_store_screlease(*(hsa_signal_t *)done, 0);
	return HSA_STATUS_SUCCESS;
}

int main(int argc, char **argv) {
	CHECK(argc == 2);
	int status;
	if (fork() > 0) return wait(&status) < 0 || status != 0; // a child that was forked before any call can start
	CHECK(hsa_iterate_agents(list_agent, NULL) == HSA_STATUS_ERROR_NOT_INITIALIZED);
	HSA(hsa_init());
	HSA(hsa_iterate_agents(list_agent, NULL));

	hsa_queue_t *queue;
	hsa_signal_t never, gate, done;
	uint32_t **args, out[64], *pinned;
	CHECK(hsa_queue_create(gpu, 100, HSA_QUEUE_TYPE_MULTI, NULL, NULL, 0, 0, &queue) == HSA_STATUS_ERROR_INVALID_ARGUMENT);
	HSA(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_MULTI, NULL, NULL, 0, 0, &queue));
	HSA(hsa_signal_create(1, 0, NULL, &never));
	HSA(hsa_signal_create(1, 0, NULL, &gate));
	HSA(hsa_signal_create(1, 0, NULL, &done));
	HSA(hsa_amd_memory_pool_allocate(kernargs, 512, 0, (void **)&args));
	HSA(hsa_amd_memory_lock(out, sizeof out, NULL, 0, (void **)&pinned));
	args[0] = pinned;

	hsa_barrier_or_packet_t barrier = {.dep_signal = {never, gate}};
	hsa_kernel_dispatch_packet_t dispatch = {
		.setup = 1, .workgroup_size_x = 64, .workgroup_size_y = 1, .workgroup_size_z = 1,
		.grid_size_x = 64, .grid_size_y = 1, .grid_size_z = 1,
		.kernel_object = load_kernel(argv[1]), .kernarg_address = args, .completion_signal = done,
	};
	submit(queue, &barrier, HSA_PACKET_TYPE_BARRIER_OR);
	submit(queue, &dispatch, HSA_PACKET_TYPE_KERNEL_DISPATCH);
	CHECK(await_zero(done, 20000000) == 1);
	CHECK(hsa_signal_cas_scacq_screl(gate, 1, 0) == 1);
	CHECK(await_zero(done, UINT64_MAX) == 0);
	for (uint32_t i = 0; i < 64; i++) CHECK(out[i] == i * i);

	hsa_amd_pointer_info_t info = {.size = sizeof info};
	HSA(hsa_amd_pointer_info(pinned + 5, &info, NULL, NULL, NULL));
	CHECK(info.type == HSA_EXT_POINTER_TYPE_LOCKED && info.hostBaseAddress == out && info.sizeInBytes == sizeof out);

	args[0] = (uint32_t *)0x7000;
	hsa_signal_store_relaxed(done, 1);
	HSA(hsa_amd_register_system_event_handler(on_fault, &done));
	submit(queue, &dispatch, HSA_PACKET_TYPE_KERNEL_DISPATCH);
	CHECK(await_zero(done, UINT64_MAX) == 0);
	HSA(hsa_queue_destroy(queue));
	HSA(hsa_shut_down());
	CHECK(hsa_shut_down() == HSA_STATUS_ERROR_NOT_INITIALIZED);
}
