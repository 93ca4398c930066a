#include <napi.h>

#include "cuda/binding.h"
#include "simulator/binding.h"
#include "system/binding.h"
#include "trace/binding.h"

namespace {

Napi::Object Init(Napi::Env env, Napi::Object exports) {
  tracebook::ExportTraceReader(env, exports);
  tracebook::ExportSystem(env, exports);
  tracebook::ExportCuda(env, exports);
  tracebook::ExportSimulator(env, exports);
  return exports;
}

}  // namespace

NODE_API_MODULE(tracebook, Init)
