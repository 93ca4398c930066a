// Functions are looked up by the versioned names that cuda.h maps its own to. cuGetProcAddress
// would give other signatures from one release to the next.
#include "driver.h"

#include <cstdio>

namespace tracebook {
namespace {

constexpr unsigned kNoFlags = 0;
constexpr unsigned kHostAllocDeviceMap = 2;
constexpr int kLongestText = 256;

}  // namespace

template <typename... Arguments>
void Driver::Call(const char* name, Arguments... arguments) {
  const int status = library_.Call(name, arguments...);
  if (status == 0) return;
  const char* code = nullptr;
  const char* text = nullptr;
  library_.Call("cuGetErrorName", status, &code);
  library_.Call("cuGetErrorString", status, &text);
  throw CudaError(status, std::string(text ? text : "unknown error") + " (" +
                              (code ? code : std::to_string(status)) + ", from " + name + ")");
}

Driver::Driver() { Call("cuInit", kNoFlags); }

int Driver::Version() {
  int version = 0;
  Call("cuDriverGetVersion", &version);
  return version;
}

int Driver::DeviceCount() {
  int count = 0;
  Call("cuDeviceGetCount", &count);
  return count;
}

int Driver::Device(int ordinal) {
  int device = 0;
  Call("cuDeviceGet", &device, ordinal);
  return device;
}

std::string Driver::Name(int ordinal) {
  char name[kLongestText + 1] = {};
  Call("cuDeviceGetName", name, kLongestText, Device(ordinal));
  return name;
}

std::string Driver::BusId(int ordinal) {
  char id[kLongestText + 1] = {};
  Call("cuDeviceGetPCIBusId", id, kLongestText, Device(ordinal));
  return id;
}

size_t Driver::TotalMemory(int ordinal) {
  size_t bytes = 0;
  Call("cuDeviceTotalMem_v2", &bytes, Device(ordinal));
  return bytes;
}

int Driver::Attribute(int ordinal, int attribute) {
  int value = 0;
  Call("cuDeviceGetAttribute", &value, attribute, Device(ordinal));
  return value;
}

void Driver::Open(int ordinal) {
  Handle context = nullptr;
  Call("cuDevicePrimaryCtxRetain", &context, Device(ordinal));
  Call("cuCtxSetCurrent", context);
  Call("cuStreamCreate", &stream_, kNoFlags);
  Call("cuMemHostAlloc", &flags_, kFlagCount * sizeof(int), kHostAllocDeviceMap);
}

void Driver::Synchronize() {
  // The driver writes a kernel's printf output to C's stdout, which Node never flushes.
  struct Flush {
    ~Flush() { std::fflush(stdout); }
  } flush;
  Call("cuStreamSynchronize", stream_);
}

size_t Driver::FreeMemory() {
  size_t free = 0;
  size_t total = 0;
  Call("cuMemGetInfo_v2", &free, &total);
  return free;
}

Driver::Address Driver::Allocate(size_t bytes) {
  Address address = 0;
  Call("cuMemAlloc_v2", &address, bytes);
  return address;
}

void Driver::Free(Address address) { Call("cuMemFree_v2", address); }

void Driver::Write(Address to, const void* from, size_t bytes) {
  Call("cuMemcpyHtoDAsync_v2", to, from, bytes, stream_);
  Synchronize();
}

void Driver::Read(void* to, Address from, size_t bytes) {
  Call("cuMemcpyDtoHAsync_v2", to, from, bytes, stream_);
  Synchronize();
}

void Driver::Copy(Address to, Address from, size_t bytes) {
  Call("cuMemcpyDtoDAsync_v2", to, from, bytes, stream_);
}

void Driver::Fill(Address to, unsigned char value, size_t bytes) {
  Call("cuMemsetD8Async", to, value, bytes, stream_);
}

Driver::Address Driver::FlagsAddress() {
  Address address = 0;
  Call("cuMemHostGetDevicePointer_v2", &address, flags_, kNoFlags);
  return address;
}

volatile int& Driver::Flag(size_t index) {
  if (!flags_ || index >= kFlagCount) throw std::out_of_range("there is no such flag");
  return static_cast<volatile int*>(flags_)[index];
}

Driver::Handle Driver::LoadModule(const void* image) {
  Handle module = nullptr;
  Call("cuModuleLoadData", &module, image);
  return module;
}

Driver::Handle Driver::Function(Handle module, const std::string& name) {
  Handle function = nullptr;
  Call("cuModuleGetFunction", &function, module, name.c_str());
  return function;
}

std::pair<Driver::Address, size_t> Driver::Global(Handle module, const std::string& name) {
  Address address = 0;
  size_t bytes = 0;
  Call("cuModuleGetGlobal_v2", &address, &bytes, module, name.c_str());
  return {address, bytes};
}

int Driver::FunctionAttribute(Handle function, int attribute) {
  int value = 0;
  Call("cuFuncGetAttribute", &value, attribute, function);
  return value;
}

void Driver::SetFunctionAttribute(Handle function, int attribute, int value) {
  Call("cuFuncSetAttribute", function, attribute, value);
}

void Driver::Start(Launch& launch) {
  void** const no_extra = nullptr;
  Call("cuLaunchKernel", launch.function, launch.grid[0], launch.grid[1], launch.grid[2],
       launch.block[0], launch.block[1], launch.block[2], launch.shared_bytes, stream_,
       launch.arguments.empty() ? nullptr : launch.arguments.data(), no_extra);
}

void Driver::Record(size_t event) {
  while (events_.size() <= event) {
    Handle made = nullptr;
    Call("cuEventCreate", &made, kNoFlags);
    events_.push_back(made);
  }
  Call("cuEventRecord", events_[event], stream_);
}

float Driver::Milliseconds(size_t start, size_t end) {
  // The second version came with CUDA 12.8, and has the same signature.
  const bool has_second = library_.Has("cuEventElapsedTime_v2");
  float milliseconds = 0;
  Call(has_second ? "cuEventElapsedTime_v2" : "cuEventElapsedTime", &milliseconds,
       events_.at(start), events_.at(end));
  return milliseconds;
}

}  // namespace tracebook
