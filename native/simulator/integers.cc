#include <algorithm>

#include "numbers.h"

namespace tracebook::simulator {
namespace {

__extension__ using Wide = unsigned __int128;

bool IsLess(uint64_t a, uint64_t b, Type type) {
  return type.kind == 's' ? static_cast<int64_t>(a) < static_cast<int64_t>(b) : a < b;
}

uint64_t Product(const Instruction& in, uint64_t a, uint64_t b) {
  const bool is_short = in.op == k_mul24 || in.op == k_mad24;
  if (is_short) a = Extended(a, {in.type.kind, 24}), b = Extended(b, {in.type.kind, 24});
  if (!in.Has(k_hi)) return a * b;
  if (in.type.bits < 64) return a * b >> (is_short ? 16 : in.type.bits);
  const auto high = static_cast<uint64_t>(Wide{a} * b >> 64);
  return in.type.kind == 's' ? high - (a >> 63) * b - (b >> 63) * a : high;
}

uint64_t Sum(const Instruction& in, uint64_t a, uint64_t b, bool& carry) {
  const bool subtracts = in.op == k_sub || in.op == k_subc;
  if (in.Has(k_sat)) return std::clamp<int64_t>(subtracts ? a - b : a + b, INT32_MIN, INT32_MAX);
  const int bits = in.type.bits * (in.Has(k_wide) ? 2 : 1);
  const bool carried = carry && (in.op == k_addc || in.op == k_subc || in.op == k_madc);
  const Wide x = LowBits(a, bits), y = Wide{LowBits(b, bits)} + carried;
  const Wide sum = subtracts ? x - y : x + y;
  if (in.Has(k_cc)) carry = sum >> bits != 0;
  return static_cast<uint64_t>(sum);
}

// PTX leaves division by zero to the machine. It gives all ones, and must not stop this process.
uint64_t Quotient(const Instruction& in, uint64_t a, uint64_t b) {
  if (b == 0) return ~0ull;
  if (in.type.kind != 's') return in.op == k_div ? a / b : a % b;
  const auto x = static_cast<int64_t>(a), y = static_cast<int64_t>(b);
  if (y == -1) return in.op == k_div ? 0 - a : 0;
  return in.op == k_div ? x / y : x % y;
}

int HighestBit(uint64_t value) { return value ? 63 - __builtin_clzll(value) : -1; }

// The low bits of the result are built one at a time, as PTX's manual defines these.
template <typename Bit>
uint64_t FromBits(int count, Bit bit) {
  uint64_t result = 0;
  for (int i = 0; i < count; i++) result |= (uint64_t{bit(i)} & 1) << i;
  return result;
}

uint64_t Permuted(uint64_t bytes, uint64_t selectors) {
  return FromBits(32, [&](int i) {
    const uint64_t selector = selectors >> (i / 8 * 4);
    return bytes >> ((selector & 7) * 8 + (selector & 8 ? 7 : i % 8));
  });
}

// Counting from `base` upwards, or downwards if `n` is negative. All ones if there is none.
uint64_t NthSetBit(uint64_t mask, int base, int64_t n) {
  if (n == 0) return mask >> base & 1 ? base : ~0u;
  const int direction = n > 0 ? 1 : -1;
  for (int at = base; at >= 0 && at < 32; at += direction) {
    if (mask >> at & 1 && (n -= direction) == 0) return at;
  }
  return ~0u;
}

uint64_t BitResult(const Instruction& in, uint64_t a, uint64_t b, uint64_t c, uint64_t d) {
  const int bits = in.type.bits;
  const bool is_signed = in.type.kind == 's';
  switch (in.op) {
    case k_popc: return __builtin_popcountll(a);
    case k_clz: return bits - 1 - HighestBit(a);
    case k_brev: return FromBits(bits, [&](int i) { return a >> (bits - 1 - i); });
    case k_bfind: {
      const int found = HighestBit(is_signed && a >> 63 ? ~a : a);
      return found >= 0 && in.Has(k_shiftamt) ? bits - 1 - found : found;
    }
    case k_bfe: {
      const int from = b & 0xff, length = c & 0xff;
      const uint64_t sign = is_signed && length ? a >> std::min(from + length - 1, bits - 1) : 0;
      return FromBits(
          bits, [&](int i) { return i < length && from + i < bits ? a >> (from + i) : sign; });
    }
    case k_bfi: {
      const int from = c & 0xff, length = d & 0xff;
      return FromBits(
          bits, [&](int i) { return i >= from && i < from + length ? a >> (i - from) : b >> i; });
    }
    case k_lop3:
      return FromBits(
          32, [&](int i) { return d >> ((a >> i & 1) * 4 + (b >> i & 1) * 2 + (c >> i & 1)); });
    case k_bmsk: {
      const auto size = [&](uint64_t n) {
        return int(in.Has(k_clamp) ? std::min<uint64_t>(n, 32) : n & 31);
      };
      return LowBits(~0ull, size(b)) << size(a);
    }
    case k_szext: {
      const int kept = int(in.Has(k_clamp) ? std::min<uint64_t>(LowBits(b, 32), 32) : b & 31);
      return kept ? Extended(a, {in.type.kind, kept}) : 0;
    }
    case k_fns: return NthSetBit(a, int(b & 31), int32_t(c));
    case k_prmt: return Permuted(b << 32 | a, c);
    case k_shf: {
      const uint64_t by = in.Has(k_clamp) ? std::min<uint64_t>(c, 32) : c & 31;
      return in.Has(k_l) ? (b << 32 | a) << by >> 32 : (b << 32 | a) >> by;
    }
    default:  // dp4a
      for (int i = 0; i < 32; i += 8)
        c += Extended(a >> i, {in.type.kind, 8}) * Extended(b >> i, {in.from.kind, 8});
      return c;
  }
}

}  // namespace

uint64_t IntegerResult(const Instruction& in, const Operands& operands, bool& carry) {
  const Type type = in.type;
  const uint64_t a = Extended(operands[0], type), b = Extended(operands[1], type);
  const uint64_t c = in.Has(k_wide) ? operands[2] : Extended(operands[2], type);
  // A shift's length is always 32 bits, and is not taken modulo the width.
  const uint64_t by = LowBits(operands[1], 32);
  switch (in.op) {
    case k_add:
    case k_addc:
    case k_sub:
    case k_subc: return Sum(in, a, b, carry);
    case k_mul:
    case k_mul24: return Product(in, a, b);
    case k_mad:
    case k_madc:
    case k_mad24: return Sum(in, Product(in, a, b), c, carry);
    case k_sad: return c + (IsLess(a, b, type) ? b - a : a - b);
    case k_div:
    case k_rem: return Quotient(in, a, b);
    case k_abs: return a >> 63 ? 0 - a : a;
    case k_neg: return 0 - a;
    case k_min: return IsLess(a, b, type) ? a : b;
    case k_max: return IsLess(a, b, type) ? b : a;
    case k_and: return a & b;
    case k_or: return a | b;
    case k_xor: return a ^ b;
    case k_not: return LowBits(~a, type.bits);
    case k_cnot: return a == 0;
    case k_shl: return by < 64 ? a << by : 0;
    case k_shr:
      if (type.kind == 's') return static_cast<int64_t>(a) >> std::min<uint64_t>(by, 63);
      return by < 64 ? a >> by : 0;
    default: return BitResult(in, a, b, c, operands[3]);
  }
}

uint64_t Combined(const Instruction& in, uint64_t old, uint64_t b, uint64_t c) {
  const Type type = in.type;
  if (type.IsFloat()) {
    const auto sum = [&](int shift) {
      return BitsOf(ValueOf(old >> shift, type) + ValueOf(b >> shift, type), type) << shift;
    };
    return type.is_pair ? sum(0) | sum(16) : sum(0);
  }
  old = Extended(old, type), b = Extended(b, type);
  if (in.Has(k_add)) return old + b;
  if (in.Has(k_min) || in.Has(k_max)) return IsLess(old, b, type) == in.Has(k_min) ? old : b;
  if (in.Has(k_and)) return old & b;
  if (in.Has(k_or)) return old | b;
  if (in.Has(k_xor)) return old ^ b;
  if (in.Has(k_inc)) return old >= b ? 0 : old + 1;
  if (in.Has(k_dec)) return old == 0 || old > b ? b : old - 1;
  if (in.Has(k_cas)) return old == b ? c : old;
  return b;
}

}  // namespace tracebook::simulator
