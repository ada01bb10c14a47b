// Memory that has several addresses, or several processes.

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

// Runs a feature in another process, whose standard input is the other end of the socket.
static pid_t start_child(const char *feature, int *socket) {
  int ends[2];
  CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
  pid_t child = fork();
  if (child == 0) {
    dup2(ends[1], STDIN_FILENO);
    _exit(execl("/proc/self/exe", "child", feature, nullptr));
  }
  close(ends[1]);
  *socket = ends[0];
  return child;
}

static void await_child(pid_t child) {
  int status;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

template <typename T>
static void tell(int socket, const T &value) {
  CHECK(write(socket, &value, sizeof value) == sizeof value);
}

template <typename T>
static T hear(int socket) {
  T value;
  CHECK(read(socket, &value, sizeof value) == sizeof value);
  return value;
}

static std::vector<int> read_ints(const void *address, size_t count) {
  std::vector<int> values(count);
  HIP(hipMemcpy(values.data(), address, count * sizeof(int), hipMemcpyDeviceToHost));
  return values;
}

// HIP 6 changed the value of hipIpcMemLazyEnablePeerAccess, and may be run with the headers of 5.
static hipError_t attach(int **address, hipIpcMemHandle_t handle) {
  int version;
  HIP(hipRuntimeGetVersion(&version));
  return hipIpcOpenMemHandle((void **)address, handle, version >= 60000000);
}

__global__ void count_until(int *counter, volatile int *stop, int *counted) {
  int times = 0;
  for (stop[1] = 1; !stop[0] || times < 1000; times++) atomicAdd(counter, 1);
  *counted = times;
}

static const int shared_count = 5 * 256;

FEATURE(ipc_child) {
  int *theirs, *again;
  auto handle = hear<hipIpcMemHandle_t>(STDIN_FILENO);
  HIP(attach(&theirs, handle));
  scale_add<<<shared_count / 256, 256>>>(theirs, 2, 1);
  HIP(hipDeviceSynchronize());
  tell(STDIN_FILENO, 'a');
  hear<char>(STDIN_FILENO);
  CHECK(read_ints(theirs, shared_count) == sequence(shared_count, [](int i) { return 2 * i + 1; }));  // it outlives its owner's hipFree
  HIP(hipIpcCloseMemHandle(theirs));
  CHECK(attach(&again, handle) != hipSuccess);
}

FEATURE(ipc) {
  const int count = shared_count;
  int socket;
  pid_t child = start_child("ipc_child", &socket);
  hipIpcMemHandle_t handle;
  {
    Array<int> mine(sequence(count, [](int i) { return i; }));
    HIP(hipIpcGetMemHandle(&handle, mine.data));
    tell(socket, handle);
    hear<char>(socket);
    CHECK(mine.read() == sequence(count, [](int i) { return 2 * i + 1; }));
  }
  Array<int> successor(count);  // at the same address, and not the child's
  tell(socket, 'b');
  await_child(child);
}

// Sharing a buffer loses none of what a running kernel writes to it.
FEATURE(ipc_while_running) {
  Array<int> counter(4 << 20), counted(1);
  volatile int *stop;
  HIP(hipHostMalloc((void **)&stop, 8, hipHostMallocCoherent));
  stop[0] = stop[1] = 0;
  count_until<<<1, 1>>>(counter.data, stop, counted.data);
  while (!stop[1]) usleep(100);
  hipIpcMemHandle_t handle;
  HIP(hipIpcGetMemHandle(&handle, counter.data));
  stop[0] = 1;
  CHECK(read_ints(counter.data, 1) == counted.read());
}

// Debian 12's headers lay these structures out as no HIP 6 does.
#if HIP_VERSION_MAJOR >= 6
struct Pool {
  hipMemAllocationProp properties = {};
  size_t granule;
  char *base;

  explicit Pool(int granules) {
    properties.type = hipMemAllocationTypePinned;
    properties.location.type = hipMemLocationTypeDevice;
    properties.requestedHandleType = hipMemHandleTypePosixFileDescriptor;
    HIP(hipMemGetAllocationGranularity(&granule, &properties, hipMemAllocationGranularityRecommended));
    HIP(hipMemAddressReserve((void **)&base, granules * granule, 0, nullptr, 0));
  }

  hipMemGenericAllocationHandle_t create() {
    hipMemGenericAllocationHandle_t handle;
    HIP(hipMemCreate(&handle, granule, &properties, 0));
    return handle;
  }

  int *map(int place, hipMemGenericAllocationHandle_t handle) {
    hipMemAccessDesc access = {properties.location, hipMemAccessFlagsProtReadWrite};
    HIP(hipMemMap(base + place * granule, granule, 0, handle, 0));
    HIP(hipMemSetAccess(base + place * granule, granule, &access, 1));
    return (int *)(base + place * granule);
  }

  int ints() const { return granule / sizeof(int); }
};

__global__ void number(int *values) { values[item()] = item(); }

FEATURE(growing_pool) {
  int supported;
  HIP(hipDeviceGetAttribute(&supported, hipDeviceAttributeVirtualMemoryManagementSupported, 0));
  CHECK(supported);
  Pool pool(8);
  hipMemGenericAllocationHandle_t handles[3];
  for (int place : {2, 0, 1}) pool.map(place, handles[place] = pool.create());
  number<<<3 * pool.ints() / 256, 256>>>((int *)pool.base);
  CHECK(read_ints(pool.base, 3 * pool.ints()) == sequence(3 * pool.ints(), [](int i) { return i; }));

  HIP(hipMemUnmap(pool.base + pool.granule, pool.granule));
  int *moved = pool.map(5, handles[1]);
  scale_add<<<pool.ints() / 256, 256>>>(moved, 1, -pool.ints());
  CHECK(read_ints(moved, pool.ints()) == read_ints(pool.base, pool.ints()));

  for (int place : {0, 2, 5}) HIP(hipMemUnmap(pool.base + place * pool.granule, pool.granule));
  for (auto handle : handles) HIP(hipMemRelease(handle));
  HIP(hipMemAddressFree(pool.base, 8 * pool.granule));
}

FEATURE(aliases) {
  Pool pool(2);
  auto handle = pool.create();
  int *first = pool.map(0, handle), *second = pool.map(1, handle);
  number<<<1, 256>>>(first);
  scale_add<<<1, 256>>>(second, 3, 0);
  CHECK(read_ints(first, 256) == sequence(256, [](int i) { return 3 * i; }));
}

FEATURE(unmapped) {
  Pool pool(2);
  pool.map(0, pool.create());
  int *gone = pool.map(1, pool.create());
  HIP(hipMemUnmap(gone, pool.granule));
  number<<<1, 1>>>(gone);
  HIP(hipDeviceSynchronize());
}

// The second GPU reaches the first piece, and faults on the second.
FEATURE(ungranted) {
  Pool pool(2);
  int *granted = pool.map(0, pool.create()), *ungranted = pool.map(1, pool.create());
  hipMemAccessDesc access = {{hipMemLocationTypeDevice, 1}, hipMemAccessFlagsProtReadWrite};
  HIP(hipMemSetAccess(granted, pool.granule, &access, 1));
  HIP(hipSetDevice(1));
  number<<<1, 64>>>(granted);
  HIP(hipDeviceSynchronize());
  std::puts("the first is open");
  number<<<1, 64>>>(ungranted);
  HIP(hipDeviceSynchronize());
}

// A message that carries a file descriptor.
struct Letter {
  char byte = 0;
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
  iovec data = {&byte, 1};
  msghdr message = {nullptr, 0, &data, 1, control, sizeof control};
  cmsghdr *rights = CMSG_FIRSTHDR(&message);
  int *fd = (int *)CMSG_DATA(rights);
};

FEATURE(exported_handle_child) {
  Letter letter;
  Pool pool(1);
  hipMemGenericAllocationHandle_t handle;
  CHECK(recvmsg(STDIN_FILENO, &letter.message, 0) == 1);
  void *fd = HIP_VERSION_MAJOR >= 7 ? (void *)intptr_t(*letter.fd) : letter.fd;
  HIP(hipMemImportFromShareableHandle(&handle, fd, hipMemHandleTypePosixFileDescriptor));
  scale_add<<<1, 256>>>(pool.map(0, handle), 1, 7);
  HIP(hipDeviceSynchronize());
}

FEATURE(exported_handle) {
  int socket;
  pid_t child = start_child("exported_handle_child", &socket);
  Letter letter;
  Pool pool(1);
  auto handle = pool.create();
  number<<<1, 256>>>(pool.map(0, handle));
  HIP(hipDeviceSynchronize());
  *letter.rights = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
  HIP(hipMemExportToShareableHandle(letter.fd, handle, hipMemHandleTypePosixFileDescriptor, 0));
  CHECK(sendmsg(socket, &letter.message, 0) == 1);
  await_child(child);
  CHECK(read_ints(pool.base, 256) == sequence(256, [](int i) { return i + 7; }));
}
#endif
