#pragma once

#include <napi.h>

namespace tracebook {

// Adds the functions that lib/os/addon.ts declares.
void ExportSystem(Napi::Env env, Napi::Object exports);

}  // namespace tracebook
