#pragma once

#include <string>

#include "library.h"

namespace tracebook {

// One GPU's clocks, from the management library that comes with the driver.
class Clocks {
 public:
  struct Reading {
    // NVML's bits for why the clocks are held down.
    unsigned long long reasons = 0;
    unsigned megahertz = 0;
    unsigned most_megahertz = 0;
  };

  explicit Clocks(const std::string& bus_id) {
    Call("nvmlInit_v2");
    Call("nvmlDeviceGetHandleByPciBusId_v2", bus_id.c_str(), &device_);
  }

  Reading Read() {
    constexpr int kMultiprocessorClock = 1;
    constexpr const char* kReasons = "nvmlDeviceGetCurrentClocksEventReasons";
    Reading reading;
    Call(library_.Has(kReasons) ? kReasons : "nvmlDeviceGetCurrentClocksThrottleReasons", device_,
         &reading.reasons);
    Call("nvmlDeviceGetClockInfo", device_, kMultiprocessorClock, &reading.megahertz);
    Call("nvmlDeviceGetMaxClockInfo", device_, kMultiprocessorClock, &reading.most_megahertz);
    return reading;
  }

 private:
  template <typename... Arguments>
  void Call(const char* name, Arguments... arguments) {
    if (const int status = library_.Call(name, arguments...)) {
      throw CudaError(status, std::string(name) + " gave status " + std::to_string(status));
    }
  }

  Library library_{"libnvidia-ml.so.1"};
  void* device_ = nullptr;
};

}  // namespace tracebook
