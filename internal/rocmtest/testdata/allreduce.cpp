// Sums a vector over all GPUs with RCCL, and checks each GPU's copy.
//
//   allreduce one|each GPUS LENGTH...
//
// With "one", one process drives all the GPUs. With "each", each has a process.

#include <rccl/rccl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <string>

#include "../../../runtime/frontend/hsa/testdata/check.h"

#define RCCL(call) CHECK((call) == ncclSuccess)

static float term(int rank, int i) { return (rank + 1) * (i % 251) - rank; }

// Reduces on the ranks from first on that comms stands for.
static void reduce(const std::vector<ncclComm_t> &comms, int first, int ranks, int length) {
  std::vector<Array<float> *> arrays;
  std::vector<hipStream_t> streams(comms.size());
  for (size_t i = 0; i < comms.size(); i++) {
    HIP(hipSetDevice(first + i));
    HIP(hipStreamCreate(&streams[i]));
    arrays.push_back(new Array<float>(sequence<float>(length, [&](int at) { return term(first + i, at); })));
  }
  RCCL(ncclGroupStart());
  for (size_t i = 0; i < comms.size(); i++) RCCL(ncclAllReduce(arrays[i]->data, arrays[i]->data, length, ncclFloat, ncclSum, comms[i], streams[i]));
  RCCL(ncclGroupEnd());

  std::vector<float> want(length);
  for (int rank = 0; rank < ranks; rank++) {
    for (int at = 0; at < length; at++) want[at] += term(rank, at);
  }
  for (hipStream_t stream : streams) HIP(hipStreamSynchronize(stream));
  for (size_t i = 0; i < comms.size(); i++) {
    CHECK(arrays[i]->read() == want);
    std::printf("rank %zu has the sums of %d\n", first + i, length);
    HIP(hipStreamDestroy(streams[i]));
    delete arrays[i];
  }
}

// Forks a process for each rank but the first, and returns the caller's.
static int join(ncclComm_t *comm, int ranks) {
  int rank = ranks - 1, ends[2];
  CHECK(pipe(ends) == 0);
  while (rank > 0 && fork() != 0) rank--;
  ncclUniqueId id;
  if (rank == 0) {
    RCCL(ncclGetUniqueId(&id));
    for (int i = 1; i < ranks; i++) CHECK(write(ends[1], &id, sizeof id) == sizeof id);
  } else {
    close(ends[1]);
    CHECK(read(ends[0], &id, sizeof id) == sizeof id);
  }
  HIP(hipSetDevice(rank));
  RCCL(ncclCommInitRank(comm, ranks, id, rank));
  return rank;
}

int main(int argc, char **argv) {
  CHECK(argc > 3);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const bool each = std::string(argv[1]) == "each";
  int ranks = std::atoi(argv[2]), first = 0;
  std::vector<ncclComm_t> comms(each ? 1 : ranks);
  if (each)
    first = join(&comms[0], ranks);
  else
    RCCL(ncclCommInitAll(comms.data(), ranks, nullptr));
  for (int i = 3; i < argc; i++) reduce(comms, first, ranks, std::atoi(argv[i]));
  for (ncclComm_t comm : comms) RCCL(ncclCommDestroy(comm));
  for (int status; wait(&status) > 0;) CHECK(status == 0);
}
