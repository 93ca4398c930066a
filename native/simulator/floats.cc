#include <algorithm>

#include "numbers.h"

namespace tracebook::simulator {
namespace {

int MantissaOf(Type type) { return type.kind == 'h' ? 7 : 10; }

double NarrowValue(uint64_t bits, int mantissa) {
  const int top = 0x7fff >> mantissa;
  const int exponent = static_cast<int>(bits & 0x7fff) >> mantissa;
  const auto fraction = static_cast<double>(LowBits(bits, mantissa));
  double size = fraction == 0 ? INFINITY : NAN;
  if (exponent < top) {
    size = std::ldexp(fraction + (exponent ? 1 << mantissa : 0),
                      std::max(exponent, 1) - top / 2 - mantissa);
  }
  return bits & 0x8000 ? -size : size;
}

uint64_t NarrowBits(double value, int mantissa) {
  const int64_t infinity = 0x7fff >> mantissa << mantissa;
  const uint64_t sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isnan(value)) return 0x7fff;
  if (std::isinf(value) || value == 0) return sign | (value == 0 ? 0 : infinity);
  const int least = 2 - (1 << (14 - mantissa));
  const int exponent = std::max(least, std::ilogb(value));
  const double steps = std::abs(std::nearbyint(std::ldexp(value, mantissa - exponent)));
  // A leading 1, or a carry, adds itself to the exponent.
  const int64_t bits = (int64_t{exponent - least} << mantissa) + static_cast<int64_t>(steps);
  if (bits < infinity) return sign | bits;
  const int mode = std::fegetround();
  return sign | (mode == FE_TONEAREST || mode == (sign ? FE_DOWNWARD : FE_UPWARD) ? infinity
                                                                                  : infinity - 1);
}

uint64_t Flushed(uint64_t bits, Type type) {
  const int mantissa = type.bits == 64 ? 52 : type.bits == 32 ? 23 : MantissaOf(type);
  const uint64_t sign = bits & (1ull << (type.bits - 1));
  return LowBits(bits, type.bits - 1) >> mantissa ? bits : sign;
}

// A NaN gives way to a number, and -0 is below +0.
template <typename Real>
Real Extreme(const Instruction& in, Real a, Real b) {
  if (std::isnan(a) || std::isnan(b)) return in.Has(k_NaN) ? Real(NAN) : std::isnan(a) ? b : a;
  const bool is_less = a < b || (a == b && std::signbit(a));
  return is_less == (in.op == k_min) ? a : b;
}

// The hardware's approximations are given their exact values, rounded.
template <typename Real>
Real Evaluate(const Instruction& in, Real a, Real b, Real c) {
  switch (in.op) {
    case k_add: return a + b;
    case k_sub: return a - b;
    case k_mul: return a * b;
    case k_mad:
    case k_fma: return std::fma(a, b, c);
    case k_div: return a / b;
    case k_rcp: return 1 / a;
    case k_sqrt: return std::sqrt(a);
    case k_rsqrt: return Real(1 / std::sqrt(double{a}));
    case k_sin: return Real(std::sin(double{a}));
    case k_cos: return Real(std::cos(double{a}));
    case k_lg2: return Real(std::log2(double{a}));
    case k_ex2: return Real(std::exp2(double{a}));
    case k_tanh: return Real(std::tanh(double{a}));
    case k_abs: return std::abs(a);
    case k_neg: return -a;
    case k_copysign: return std::copysign(b, a);
    default: return Extreme(in, a, b);
  }
}

double Clamped(const Instruction& in, double value) {
  if (in.Has(k_sat)) return value > 0 ? std::min(value, 1.0) : 0;
  return in.Has(k_relu) && value <= 0 ? 0 : value;
}

bool IsOfClass(const Instruction& in, uint64_t bits) {
  const double value = ValueOf(bits, in.type);
  const bool is_subnormal = value != 0 && ValueOf(bits, in.type, true) == 0;
  if (in.Has(k_finite)) return std::isfinite(value);
  if (in.Has(k_infinite)) return std::isinf(value);
  if (in.Has(k_number) || in.Has(k_notanumber)) return std::isnan(value) == in.Has(k_notanumber);
  // PTX counts the zeros as normal.
  return in.Has(k_subnormal) ? is_subnormal : std::isfinite(value) && !is_subnormal;
}

uint64_t OneResult(const Instruction& in, const Operands& operands, int shift) {
  const bool flushes = in.Has(k_ftz);
  const auto at = [&](size_t i) { return ValueOf(operands[i] >> shift, in.type, flushes); };
  const double a = at(0), b = at(1), c = at(2);
  const double result =
      in.type.bits == 32 ? Evaluate(in, float(a), float(b), float(c)) : Evaluate(in, a, b, c);
  return BitsOf(Clamped(in, result), in.type, flushes);
}

uint64_t ToInteger(const Instruction& in, double value) {
  const int bits = in.type.bits;
  if (std::isnan(value))
    return in.from.bits == 64 || bits == 64 ? Extended(1ull << (bits - 1), in.type) : 0;
  const bool is_signed = in.type.kind == 's';
  const double whole = std::nearbyint(value), limit = std::ldexp(1, bits - is_signed);
  if (whole >= limit) return LowBits(~0ull, bits - is_signed);
  if (whole < 0) return is_signed ? static_cast<int64_t>(std::max(whole, -limit)) : 0;
  return static_cast<uint64_t>(whole);
}

uint64_t BetweenIntegers(const Instruction& in, uint64_t value) {
  if (!in.Has(k_sat)) return Extended(value, in.type);
  const bool is_signed = in.type.kind == 's';
  const uint64_t most = LowBits(~0ull, in.type.bits - is_signed);
  if (in.from.kind != 's' || static_cast<int64_t>(value) >= 0) return std::min(value, most);
  return is_signed ? std::max(static_cast<int64_t>(value), static_cast<int64_t>(~most)) : 0;
}

template <typename Real>
Real FromInteger(uint64_t value, Type type) {
  return type.kind == 's' ? Real(static_cast<int64_t>(value)) : Real(value);
}

}  // namespace

double ValueOf(uint64_t bits, Type type, bool flushes) {
  if (flushes) bits = Flushed(bits, type);
  if (type.bits == 64) return BitCast<double>(bits);
  if (type.bits == 32) return BitCast<float>(static_cast<uint32_t>(bits));
  return NarrowValue(bits, MantissaOf(type));
}

uint64_t BitsOf(double value, Type type, bool flushes) {
  uint64_t bits = BitCast<uint64_t>(value);
  if (type.bits == 32) bits = std::isnan(value) ? 0x7fffffff : BitCast<uint32_t>(float(value));
  if (type.bits == 16) bits = NarrowBits(value, MantissaOf(type));
  return flushes ? Flushed(bits, type) : bits;
}

uint64_t FloatResult(const Instruction& in, const Operands& operands) {
  if (in.op == k_testp) return IsOfClass(in, operands[0]);
  const uint64_t low = OneResult(in, operands, 0);
  return in.type.is_pair ? OneResult(in, operands, 16) << 16 | low : low;
}

uint64_t Converted(const Instruction& in, const Operands& operands) {
  const auto one = [&](uint64_t bits) -> uint64_t {
    // .ftz is only about 32-bit floats here.
    const auto flushes = [&](Type type) { return in.Has(k_ftz) && type.bits == 32; };
    double value;
    if (in.from.IsFloat()) {
      value = ValueOf(bits, in.from, flushes(in.from));
      if (!in.type.IsFloat()) return ToInteger(in, value);
      if (in.Has(k_rni) || in.Has(k_rzi) || in.Has(k_rmi) || in.Has(k_rpi))
        value = std::nearbyint(value);
    } else {
      const uint64_t whole = Extended(bits, in.from);
      if (!in.type.IsFloat()) return BetweenIntegers(in, whole);
      value = in.type.bits == 32 ? FromInteger<float>(whole, in.from)
                                 : FromInteger<double>(whole, in.from);
    }
    return BitsOf(Clamped(in, value), in.type, flushes(in.type));
  };
  return in.type.is_pair ? one(operands[0]) << 16 | one(operands[1]) : one(operands[0]);
}

bool Compares(const Instruction& in, uint64_t a, uint64_t b) {
  bool is_less, is_equal;
  if (in.from.IsFloat()) {
    const double x = ValueOf(a, in.from, in.Has(k_ftz)), y = ValueOf(b, in.from, in.Has(k_ftz));
    if (std::isnan(x) || std::isnan(y)) {
      return in.Has(k_nan) || in.Has(k_equ) || in.Has(k_neu) || in.Has(k_ltu) || in.Has(k_leu) ||
             in.Has(k_gtu) || in.Has(k_geu);
    }
    is_less = x < y, is_equal = x == y;
  } else {
    a = Extended(a, in.from), b = Extended(b, in.from);
    is_less = in.from.kind == 's' ? static_cast<int64_t>(a) < static_cast<int64_t>(b) : a < b;
    is_equal = a == b;
  }
  if (in.Has(k_eq) || in.Has(k_equ)) return is_equal;
  if (in.Has(k_ne) || in.Has(k_neu)) return !is_equal;
  if (in.Has(k_lt) || in.Has(k_ltu) || in.Has(k_lo)) return is_less;
  if (in.Has(k_ge) || in.Has(k_geu) || in.Has(k_hs)) return !is_less;
  if (in.Has(k_le) || in.Has(k_leu) || in.Has(k_ls)) return is_less || is_equal;
  if (in.Has(k_gt) || in.Has(k_gtu) || in.Has(k_hi)) return !is_less && !is_equal;
  return in.Has(k_num);
}

}  // namespace tracebook::simulator
