// Weighted sums and inner products of many long arrays. Memory bounds them, so each array is read
// once, in runs whose other operand stays in the L1 cache.
#pragma once

#include <vector>

#include "lanes/elementary.hpp"
#include "lanes/matrix.hpp"

namespace spdcore {

using Arrays = std::vector<const float*>;

namespace detail {

constexpr Index kSumRun = 2048;

template <class V>
V load_at(const float* x) {
  V values;
  std::memcpy(&values, x, sizeof(V));
  return values;
}

// Calls step(V{}, at) for whole registers and then step(0.f, at) for the values that are left.
template <class Step>
[[gnu::always_inline]] inline void sweep(Index begin, Index end, Step step) {
  using V = Lanes<float>;
  for (; begin + kWidth<V> <= end; begin += kWidth<V>) step(V{}, begin);
  for (; begin < end; ++begin) step(0.f, begin);
}

// Several streams at once keep more loads in flight than one does.
template <int Count>
void add_terms(float* y, const float* const* x, const float* weights, Index begin, Index end) {
  sweep(begin, end, [&](auto sum, Index at) {
    sum = load_at<decltype(sum)>(y + at);
    for (int k = 0; k < Count; ++k) sum += weights[k] * load_at<decltype(sum)>(x[k] + at);
    std::memcpy(y + at, &sum, sizeof sum);
  });
}

template <int Count>
void add_products(double* totals, const float* const* x, const float* y, Index begin, Index end) {
  using V = Lanes<float>;
  V sums[Count] = {};
  sweep(begin, end, [&](auto zero, Index at) {
    using W = decltype(zero);
    for (int k = 0; k < Count; ++k) {
      const W product = load_at<W>(x[k] + at) * load_at<W>(y + at);
      if constexpr (kIsScalar<W>) totals[k] += product;
      else sums[k] += product;
    }
  });
  for (int k = 0; k < Count; ++k)
    for (int place = 0; place < kWidth<V>; ++place) totals[k] += sums[k][place];
}

}  // namespace detail

// y = Σ_k weights[k] x[k]; with a `floor` of at least −80, exp(y held between that and 0).
inline void weighted_sum(const Arrays& x, const float* weights, const float* floor, float* y,
                         Index size) {
  using namespace detail;
  for (Index begin = 0; begin < size; begin += kSumRun) {
    const Index end = std::min(size, begin + kSumRun);
    std::fill(y + begin, y + end, 0.f);
    std::size_t k = 0;
    for (; k + 4 <= x.size(); k += 4) add_terms<4>(y, &x[k], weights + k, begin, end);
    for (; k < x.size(); ++k) add_terms<1>(y, &x[k], weights + k, begin, end);
    if (!floor) continue;
    sweep(begin, end, [&](auto value, Index at) {
      using W = decltype(value);
      value = moderate_exp(min(W{}, max(splat<W>(*floor), load_at<W>(y + at))));
      std::memcpy(y + at, &value, sizeof value);
    });
  }
}

// totals[k] = x[k] · y
inline void inner_products(const Arrays& x, const float* y, double* totals, Index size) {
  using namespace detail;
  std::fill_n(totals, x.size(), 0.0);
  for (Index begin = 0; begin < size; begin += kSumRun) {
    const Index end = std::min(size, begin + kSumRun);
    std::size_t k = 0;
    for (; k + 4 <= x.size(); k += 4) add_products<4>(totals + k, &x[k], y, begin, end);
    for (; k < x.size(); ++k) add_products<1>(totals + k, &x[k], y, begin, end);
  }
}

// y = matrix · x in double precision. A matrix of floats takes half as long to read.
inline void widened_product(View<float> matrix, const double* x, double* y) {
  using V = Lanes<double>;
  typedef float Narrow __attribute__((vector_size(sizeof(V) / 2)));
  constexpr Index kAtOnce = 4, width = kWidth<V>;
  const Index whole = matrix.columns / width * width;
  for (Index first = 0; first < matrix.rows; first += kAtOnce) {
    const float* rows[kAtOnce];
    for (Index k = 0; k < kAtOnce; ++k) rows[k] = matrix.row(std::min(first + k, matrix.rows - 1));
    V sums[kAtOnce] = {}, factors;
    for (Index j = 0; j < whole; j += width) {
      std::memcpy(&factors, x + j, sizeof(V));
#pragma GCC unroll 4
      for (Index k = 0; k < kAtOnce; ++k)
        sums[k] += __builtin_convertvector(detail::load_at<Narrow>(rows[k] + j), V) * factors;
    }
    for (Index k = 0; k < std::min(kAtOnce, matrix.rows - first); ++k) {
      double total = 0;
      for (Index place = 0; place < width; ++place) total += sums[k][place];
      for (Index j = whole; j < matrix.columns; ++j) total += rows[k][j] * x[j];
      y[first + k] = total;
    }
  }
}

}  // namespace spdcore
