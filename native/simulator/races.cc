#include "races.h"

#include <algorithm>

namespace tracebook::simulator {
namespace {

Fault FaultAt(const char* kind, const RaceFinder::Access& access, Site other = {}) {
  return {kind, access.site, other, "shared", access.region, access.offset, int64_t(access.bytes)};
}

}  // namespace

void RaceFinder::StartBlock() { block_start_ = last_barrier_ = ++now_; }

void RaceFinder::NoteCleared(size_t address, size_t bytes) {
  for (size_t i = 0; i < bytes; i++) bytes_[address + i].write.time = now_;
}

void RaceFinder::Synchronise() {
  if (unwritten_) throw *unwritten_;
  last_barrier_ = ++now_;
  is_fenced_ = false;
}

void RaceFinder::SynchroniseWarp(int warp, Lanes lanes) {
  if (bytes_.empty()) return;
  now_++;
  std::array<uint64_t, kLanes> known{};
  ForEach(lanes, [&](int lane) { known[lane] = now_; });
  // What one of them has heard from a lane outside, all now have.
  ForEach(~lanes, [&](int other) {
    ForEach(lanes,
            [&](int lane) { known[other] = std::max(known[other], warps_[warp][lane][other]); });
  });
  ForEach(lanes, [&](int lane) { warps_[warp][lane] = known; });
}

bool RaceFinder::Races(const Touch& earlier, const Access& access) const {
  const int a = earlier.thread, b = access.site.thread;
  if (earlier.time < last_barrier_ || a == b || is_fenced_) return false;
  if (earlier.is_strong && access.is_strong) return false;
  return a / kLanes != b / kLanes || warps_[a / kLanes][b % kLanes][a % kLanes] <= earlier.time;
}

RaceFinder::Touch RaceFinder::TouchOf(const Access& access) const {
  return {now_, access.site.instruction, int16_t(access.site.thread), access.is_strong,
          access.is_cas};
}

void RaceFinder::Read(const Access& access) {
  const Touch touch = TouchOf(access);
  bool is_written = false;
  for (size_t i = 0; i < access.bytes; i++) {
    auto& [write, read, other_read] = bytes_[access.address + i];
    if (!write.is_cas && Races(write, access))
      throw FaultAt("read after write", access, {write.instruction, write.thread});
    // A structure's padding is never written, so one byte is enough.
    is_written |= write.time >= block_start_;
    const auto is_apart = [&](const Touch& old) {
      return old.time >= last_barrier_ && old.thread / kLanes != touch.thread / kLanes;
    };
    if (read.thread != touch.thread && !is_apart(other_read)) other_read = read;
    read = touch;
  }
  if (!is_written && !unwritten_) unwritten_ = FaultAt("unwritten", access);
}

void RaceFinder::Write(const Access& access, bool changes) {
  for (size_t i = 0; i < access.bytes; i++) {
    auto& [write, read, other_read] = bytes_[access.address + i];
    for (const Touch& earlier : {read, other_read}) {
      if (!access.is_cas && Races(earlier, access))
        throw FaultAt("write after read", access, {earlier.instruction, earlier.thread});
    }
    // Many threads may set one flag to one value.
    if (changes && Races(write, access))
      throw FaultAt("write after write", access, {write.instruction, write.thread});
    write = TouchOf(access);
  }
}

}  // namespace tracebook::simulator
