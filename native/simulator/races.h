#pragma once

#include <optional>

#include "program.h"

namespace tracebook::simulator {

// Watches every byte of a block's shared memory, for races and for reads of what nothing wrote.
// Two accesses race if one writes, and no barrier that both threads took lies between them.
class RaceFinder {
 public:
  struct Access {
    Site site;
    // A variable, and the bytes of it.
    int64_t region, offset;
    size_t address, bytes;
    // Atomic or volatile. Two such accesses do not race.
    bool is_strong;
    // A loop of atomicCAS starts from a plain read, and is right whatever that gave.
    bool is_cas;
  };

  RaceFinder(size_t bytes, size_t warps) : bytes_(bytes), warps_(warps) {}

  void StartBlock();
  void NoteCleared(size_t address, size_t bytes);
  // At a barrier, and at the block's end.
  void Synchronise();
  void SynchroniseWarp(int warp, Lanes lanes);
  // With a fence, a kernel makes its own order, which is not followed until the next barrier.
  void NoteFence() { is_fenced_ = true; }

  void Read(const Access& access);
  void Write(const Access& access, bool changes);

  // It is thrown at the next barrier, unless a write shows it to be a race first.
  const std::optional<Fault>& unwritten() const { return unwritten_; }

 private:
  struct Touch {
    uint64_t time = 0;
    int instruction = 0;
    int16_t thread = -1;
    bool is_strong = false, is_cas = false;
  };
  struct Byte {
    // Two readers are enough, if they are of different warps where any are.
    Touch write, read, other_read;
  };
  // For each lane, the time up to which it is ordered after each other lane.
  using Meetings = std::array<std::array<uint64_t, kLanes>, kLanes>;

  bool Races(const Touch& earlier, const Access& access) const;
  Touch TouchOf(const Access& access) const;

  std::vector<Byte> bytes_;
  std::vector<Meetings> warps_;
  uint64_t now_ = 1, block_start_ = 1, last_barrier_ = 1;
  bool is_fenced_ = false;
  std::optional<Fault> unwritten_;
};

}  // namespace tracebook::simulator
