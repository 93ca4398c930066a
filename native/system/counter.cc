#include "counter.h"

#include <cmath>

#if TRACEBOOK_LINUX
#include <linux/perf_event.h>
#include <sys/syscall.h>
#endif

namespace tracebook {
namespace {

#if TRACEBOOK_LINUX

int Open(uint32_t type, uint64_t config, int thread, bool only_programs) {
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.type = type;
  attr.config = config;
  attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  attr.exclude_kernel = attr.exclude_hv = attr.inherit = true;
  attr.disabled = attr.enable_on_exec = only_programs;
  const long fd = syscall(SYS_perf_event_open, &attr, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
  if (fd < 0) ThrowErrno("perf_event_open");
  return static_cast<int>(fd);
}

#else

int Open(uint32_t, uint64_t, int, bool) { ThrowErrno("perf_event_open", ENOSYS); }

#endif

}  // namespace

Counter::Counter(uint32_t type, uint64_t config, int thread, bool only_programs)
    : event_(Open(type, config, thread, only_programs)) {}

double Counter::Read() const {
  struct {
    uint64_t count, enabled, running;
  } state{};
  if (read(event_.get(), &state, sizeof state) != sizeof state) return NAN;
  if (state.running == 0) return state.enabled == 0 ? 0 : NAN;
  return static_cast<double>(state.count) * static_cast<double>(state.enabled) /
         static_cast<double>(state.running);
}

}  // namespace tracebook
