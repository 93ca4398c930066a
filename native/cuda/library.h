#pragma once

#include <dlfcn.h>

#include <stdexcept>
#include <string>
#include <unordered_map>

namespace tracebook {

// A status other than success from one of NVIDIA's libraries.
struct CudaError : std::runtime_error {
  // The status of a library or a function that is not there.
  static constexpr int kMissing = -1;

  CudaError(int code, const std::string& message) : std::runtime_error(message), status(code) {}
  int status;
};

// A shared library that is found at run time, so that building needs no CUDA toolkit. It is never
// closed: these libraries start threads of their own.
class Library {
 public:
  explicit Library(const std::string& path) : handle_(dlopen(path.c_str(), RTLD_NOW)) {
    if (!handle_) throw CudaError(CudaError::kMissing, dlerror());
  }

  bool Has(const char* name) const { return dlsym(handle_, name) != nullptr; }

  // The types of the arguments are taken for the function's signature, so each must be exact.
  template <typename Result = int, typename... Arguments>
  Result Call(const char* name, Arguments... arguments) {
    void*& function = functions_[name];
    if (!function) function = dlsym(handle_, name);
    if (!function) throw CudaError(CudaError::kMissing, std::string(name) + " is missing");
    return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
  }

 private:
  void* handle_;
  std::unordered_map<std::string, void*> functions_;
};

}  // namespace tracebook
