#pragma once

#include <napi.h>

namespace tracebook {

// lib/gpu/process/addon.ts and lib/os/nvtx.ts describe these exports.
void ExportCuda(Napi::Env env, Napi::Object exports);

}  // namespace tracebook
