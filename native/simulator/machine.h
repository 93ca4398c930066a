#pragma once

#include "program.h"

namespace tracebook::simulator {

// Runs the blocks one after another, and adds to a Counts for each instruction. Throws Fault.
void Run(const Launch& launch, std::vector<Counts>& counts);

}  // namespace tracebook::simulator
