#pragma once

// JavaScript's values as C++'s, for the bindings.

#include <napi.h>

#include <string>
#include <vector>

namespace tracebook {

inline int Integer(Napi::Value value) { return value.As<Napi::Number>(); }
inline size_t Size(Napi::Value value) { return value.As<Napi::Number>().Int64Value(); }
inline std::string Text(Napi::Value value) { return value.As<Napi::String>(); }

template <typename Convert>
auto ListOf(Napi::Value value, Convert convert) {
  const auto array = value.As<Napi::Array>();
  std::vector<decltype(convert(value))> items;
  for (uint32_t i = 0; i < array.Length(); i++) items.push_back(convert(array.Get(i)));
  return items;
}

}  // namespace tracebook
