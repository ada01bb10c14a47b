// Checks the features of HIP that are named on the command line, and prints "ok NAME" after each.

#include <map>
#include <string>

#include "check.h"

static std::map<std::string, void (*)()> features;

#define FEATURE(name)                                                  \
  static void check_##name();                                          \
  static bool listed_##name = (features[#name] = check_##name, true);  \
  static void check_##name()

__global__ void scale_add(int *values, int times, int plus) { values[item()] = values[item()] * times + plus; }

#include "features/device.h"
#include "features/ending.h"
#include "features/limits.h"
#include "features/memory.h"
#include "features/modules.h"
#include "features/sharing.h"
#include "features/streams.h"
#include "features/waiting.h"
// These use the above.
#include "features/clocks.h"
#include "features/queues.h"

int main(int argc, char **argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  for (int i = 1; i < argc; i++) {
    CHECK(features.count(argv[i]));
    features[argv[i]]();
    std::printf("ok %s\n", argv[i]);
  }
}
