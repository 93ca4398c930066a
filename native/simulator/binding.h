#pragma once

#include <napi.h>

namespace tracebook {

// lib/gpu/process/simulator/native.ts describes this export.
void ExportSimulator(Napi::Env env, Napi::Object exports);

}  // namespace tracebook
