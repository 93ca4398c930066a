#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "library.h"

namespace tracebook {

// The CUDA driver API, with one context and one stream. A context is current for one thread, so
// every call must come from the thread that called Open. What it makes lasts until the process
// ends, unless it is freed.
class Driver {
 public:
  using Address = unsigned long long;
  using Handle = void*;

  struct Launch {
    Handle function;
    std::array<unsigned, 3> grid;
    std::array<unsigned, 3> block;
    unsigned shared_bytes;
    // Each points to one argument's bytes.
    std::vector<void*> arguments;
  };

  Driver();

  int Version();
  int DeviceCount();
  std::string Name(int ordinal);
  std::string BusId(int ordinal);
  size_t TotalMemory(int ordinal);
  int Attribute(int ordinal, int attribute);

  void Open(int ordinal);
  void Synchronize();

  size_t FreeMemory();
  Address Allocate(size_t bytes);
  void Free(Address address);
  // These two return when the copy is complete. The rest only join the stream.
  void Write(Address to, const void* from, size_t bytes);
  void Read(void* to, Address from, size_t bytes);
  void Copy(Address to, Address from, size_t bytes);
  void Fill(Address to, unsigned char value, size_t bytes);

  // A few words of host memory that kernels can read and write while they run.
  static constexpr size_t kFlagCount = 2;
  Address FlagsAddress();
  volatile int& Flag(size_t index);

  Handle LoadModule(const void* image);
  Handle Function(Handle module, const std::string& name);
  std::pair<Address, size_t> Global(Handle module, const std::string& name);
  int FunctionAttribute(Handle function, int attribute);
  void SetFunctionAttribute(Handle function, int attribute, int value);
  void Start(Launch& launch);

  // Events are numbered by the caller, and made when first recorded.
  void Record(size_t event);
  float Milliseconds(size_t start, size_t end);

 private:
  template <typename... Arguments>
  void Call(const char* name, Arguments... arguments);
  int Device(int ordinal);

  Library library_{"libcuda.so.1"};
  Handle stream_ = nullptr;
  void* flags_ = nullptr;
  std::vector<Handle> events_;
};

}  // namespace tracebook
