#pragma once

// A register is 64 bits, of which an instruction reads as many as its type has.

#include <cfenv>
#include <cmath>
#include <cstring>

#include "program.h"

namespace tracebook::simulator {

template <typename To, typename From>
To BitCast(From from) {
  To to;
  static_assert(sizeof(to) == sizeof(from));
  std::memcpy(&to, &from, sizeof(to));
  return to;
}

inline uint64_t LowBits(uint64_t value, int bits) {
  return bits >= 64 ? value : value & ((1ull << bits) - 1);
}

inline int64_t SignExtended(uint64_t value, int bits) {
  return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits);
}

inline uint64_t Extended(uint64_t value, Type type) {
  return type.kind == 's' ? SignExtended(value, type.bits) : LowBits(value, type.bits);
}

// Has this thread round as an instruction asks, for as long as it lives.
class Rounding {
 public:
  explicit Rounding(const Instruction& in) {
    if (in.Has(k_rz) || in.Has(k_rzi)) mode_ = FE_TOWARDZERO;
    if (in.Has(k_rm) || in.Has(k_rmi)) mode_ = FE_DOWNWARD;
    if (in.Has(k_rp) || in.Has(k_rpi)) mode_ = FE_UPWARD;
    if (mode_ != FE_TONEAREST) std::fesetround(mode_);
  }
  Rounding(const Rounding&) = delete;
  ~Rounding() {
    if (mode_ != FE_TONEAREST) std::fesetround(FE_TONEAREST);
  }

 private:
  int mode_ = FE_TONEAREST;
};

// Every float of PTX is exactly a double.
double ValueOf(uint64_t bits, Type type, bool flushes = false);
// Rounds in the current mode.
uint64_t BitsOf(double value, Type type, bool flushes = false);

using Operands = std::array<uint64_t, 4>;

// One lane's result. Each is in the current rounding mode.
uint64_t IntegerResult(const Instruction& in, const Operands& operands, bool& carry);
uint64_t FloatResult(const Instruction& in, const Operands& operands);
uint64_t Converted(const Instruction& in, const Operands& operands);
bool Compares(const Instruction& in, uint64_t a, uint64_t b);
// What an atomic, or a warp's reduction, makes of an old value.
uint64_t Combined(const Instruction& in, uint64_t old, uint64_t b, uint64_t c);

}  // namespace tracebook::simulator
