#include "affinity.h"

#include "platform.h"

#if TRACEBOOK_LINUX
#include <sched.h>
#endif

namespace tracebook {

#if TRACEBOOK_LINUX

namespace {

// One cpu_set_t holds 1,024 cores, and Linux can be built for 8,192.
constexpr int kMostCores = 8192;
using CoreSet = cpu_set_t[kMostCores / CPU_SETSIZE];

}  // namespace

std::vector<int> GetAffinity(int thread) {
  CoreSet set{};
  if (sched_getaffinity(thread, sizeof set, set) != 0) ThrowErrno("sched_getaffinity");
  std::vector<int> cores;
  for (int core = 0; core < kMostCores; core++) {
    if (CPU_ISSET_S(core, sizeof set, set)) cores.push_back(core);
  }
  return cores;
}

void SetAffinity(int thread, const std::vector<int>& cores) {
  CoreSet set{};
  for (const int core : cores) CPU_SET_S(core, sizeof set, set);
  if (sched_setaffinity(thread, sizeof set, set) != 0) ThrowErrno("sched_setaffinity");
}

#else

std::vector<int> GetAffinity(int) { ThrowErrno("sched_getaffinity", ENOSYS); }
void SetAffinity(int, const std::vector<int>&) { ThrowErrno("sched_setaffinity", ENOSYS); }

#endif

}  // namespace tracebook
