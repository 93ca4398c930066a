#pragma once

#include <cstdint>

// Ranges for a tool such as Nsight Systems. With no tool, these do nothing.
namespace tracebook::nvtx {

// These nest, on the calling thread.
void Push(const char* name);
void Pop();

// These may overlap.
uint64_t Start(const char* name);
void End(uint64_t range);

}  // namespace tracebook::nvtx
