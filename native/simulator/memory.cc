#include "memory.h"

#include <algorithm>

#include "numbers.h"

namespace tracebook::simulator {
namespace {

constexpr size_t kSector = 32, kBanks = 32, kWord = 4;

// What one request's lanes touch.
struct Addresses {
  std::array<uint64_t, kLanes> items;
  size_t count = 0;

  void Add(uint64_t address) { items[count++] = address; }

  // Leaves one of each unit that they lie in.
  size_t KeepDistinct(size_t unit) {
    for (size_t i = 0; i < count; i++) items[i] -= items[i] % unit;
    std::sort(items.data(), items.data() + count);
    return count = std::unique(items.data(), items.data() + count) - items.data();
  }
};

// An access is aligned and at most 16 bytes, so it lies in one sector.
void CountSectors(Addresses& addresses, size_t bytes, Counts& counts) {
  counts.global_requests++;
  counts.bytes += double(addresses.count * bytes);
  counts.fewest_sectors += double((addresses.KeepDistinct(bytes) * bytes + kSector - 1) / kSector);
  counts.sectors += double(addresses.KeepDistinct(kSector));
}

// Lanes that want the same word share it. An aligned wide access meets another in all of its banks
// or in none, so its first word stands for the rest.
double ConflictsAmong(Addresses& addresses) {
  std::array<int, kBanks> words = {};
  int most = 1;
  for (size_t i = addresses.KeepDistinct(kWord); i-- > 0;) {
    most = std::max(most, ++words[addresses.items[i] / kWord % kBanks]);
  }
  return most - 1;
}

}  // namespace

Memory::Place Memory::Locate(const Step& step, int lane, uint64_t address, size_t bytes,
                             size_t used, bool writes) {
  const Space space = address >= kSharedWindow  ? kShared
                      : address >= kLocalWindow ? kLocal
                                                : kGlobal;
  const int shift = space == kShared ? kSharedShift : space == kLocal ? kLocalShift : kGlobalShift;
  const uint64_t inner = address - (space == kShared  ? kSharedWindow
                                    : space == kLocal ? kLocalWindow
                                                      : 0);
  const uint64_t index = inner >> (shift + 1);
  Region region;
  if (space == kGlobal && index < launch_.globals.size()) region = launch_.globals[index];
  if (space == kShared && index < launch_.shared.size()) {
    region = launch_.shared[index];
    region.data = shared_.data() + region.start;
  }
  if (space == kLocal && index <= step.depth)
    region = {step.Frame(index, lane), step.warp.frames[lane][index].bytes};

  const auto offset = static_cast<int64_t>(inner - ((2 * index + 1) << shift));
  const char* kind = offset < 0 || offset + used > region.bytes ? "outside"
                     : (region.start + offset) % bytes          ? "misaligned"
                     : writes && region.is_read_only            ? "read-only"
                                                                : nullptr;
  if (!kind)
    return {space, int64_t(index), offset, region.data + offset,
            space == kShared ? region.start + offset : address};
  const char* name = space == kShared ? "shared" : space == kLocal ? "local" : "global";
  throw Fault{kind,           step.SiteOf(lane),          {}, name, int64_t(index), offset,
              int64_t(bytes), writes ? "writes" : "reads"};
}

void Memory::StartBlock() {
  races.StartBlock();
  for (const Region& region : launch_.shared) {
    if (!region.is_cleared) continue;
    std::fill_n(shared_.data() + region.start, region.bytes, 0);
    races.NoteCleared(region.start, region.bytes);
  }
  races.Synchronise();
}

const uint8_t* Memory::Peek(const Step& step, int lane, uint64_t address, size_t bytes) {
  return Locate(step, lane, address, bytes, bytes, false).data;
}

void Memory::Access(const Step& step, Counts& counts) {
  const Instruction& in = step.in;
  const size_t width = in.type.Bytes();
  const size_t elements = in.op == k_ld   ? in.outputs.size()
                          : in.op == k_st ? in.inputs.size() - 1
                                          : 1;
  const size_t bytes = width * elements;
  const bool is_strong = in.op == k_atom || in.Has(k_volatile) || in.Has(k_relaxed) ||
                         in.Has(k_acquire) || in.Has(k_release);
  const auto is_unused = [&](size_t i) { return in.op == k_ld && in.outputs[i] == kNoOperand; };
  size_t used = elements;
  while (used > 1 && is_unused(used - 1)) used--;
  if (in.Has(k_acquire) || in.Has(k_release)) races.NoteFence();

  // Shared memory serves 128 bytes at a time: a warp of words, or half or a quarter of one.
  const size_t phases = std::max<size_t>(1, bytes / kWord);
  Addresses global;
  std::array<Addresses, 4> shared;
  ForEach(step.lanes, [&](int lane) {
    uint64_t address = step.In(0)[lane] + in.offset;
    if (in.Has(k_shared)) address = kSharedWindow | LowBits(address, 32);
    const Place place = Locate(step, lane, address, bytes, used * width, in.op != k_ld);
    if (is_strong && in.op != k_st) polled += address;
    if (place.space == kShared) shared[lane * phases / kLanes].Add(place.address);
    if (place.space == kGlobal && !in.Has(k_const) && !in.Has(k_param)) global.Add(place.address);

    for (size_t i = 0; i < used; i++) {
      if (is_unused(i)) continue;
      const RaceFinder::Access access = {step.SiteOf(lane),
                                         place.region,
                                         int64_t(place.offset + i * width),
                                         place.address + i * width,
                                         width,
                                         is_strong,
                                         in.Has(k_cas)};
      uint64_t old = 0;
      std::memcpy(&old, place.data + i * width, width);
      if (in.op != k_st && place.space == kShared && !in.Has(k_exch)) races.Read(access);
      if (in.op != k_ld) {
        const uint64_t given = step.In(1 + i)[lane];
        const uint64_t value =
            in.op == k_st ? given : Combined(in, old, given, in.Has(k_cas) ? step.In(2)[lane] : 0);
        const bool changes = LowBits(value, int(8 * width)) != old;
        if (place.space == kShared) races.Write(access, changes);
        has_changed |= changes;
        std::memcpy(place.data + i * width, &value, width);
      }
      if (in.op != k_st) step.Put(i, lane, in.type.kind == 's' ? Extended(old, in.type) : old);
    }
  });

  if (global.count > 0) CountSectors(global, bytes, counts);
  bool is_shared = false;
  for (Addresses& phase : shared) {
    is_shared |= phase.count > 0;
    if (phase.count > 0) counts.bank_conflicts += ConflictsAmong(phase);
  }
  counts.shared_requests += is_shared;
}

}  // namespace tracebook::simulator
