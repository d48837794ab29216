// y_f(t) = tanh(b_f + Σ_c Σ_k taps(f, c, k) x_c(t + k · dilation)), with steps of time in the lanes.
// Most taps are zero, and cost nothing.
#pragma once

#include <vector>

#include "lanes/batch.hpp"
#include "lanes/elementary.hpp"
#include "lanes/parallel.hpp"

namespace spdcore {
namespace detail {

template <class T>
struct Tap {
  Index offset;
  T factor;
};

// For each filter, where its taps lie in a signal whose channels are `row_step` apart.
template <class T>
std::vector<std::vector<Tap<T>>> nonzero_taps(const Batch<T>& taps, Index row_step, Index dilation) {
  std::vector<std::vector<Tap<T>>> filters(taps.channels);
  for (Index f = 0; f < taps.channels; ++f)
    for (Index c = 0; c < taps.rows; ++c)
      for (Index k = 0; k < taps.columns; ++k)
        if (const T factor = taps[f](c, k)) filters[f].push_back({c * row_step + k * dilation, factor});
  return filters;
}

// Several registers at a time, so that no sum waits for its previous term.
template <int Count, class V, class T>
void lift_steps(T* y, const T* x, Index steps, const std::vector<Tap<T>>& taps, T bias) {
  constexpr Index width = kWidth<V>;
  for (Index done = 0; done < steps; done += Count * width) {
    const Index at = std::min(done, steps - Count * width);  // the last run overlaps the one before
    V sums[Count];
    for (V& sum : sums) sum = splat<V>(bias);
    for (const auto& [offset, factor] : taps)
      for (int k = 0; k < Count; ++k) {
        V values;
        std::memcpy(&values, x + offset + at + k * width, sizeof(V));
        sums[k] += factor * values;
      }
#pragma GCC unroll 4
    for (int k = 0; k < Count; ++k) {
      const V squashed = tanh(sums[k]);
      std::memcpy(y + at + k * width, &squashed, sizeof(V));
    }
  }
}

}  // namespace detail

// `taps` is (1, filters, channels, length).
template <class T>
void lift(const Batch<T>& x, const Batch<T>& taps, const T* biases, Index dilation,
          const Batch<T>& y, int threads) {
  using V = Lanes<T>;
  const auto filters = detail::nonzero_taps(taps, x.columns, dilation);
  const auto run = y.columns >= 4 * kWidth<V> ? detail::lift_steps<4, V, T>
                   : y.columns >= kWidth<V>   ? detail::lift_steps<1, V, T>
                                              : detail::lift_steps<1, T, T>;
  in_parallel(x.count(), threads, [&](Index begin, Index end) {
    for (Index sample = begin; sample < end; ++sample)
      for (Index f = 0; f < y.rows; ++f)
        run(y[sample].row(f), x[sample].data, y.columns, filters[f], biases[f]);
  });
}

}  // namespace spdcore
