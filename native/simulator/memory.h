#pragma once

#include "races.h"
#include "warp.h"

namespace tracebook::simulator {

// Loads, stores and atomics: checked, and counted.
class Memory {
 public:
  Memory(const Launch& launch, size_t warps)
      : races(launch.shared_bytes, warps), launch_(launch), shared_(launch.shared_bytes) {}

  void Access(const Step& step, Counts& counts);

  // The bytes at a generic address, for the arguments of printf.
  const uint8_t* Peek(const Step& step, int lane, uint64_t address, size_t bytes);

  RaceFinder races;
  // Whether a volatile load or an atomic has run, and whether anything has changed memory. The
  // scheduler clears them, to see a loop that only waits.
  bool has_polled = false, has_changed = false;

 private:
  enum Space { kGlobal, kShared, kLocal };
  struct Place {
    Space space;
    int64_t region, offset;
    uint8_t* data;
    // What sectors and banks go by.
    uint64_t address;
  };

  Place Locate(const Step& step, int lane, uint64_t address, size_t bytes, bool writes);

  const Launch& launch_;
  std::vector<uint8_t> shared_;
};

// One lane's call of printf, whose format and packed arguments are at these addresses.
std::string Formatted(Memory& memory, const Step& step, int lane, uint64_t format,
                      uint64_t arguments);
std::string TextAt(Memory& memory, const Step& step, int lane, uint64_t address);

}  // namespace tracebook::simulator
