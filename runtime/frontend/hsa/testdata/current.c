// Uses what ROCm 7 has added to HSA, or now depends on. The argument names the part to run.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition)                                     \
	do {                                                     \
		if (!(condition)) {                                  \
			printf("FAILED %d: %s\n", __LINE__, #condition); \
			exit(1);                                         \
		}                                                    \
	} while (0)
#define HSA(call) CHECK((call) == HSA_STATUS_SUCCESS)

// What the headers of ROCm 6.3 lack.
enum { scratch_limit_max = 0xA116, scratch_limit_current, clock_counters, pm4_emulation, no_register = 1 };
typedef hsa_status_t preferred_engine(hsa_agent_t to, hsa_agent_t from, uint32_t *mask);

static hsa_agent_t cpu, gpu;
static hsa_amd_memory_pool_t device_pool;

static hsa_status_t note_pool(hsa_amd_memory_pool_t pool, void *unused) {
	device_pool = pool;
	return HSA_STATUS_INFO_BREAK;
}

static hsa_status_t note_agent(hsa_agent_t agent, void *print) {
	hsa_device_type_t type;
	char uuid[21];
	HSA(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
	HSA(hsa_agent_get_info(agent, HSA_AMD_AGENT_INFO_UUID, uuid));
	*(type == HSA_DEVICE_TYPE_GPU ? &gpu : &cpu) = agent;
	if (type == HSA_DEVICE_TYPE_GPU) hsa_amd_agent_iterate_memory_pools(agent, note_pool, NULL);
	if (print) puts(uuid);
	return HSA_STATUS_SUCCESS;
}

static void start(void) {
	HSA(hsa_init());
	HSA(hsa_iterate_agents(note_agent, NULL));
}

static hsa_status_t print_isa(hsa_isa_t isa, void *unused) {
	char name[128] = {0};
	hsa_isa_t named;
	HSA(hsa_isa_get_info_alt(isa, HSA_ISA_INFO_NAME, name));
	HSA(hsa_isa_from_name(name, &named));
	CHECK(named.handle == isa.handle);
	puts(name);
	return HSA_STATUS_SUCCESS;
}

static hsa_status_t find_kernargs(hsa_region_t region, void *unused) {
	uint32_t flags;
	HSA(hsa_region_get_info(region, HSA_REGION_INFO_GLOBAL_FLAGS, &flags));
	return flags & HSA_REGION_GLOBAL_FLAG_KERNARG ? HSA_STATUS_INFO_BREAK : HSA_STATUS_SUCCESS;
}

// The queries of Device::create and populateOCLDeviceConstants in clr, which gives up on a GPU if one fails.
static void startup(void) {
#define STANDARD(name) HSA_AGENT_INFO_##name
#define AMD(name) HSA_AMD_AGENT_INFO_##name
	static const int needed[] = {
		STANDARD(NAME), AMD(CHIP_ID), STANDARD(PROFILE), AMD(COOPERATIVE_QUEUES), AMD(HDP_FLUSH), AMD(BDFID), AMD(DOMAIN),
		AMD(PRODUCT_NAME), AMD(UUID), AMD(COOPERATIVE_COMPUTE_UNIT_COUNT), AMD(COMPUTE_UNIT_COUNT), AMD(CACHELINE_SIZE),
		STANDARD(CACHE_SIZE), AMD(MAX_CLOCK_FREQUENCY), AMD(MEMORY_MAX_FREQUENCY), AMD(TIMESTAMP_FREQUENCY), AMD(DRIVER_NODE_ID),
		AMD(NUM_SDMA_ENG), scratch_limit_max, AMD(MEMORY_PROPERTIES), STANDARD(WORKGROUP_MAX_SIZE), STANDARD(WORKGROUP_MAX_DIM),
		STANDARD(VERSION_MAJOR), STANDARD(VERSION_MINOR), STANDARD(EXTENSIONS), STANDARD(WAVEFRONT_SIZE), AMD(MEMORY_WIDTH),
		AMD(NUM_SIMDS_PER_CU), AMD(MAX_WAVES_PER_CU), AMD(ASIC_REVISION), AMD(SVM_DIRECT_HOST_ACCESS), AMD(NUM_XCC),
		scratch_limit_current, clock_counters, pm4_emulation,
	};
	uint64_t answer[16];
	start();
	for (size_t i = 0; i < sizeof needed / sizeof *needed; i++) HSA(hsa_agent_get_info(gpu, needed[i], answer));
	HSA(hsa_amd_agent_set_async_scratch_limit(gpu, 1 << 20));
	HSA(hsa_agent_get_info(gpu, (int)scratch_limit_current, answer));
	CHECK(answer[0] == 1 << 20);

	uint32_t engines, preferred, bits;
	HSA(hsa_amd_memory_copy_engine_status(cpu, gpu, &engines));
	HSA(((preferred_engine *)dlsym(RTLD_DEFAULT, "hsa_amd_memory_get_preferred_copy_engine"))(cpu, gpu, &preferred));
	CHECK(engines & preferred);
	CHECK(hsa_agent_iterate_regions(gpu, find_kernargs, NULL) == HSA_STATUS_INFO_BREAK);

	char *managed;
	hsa_amd_svm_attribute_pair_t access = {HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE, gpu.handle};
	HSA(hsa_amd_vmem_address_reserve_align((void **)&managed, 5000, 0, 1 << 21, no_register));
	CHECK((uintptr_t)managed % (1 << 21) == 0);
	managed[4999] = 1;
	HSA(hsa_amd_svm_attributes_set(managed, 5000, &access, 1));
	HSA(hsa_amd_vmem_address_free(managed, 5000));

	HSA(hsa_agent_iterate_isas(gpu, print_isa, NULL));
	HSA(hsa_agent_get_info(gpu, HSA_AMD_AGENT_INFO_MEMORY_WIDTH, &bits));
	HSA(hsa_agent_get_info(gpu, HSA_AMD_AGENT_INFO_MEMORY_PROPERTIES, answer));
	printf("%u bits, APU %d\n", bits, hsa_flag_isset64((uint8_t *)answer, HSA_AMD_MEMORY_PROPERTY_AGENT_IS_APU));
}

static void list(void) {
	HSA(hsa_init());
	HSA(hsa_iterate_agents(note_agent, "print"));
}

static void unsupported(void) {
	uint64_t answer;
	start();
	for (int i = 0; i < 2; i++) {
		CHECK(hsa_amd_spm_acquire(gpu) == HSA_STATUS_ERROR);
		CHECK(hsa_agent_get_info(gpu, 0xAFFF, &answer) == HSA_STATUS_ERROR_INVALID_ARGUMENT);
	}
}

static uint64_t available(void) {
	uint64_t bytes;
	HSA(hsa_agent_get_info(gpu, HSA_AMD_AGENT_INFO_MEMORY_AVAIL, &bytes));
	return bytes;
}

static void virtual_memory(void) {
	const size_t size = 1 << 20;
	hsa_amd_vmem_alloc_handle_t handle, other;
	hsa_access_permission_t permission;
	char *base, text[6];
	int fd;
	start();
	uint64_t before = available();
	hsa_amd_memory_access_desc_t open = {HSA_ACCESS_PERMISSION_RW, gpu}, shut = {HSA_ACCESS_PERMISSION_NONE, gpu};
	HSA(hsa_amd_vmem_address_reserve((void **)&base, 3 * size, 0, 0));
	CHECK(hsa_amd_vmem_handle_create(device_pool, size + 1, MEMORY_TYPE_PINNED, 0, &handle) == HSA_STATUS_ERROR_INVALID_ARGUMENT);
	CHECK(hsa_amd_vmem_handle_create(device_pool, 1ull << 50, MEMORY_TYPE_PINNED, 0, &handle) == HSA_STATUS_ERROR_OUT_OF_RESOURCES);
	HSA(hsa_amd_vmem_handle_create(device_pool, size, MEMORY_TYPE_PINNED, 0, &handle));
	CHECK(available() == before - size);
	CHECK(hsa_amd_vmem_map(base, 2 * size, 0, handle, 0) == HSA_STATUS_ERROR_INVALID_ARGUMENT);
	CHECK(hsa_amd_vmem_map(base + 3 * size, size, 0, handle, 0) == HSA_STATUS_ERROR_INVALID_ARGUMENT);
	HSA(hsa_amd_vmem_map(base, size, 0, handle, 0));
	CHECK(hsa_amd_vmem_map(base, size, 0, handle, 0) == HSA_STATUS_ERROR_INVALID_ARGUMENT);

	HSA(hsa_amd_vmem_export_shareable_handle(&fd, handle, 0));
	HSA(hsa_amd_vmem_import_shareable_handle(fd, &other));
	CHECK(hsa_amd_vmem_import_shareable_handle(0, &other) == HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS);
	HSA(hsa_amd_vmem_map(base + size, size, 0, other, 0));
	CHECK(hsa_memory_copy(base, "early", 6) != HSA_STATUS_SUCCESS);
	CHECK(hsa_amd_vmem_set_access(base, 3 * size, &open, 1) == HSA_STATUS_ERROR_INVALID_ALLOCATION);
	HSA(hsa_amd_vmem_set_access(base, 2 * size, &open, 1));
	HSA(hsa_memory_copy(base + size - 2, "round", 6));
	HSA(hsa_memory_copy(text, base, 4));
	CHECK(!strcmp(text, "und"));
	CHECK(hsa_amd_memory_pool_free(base) != HSA_STATUS_SUCCESS);
	hsa_amd_pointer_info_t info = {.size = sizeof info};
	HSA(hsa_amd_pointer_info(base + size + 1, &info, NULL, NULL, NULL));
	CHECK(info.agentBaseAddress == base + size && info.sizeInBytes == size && info.agentOwner.handle == gpu.handle);

	HSA(hsa_amd_vmem_set_access(base, size, &shut, 1));
	HSA(hsa_amd_vmem_get_access(base + 8, &permission, gpu));
	CHECK(permission == HSA_ACCESS_PERMISSION_NONE && hsa_memory_copy(text, base, 4) != HSA_STATUS_SUCCESS);
	HSA(hsa_amd_vmem_handle_release(handle));
	HSA(hsa_amd_vmem_handle_release(other));
	CHECK(hsa_amd_vmem_handle_release(handle) == HSA_STATUS_ERROR_INVALID_ALLOCATION);
	HSA(hsa_memory_copy(text, base + 2 * size - 2, 2)); // the mappings keep it
	CHECK(!strncmp(text, "ro", 2));
	CHECK(hsa_amd_vmem_address_free(base, 3 * size) == HSA_STATUS_ERROR_RESOURCE_FREE);
	CHECK(hsa_amd_vmem_unmap(base, size / 2) == HSA_STATUS_ERROR_INVALID_ALLOCATION);
	HSA(hsa_amd_vmem_unmap(base, 2 * size));
	HSA(hsa_amd_vmem_address_free(base, 3 * size));
	CHECK(available() == before);
}

static void await_value(hsa_signal_t signal, hsa_signal_value_t value) {
	CHECK(hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_EQ, value, UINT64_MAX, HSA_WAIT_STATE_BLOCKED) == value);
}

// The parent's signal holds up a queue of the child's, which then answers through it.
static void signals(void) {
	hsa_amd_ipc_signal_t handle;
	hsa_signal_t shared, ordinary;
	int ends[2], status;
	CHECK(pipe(ends) == 0);
	pid_t child = fork();
	close(ends[!child]);
	start();
	if (child == 0) {
		hsa_queue_t *queue;
		CHECK(read(ends[0], &handle, sizeof handle) == sizeof handle);
		HSA(hsa_amd_ipc_signal_attach(&handle, &shared));
		HSA(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_MULTI, NULL, NULL, 0, 0, &queue));
		*(hsa_barrier_and_packet_t *)queue->base_address =
			(hsa_barrier_and_packet_t){.header = HSA_PACKET_TYPE_BARRIER_AND, .dep_signal = {shared}, .completion_signal = shared};
		hsa_signal_store_screlease(queue->doorbell_signal, hsa_queue_add_write_index_relaxed(queue, 1));
		hsa_signal_subtract_screlease(shared, 1);
		await_value(shared, -1);
		HSA(hsa_signal_destroy(shared));
		return;
	}
	HSA(hsa_signal_create(0, 0, NULL, &ordinary));
	CHECK(hsa_amd_ipc_signal_create(ordinary, &handle) == HSA_STATUS_ERROR_INVALID_ARGUMENT);
	HSA(hsa_amd_signal_create(2, 0, NULL, HSA_AMD_SIGNAL_IPC, &shared));
	HSA(hsa_amd_ipc_signal_create(shared, &handle));
	CHECK(write(ends[1], &handle, sizeof handle) == sizeof handle);
	await_value(shared, 1);
	hsa_signal_store_screlease(shared, 0);
	await_value(shared, -1);
	CHECK(wait(&status) == child && status == 0);
	HSA(hsa_signal_destroy(shared));
	CHECK(hsa_amd_ipc_signal_attach(&handle, &shared) == HSA_STATUS_ERROR_INVALID_ARGUMENT);
}

static void groups(void) {
	typedef uint32_t wait_all(uint32_t, hsa_signal_t *, hsa_signal_condition_t *, hsa_signal_value_t *, uint64_t, hsa_wait_state_t, hsa_signal_value_t *);
	wait_all *all = dlsym(RTLD_DEFAULT, "hsa_amd_signal_wait_all");
	hsa_signal_t members[2], which;
	hsa_signal_condition_t below[] = {HSA_SIGNAL_CONDITION_LT, HSA_SIGNAL_CONDITION_LT};
	hsa_signal_value_t limits[] = {5, 5}, seen[2];
	hsa_signal_group_t group;
	start();
	HSA(hsa_signal_create(7, 0, NULL, &members[0]));
	HSA(hsa_signal_create(3, 0, NULL, &members[1]));
	HSA(hsa_signal_group_create(2, members, 1, &cpu, &group));
	HSA(hsa_signal_group_wait_any_scacquire(group, below, limits, HSA_WAIT_STATE_BLOCKED, &which, seen));
	CHECK(which.handle == members[1].handle && seen[0] == 3);
	CHECK(all(2, members, below, limits, 1000, HSA_WAIT_STATE_BLOCKED, seen) == UINT32_MAX);
	hsa_signal_store_relaxed(members[0], 4);
	CHECK(all(2, members, below, limits, UINT64_MAX, HSA_WAIT_STATE_BLOCKED, seen) == 0 && seen[0] == 4 && seen[1] == 3);
	HSA(hsa_signal_group_destroy(group));
	CHECK(hsa_signal_group_destroy(group) == HSA_STATUS_ERROR_INVALID_SIGNAL_GROUP);
}

static void count_free(void *address, void *count) {
	++*(int *)count;
	CHECK(hsa_amd_memory_pool_free(address) != HSA_STATUS_SUCCESS);
}

static void notices(void) {
	char *block;
	int count = 0;
	start();
	HSA(hsa_amd_memory_pool_allocate(device_pool, 64, 0, (void **)&block));
	HSA(hsa_amd_register_deallocation_callback(block, count_free, &count));
	HSA(hsa_amd_register_deallocation_callback(block + 1, count_free, &count));
	HSA(hsa_amd_deregister_deallocation_callback(block + 1, count_free));
	HSA(hsa_amd_memory_pool_free(block));
	CHECK(count == 1);
}

// A child that was forked too late cannot be refused a packet, and so must not go on.
static void late_fork(void) {
	hsa_queue_t *queue;
	int status;
	start();
	HSA(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_MULTI, NULL, NULL, 0, 0, &queue));
	if (fork() == 0) _exit(hsa_queue_add_write_index_relaxed(queue, 1));
	CHECK(wait(&status) > 0 && WEXITSTATUS(status) == 1);
}

int main(int argc, char **argv) {
#define PART(name) if (argc == 2 && !strcmp(argv[1], #name)) return name(), 0
	PART(startup);
	PART(list);
	PART(unsupported);
	PART(virtual_memory);
	PART(signals);
	PART(groups);
	PART(notices);
	PART(late_fork);
	return 2;
}
