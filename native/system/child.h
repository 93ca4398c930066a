#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "usage.h"

namespace tracebook {

struct ChildPlan {
  std::string program;
  std::vector<std::string> argv;
  // As NAME=value.
  std::vector<std::string> environment;
  // Files to write. An empty name leaves the stream as this process has it.
  std::string stdout_path;
  std::string stderr_path;
  // If empty, the calling thread's.
  std::vector<int> cores;
  std::string folder;
};

struct ChildEnd {
  // The exit status, or 0 and the signal that ended it.
  int status;
  int signal;
  double wall;
  double wait;
  Usage usage;
};

// Runs a program to its end, on a thread that has nothing else to do. Node's own way forks, which
// takes the longer the more memory a notebook holds, and would be counted as the program's time.
// `pid` names the child while it is safe to signal, and is negated afterwards. Throws system_error.
ChildEnd RunChild(const ChildPlan& plan, std::atomic<int>& pid);

}  // namespace tracebook
