#pragma once

#include "races.h"
#include "warp.h"

namespace tracebook::simulator {

// Loads, stores and atomics: checked, and counted.
class Memory {
 public:
  Memory(const Launch& launch, size_t warps)
      : races(launch.shared_bytes, warps), launch_(launch), shared_(launch.shared_bytes) {}

  void StartBlock();
  void Access(const Step& step, Counts& counts);

  // The bytes at a generic address, for the arguments of printf.
  const uint8_t* Peek(const Step& step, int lane, uint64_t address, size_t bytes);

  RaceFinder races;
  // The sum of the addresses of volatile loads and atomics, and whether anything has changed
  // memory. The scheduler clears them, to see a loop that only waits.
  uint64_t polled = 0;
  bool has_changed = false;

 private:
  enum Space { kGlobal, kShared, kLocal };
  struct Place {
    Space space;
    int64_t region, offset;
    uint8_t* data;
    // What sectors and banks go by.
    uint64_t address;
  };

  // The access is aligned to `bytes`, and only the first `used` of them must be inside.
  Place Locate(const Step& step, int lane, uint64_t address, size_t bytes, size_t used,
               bool writes);

  const Launch& launch_;
  std::vector<uint8_t> shared_;
};

// One lane's call of printf, whose format and packed arguments are at these addresses.
std::string Formatted(Memory& memory, const Step& step, int lane, uint64_t format,
                      uint64_t arguments);
std::string TextAt(Memory& memory, const Step& step, int lane, uint64_t address);

}  // namespace tracebook::simulator
