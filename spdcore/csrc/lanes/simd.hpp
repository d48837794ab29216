// One SIMD register as a number type. Lane k belongs to matrix k of a group, so code written for
// one matrix runs on a whole group. The same templates take plain scalars, for a single matrix.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#if defined(__SSE2__)
#include <immintrin.h>
#endif

namespace spdcore {

using Index = std::ptrdiff_t;

#if defined(__AVX512F__)
constexpr int kRegisterBytes = 64;
#elif defined(__AVX2__)
constexpr int kRegisterBytes = 32;
#else
constexpr int kRegisterBytes = 16;
#endif

template <class T>
struct Register {
  typedef T type __attribute__((vector_size(kRegisterBytes)));
};
template <class T>
using Lanes = typename Register<T>::type;

template <class V>
constexpr bool kIsScalar = std::is_arithmetic_v<V>;

template <class V>
auto lane(V value, int k) {
  if constexpr (kIsScalar<V>) return value;
  else return value[k];
}

template <class V>
using Scalar = decltype(lane(V{}, 0));
template <class V>
constexpr int kWidth = sizeof(V) / sizeof(Scalar<V>);
template <class V>
using Mask = decltype(V{} < V{});
template <class V>
using Limits = std::numeric_limits<Scalar<V>>;

// Integers of V's shape, for work on exponents and signs.
template <class V>
using ScalarBits = std::conditional_t<sizeof(Scalar<V>) == 4, std::int32_t, std::int64_t>;
template <class V>
using Bits = std::conditional_t<kIsScalar<V>, ScalarBits<V>, Lanes<ScalarBits<V>>>;

template <class To, class From>
To bit_cast(From from) {
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

template <class V>
V splat(double value) {
  return Scalar<V>(value) - V{};
}

template <class V, class Function>
V from_lanes(Function value_of_lane) {
  V result{};
  for (int k = 0; k < kWidth<V>; ++k) result[k] = value_of_lane(k);
  return result;
}

template <class V, class Function>
V each_lane(V value, Function function) {
  if constexpr (kIsScalar<V>) return function(value);
  else return from_lanes<V>([&](int k) { return function(value[k]); });
}

template <class M>
bool any(M mask) {
  if constexpr (kIsScalar<M>) {
    return mask;
  } else {
#if defined(__AVX512F__)
    return _mm512_test_epi32_mask(__m512i(mask), __m512i(mask)) != 0;
#elif defined(__AVX2__)
    return _mm256_movemask_epi8(__m256i(mask)) != 0;
#else
    const auto halves = Lanes<std::int64_t>(mask);
    return (halves[0] | halves[1]) != 0;
#endif
  }
}

template <class V>
V sqrt(V x) {
#if defined(__AVX512F__)
  if constexpr (std::is_same_v<V, Lanes<float>>) return _mm512_maskz_sqrt_ps(0xFFFF, x);
  if constexpr (std::is_same_v<V, Lanes<double>>) return _mm512_maskz_sqrt_pd(0xFF, x);
#elif defined(__AVX2__)
  if constexpr (std::is_same_v<V, Lanes<float>>) return _mm256_sqrt_ps(x);
  if constexpr (std::is_same_v<V, Lanes<double>>) return _mm256_sqrt_pd(x);
#elif defined(__SSE2__)
  if constexpr (std::is_same_v<V, Lanes<float>>) return _mm_sqrt_ps(x);
  if constexpr (std::is_same_v<V, Lanes<double>>) return _mm_sqrt_pd(x);
#endif
  return each_lane(x, [](auto value) { return std::sqrt(value); });
}

template <class V>
V abs(V x) {
  if constexpr (kIsScalar<V>) return std::abs(x);
  else return V(Bits<V>(x) & std::numeric_limits<ScalarBits<V>>::max());
}

template <class V>
V max(V a, V b) {
  return a > b ? a : b;
}

template <class V>
V min(V a, V b) {
  return a < b ? a : b;
}

// The largest power of two that is at most x, for a normal x > 0. Scaling by it rounds nothing.
template <class V>
V power_of_two_below(V x) {
  return bit_cast<V>(bit_cast<Bits<V>>(x) & bit_cast<ScalarBits<V>>(Limits<V>::infinity()));
}

// Where lane k comes from, if each `span` of lanes interleaves runs from the low (half = 0) or the
// high (half = 1) half of that span in two registers.
constexpr int zipped_lane(int k, int half, int span, int run, int width) {
  const int turn = k % span / run;
  return k / span * span + half * span / 2 + turn / 2 * run + k % run + turn % 2 * width;
}

template <int Half, int Span, int Run, class V, std::size_t... K>
V zip(V a, V b, std::index_sequence<K...>) {
#if defined(__clang__)
  return __builtin_shufflevector(a, b, zipped_lane(K, Half, Span, Run, kWidth<V>)...);
#else
  return __builtin_shuffle(a, b, Bits<V>{zipped_lane(K, Half, Span, Run, kWidth<V>)...});
#endif
}

template <int Half, int Span = 0, int Run = 1, class V>
V zip(V a, V b) {
  return zip<Half, Span ? Span : kWidth<V>, Run>(a, b, std::make_index_sequence<kWidth<V>>{});
}

// Transposes a square block of registers by log2(width) perfect shuffles. AVX2 has no single
// instruction for those, so there they stay within 16 bytes, and the last one swaps halves.
template <class V>
[[gnu::always_inline]] inline void transpose(V (&block)[kWidth<V>]) {
  constexpr int width = kWidth<V>, span = kRegisterBytes == 32 ? width / 2 : width;
#pragma GCC unroll 4
  for (int round = span; round > 1; round /= 2) {
    V shuffled[width];
#pragma GCC unroll 8
    for (int k = 0; k < width; k += 2) {
      const int first = k / span * span + k % span / 2;
      shuffled[k] = zip<0, span>(block[first], block[first + span / 2]);
      shuffled[k + 1] = zip<1, span>(block[first], block[first + span / 2]);
    }
#pragma GCC unroll 16
    for (int k = 0; k < width; ++k) block[k] = shuffled[k];
  }
  if constexpr (span < width)
#pragma GCC unroll 4
    for (int k = 0; k < span; ++k) {
      const V upper = block[k], lower = block[k + span];
      block[k] = zip<0, width, span>(upper, lower);
      block[k + span] = zip<1, width, span>(upper, lower);
    }
}

}  // namespace spdcore
