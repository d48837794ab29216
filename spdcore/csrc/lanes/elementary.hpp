// The logarithm, the exponential and tanh in all lanes at once, to within a few roundings.
#pragma once

#include "lanes/simd.hpp"

namespace spdcore {
namespace detail {

// Σ_{k < Terms} coefficient(k) x^k
template <int Terms, class V, class Coefficient>
V polynomial(V x, Coefficient coefficient) {
  V sum = splat<V>(coefficient(Terms - 1));
#pragma GCC unroll 16
  for (int k = Terms - 2; k >= 0; --k) sum = sum * x + Scalar<V>(coefficient(k));
  return sum;
}

constexpr double factorial(int k) {
  double product = 1;
  for (int factor = 2; factor <= k; ++factor) product *= factor;
  return product;
}

// atanh(z) / z, to full precision for |z| ≤ 0.172.
template <class V>
V atanh_ratio(V z) {
  constexpr int terms = sizeof(Scalar<V>) == 4 ? 5 : 11;
  return polynomial<terms>(z * z, [](int k) { return 1.0 / (2 * k + 1); });
}

// (e^x − 1) / x, to full precision for |x| ≤ 0.5.
template <class V>
V expm1_ratio(V x) {
  constexpr int terms = sizeof(Scalar<V>) == 4 ? 8 : 15;
  return polynomial<terms>(x, [](int k) { return 1.0 / factorial(k + 1); });
}

// log 2 in two parts, of which the first has so few digits that its multiples are exact.
constexpr double kLog2High = 0.693359375, kLog2Low = -2.121944400546905827679e-4;

template <class V>
constexpr int kFractionBits = Limits<V>::digits - 1;

// Adding this rounds to a whole number, which then stands in the low bits.
template <class V>
constexpr Scalar<V> kRounder = 1.5 * (std::int64_t(1) << kFractionBits<V>);

// e^x = 2^k e^r with |r| ≤ log(2)/2, for |x| ≤ 80.
template <class V>
V moderate_exp(V x) {
  const V rounded = x * Scalar<V>(1.4426950408889634) + kRounder<V>, k = rounded - kRounder<V>;
  const V r = x - k * Scalar<V>(kLog2High) - k * Scalar<V>(kLog2Low);
  const ScalarBits<V> bias = Limits<V>::max_exponent - 1 - bit_cast<ScalarBits<V>>(kRounder<V>);
  return (1 + r * expm1_ratio(r)) *
         bit_cast<V>((bit_cast<Bits<V>>(rounded) + bias) << kFractionBits<V>);
}

}  // namespace detail

template <class V>
V exp(V x) {
  if (!any(!(abs(x) <= Scalar<V>(80)))) return detail::moderate_exp(x);
  return each_lane(x, [](auto value) {
    return std::abs(value) <= 80 ? detail::moderate_exp(value) : std::exp(value);
  });
}

// x = 2^k m with m between √½ and √2, and log m = 2 atanh((m − 1) / (m + 1)).
template <class V>
V log(V x) {
  using namespace detail;
  const Mask<V> normal = (x >= Limits<V>::min()) & (x <= Limits<V>::max());
  const Bits<V> bits = bit_cast<Bits<V>>(normal ? x : splat<V>(1));
  const Bits<V> exponent =
      (bits - bit_cast<ScalarBits<V>>(Scalar<V>(0.7071067811865476))) >> kFractionBits<V>;
  const V m = bit_cast<V>(bits - exponent * (ScalarBits<V>(1) << kFractionBits<V>));
  const V k = bit_cast<V>(exponent + bit_cast<ScalarBits<V>>(kRounder<V>)) - kRounder<V>;
  const V z = (m - 1) / (m + 1);
  const V found = 2 * z * atanh_ratio(z) + k * Scalar<V>(kLog2Low) + k * Scalar<V>(kLog2High);
  if (!any(!normal)) return found;
  return normal ? found : each_lane(x, [](auto value) { return std::log(value); });
}

// Its error is absolute: near zero it has fewer digits.
template <class V>
V tanh(V x) {
  return 1 - 2 / (detail::moderate_exp(2 * min(max(x, splat<V>(-20)), splat<V>(20))) + 1);
}

}  // namespace spdcore
