#pragma once

#include <vector>

namespace tracebook {

// The logical cores on which a thread may run; 0 is the calling thread. Both throw system_error.
std::vector<int> GetAffinity(int thread);
void SetAffinity(int thread, const std::vector<int>& cores);

}  // namespace tracebook
