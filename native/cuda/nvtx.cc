// NVTX has no library to load. A tool names its own in NVTX_INJECTION64_PATH, and when that is
// started it asks the program for tables of slots, into which it writes its functions. The numbers
// here are those of NVTX 3's nvtxTypes.h.
#include "nvtx.h"

#include <cstdlib>
#include <iterator>

#include "library.h"

namespace tracebook::nvtx {
namespace {

using Slot = void (*)();

constexpr uint32_t kVersion = 3;
constexpr uint32_t kCallbacksTable = 1;
constexpr uint32_t kVersionTable = 3;
// The slots in each module: none, core, CUDA, OpenCL, the CUDA runtime, core 2, and sync.
constexpr unsigned kSlotCounts[] = {0, 16, 9, 15, 7, 16, 7};
constexpr size_t kModules = std::size(kSlotCounts);
constexpr size_t kMostSlots = 16;
constexpr int kCore = 1;
enum CoreSlot { kRangeStart = 5, kRangeEnd = 7, kRangePush = 9, kRangePop = 11 };

Slot slots[kModules][kMostSlots];
// The first entry of each, and the one after its last, stay null.
Slot* tables[kModules][kMostSlots + 1];

int GetModuleTable(int module, Slot*** table, unsigned* size) {
  if (module < kCore || module >= static_cast<int>(kModules)) return 0;
  for (unsigned i = 1; i < kSlotCounts[module]; i++) tables[module][i] = &slots[module][i];
  if (table) *table = tables[module];
  if (size) *size = kSlotCounts[module];
  return 1;
}

const void* GetExportTable(uint32_t id) {
  static const struct {
    size_t size;
    decltype(&GetModuleTable) get_module_table;
  } callbacks = {sizeof(callbacks), GetModuleTable};
  static const struct {
    size_t size;
    uint32_t version;
    uint32_t reserved;
    void (*set_tool_version)(uint32_t);
  } version = {sizeof(version), kVersion, 0, [](uint32_t) {}};
  if (id == kCallbacksTable) return &callbacks;
  return id == kVersionTable ? &version : nullptr;
}

bool Attach() {
  const char* path = std::getenv("NVTX_INJECTION64_PATH");
  try {
    return path && Library(path).Call("InitializeInjectionNvtx2", GetExportTable) != 0;
  } catch (const CudaError&) {
    return false;
  }
}

bool IsAttached() {
  static const bool is_attached = Attach();
  return is_attached;
}

template <typename Result, typename... Arguments>
Result Tell(CoreSlot slot, Arguments... arguments) {
  if (!IsAttached() || !slots[kCore][slot]) return Result();
  return reinterpret_cast<Result (*)(Arguments...)>(slots[kCore][slot])(arguments...);
}

}  // namespace

void Push(const char* name) { Tell<int>(kRangePush, name); }
void Pop() { Tell<int>(kRangePop); }
uint64_t Start(const char* name) { return Tell<uint64_t>(kRangeStart, name); }
void End(uint64_t range) { Tell<void>(kRangeEnd, range); }

}  // namespace tracebook::nvtx
