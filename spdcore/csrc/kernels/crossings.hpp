// The mean over time of clamp(convolution − level, −1, 1), for each filter and each of its levels,
// with one sample in each lane. Most taps are zero, and cost nothing.
#pragma once

#include "kernels/lift.hpp"

namespace spdcore {

// `taps` is (1, filters, channels, length) and `levels` (filters, count). The signals are padded
// with zeros, and read at every `stride`-th step. `y` holds matrices (count, filters).
template <class T>
void crossings(const Batch<T>& x, const Batch<T>& taps, View<T> levels, Index dilation,
               Index stride, const Batch<T>& y, int threads) {
  using V = Lanes<T>;
  constexpr int kAtOnce = 8;  // steps, so that no sum waits for its previous term
  const Index margin = taps.columns / 2 * dilation, counted = (x.columns - 1) / stride + 1;
  const Index padded = (x.columns + 2 * margin + kAtOnce * stride) | 1;
  const auto filters = detail::nonzero_taps(taps, padded, dilation);
  const V one = splat<V>(1);
  in_parallel(x.groups(), threads, [&](Index begin, Index end) {
    const Matrix<V> signals(x.rows, padded), totals(y.rows, y.columns);
    set_zero<V>(signals);
    for (Index group = begin; group < end; ++group) {
      T* starts[kWidth<V>];
      x.locate(group, starts);
      for (Index c = 0; c < x.rows; ++c)
        load_run<T>(signals.row(c) + margin, starts, c * x.columns, x.columns);
      set_zero<V>(totals);
      for (Index done = 0; done < counted; done += kAtOnce)
        for (Index f = 0; f < y.columns; ++f) {
          V sums[kAtOnce] = {};
          for (const auto& [offset, factor] : filters[f])
#pragma GCC unroll 8
            for (int k = 0; k < kAtOnce; ++k) sums[k] += factor * signals[offset + (done + k) * stride];
          for (Index level = 0; level < y.rows; ++level) {
            V total{};
#pragma GCC unroll 8
            for (int k = 0; k < kAtOnce; ++k)
              if (done + k < counted) total += min(one, max(-one, sums[k] - levels(f, level)));
            totals(level, f) += total;
          }
        }
      scale<V>(totals, T(1) / T(counted));
      store<T>(y, group, totals);
    }
  });
}

}  // namespace spdcore
