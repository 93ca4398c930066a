#pragma once

#include <cstdint>

#include "platform.h"

namespace tracebook {

// One perf event, counted in user mode for a thread and for whatever that starts.
class Counter {
 public:
  // With `only_programs`, counting starts when a child runs a program, and never in the thread
  // itself. Throws system_error where the machine has no such event, or forbids it.
  Counter(uint32_t type, uint64_t config, int thread, bool only_programs);

  // Scaled up for the time in which other events held the hardware. NaN if it never had its turn.
  double Read() const;

 private:
  Descriptor event_;
};

}  // namespace tracebook
