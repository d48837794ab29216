// Second moments R Rᵀ / steps of rows of signals, with one sample in each lane. The steps pass
// through in runs that stay in cache.
#pragma once

#include <optional>

#include "lanes/batch.hpp"
#include "lanes/parallel.hpp"
#include "lanes/product.hpp"

namespace spdcore {

template <class T>
struct MomentOptions {
  bool centre;
  // (channels, steps): factors on the steps of each channel. Zeros at the ends cost nothing.
  std::optional<View<T>> gains;
  // (count, steps): further rows that all samples share. Their own products are left at zero.
  std::optional<View<T>> basis;
};

// The rows of `x` lie `row_step` apart, and may overlap.
template <class T>
void moments(const Batch<T>& x, Index row_step, const MomentOptions<T>& options, const Batch<T>& y,
             int threads) {
  using V = Lanes<T>;
  constexpr Index kRun = 40;  // no power of two, whose rows would meet in the cache's sets
  const Index n = x.rows, steps = x.columns;
  in_parallel(x.channel(0).groups() * x.channels, threads, [&](Index begin, Index end) {
    Matrix<V> total(y.rows), run(n, kRun), levels(2, n);
    V *shifts = levels.row(0), *sums = levels.row(1);
    for (Index task = begin; task < end; ++task) {
      const Index group = task / x.channels, channel = task % x.channels;
      const T* gains = options.gains ? options.gains->row(channel) : nullptr;
      Index first = 0, last = steps;
      while (gains && first < last && gains[first] == 0) ++first;
      while (gains && first < last && gains[last - 1] == 0) --last;
      T* starts[kWidth<V>];
      x.channel(channel).locate(group, starts);
      set_zero<V>(total);
      set_zero<V>(levels);
      for (Index at = first; at < last; at += kRun) {
        const Index length = std::min(kRun, last - at);
        const View<V> rows = run.part(0, 0, n, length);
        for (Index i = 0; i < n; ++i) {
          V* row = rows.row(i);
          load_run<T>(row, starts, i * row_step + at, length);
          for (Index t = 0; gains && t < length; ++t) row[t] *= gains[at + t];
          if (!options.centre) continue;
          // Less a rough mean, the true one is small, and taking it off at the end cancels little.
          if (at == first) shifts[i] = row[0] / 2 + row[length - 1] / 2;
          V sum{};
          for (Index t = 0; t < length; ++t) sum += row[t] -= shifts[i];
          sums[i] += sum;
        }
        multiply_lower<V, V, V>(total.part(0, 0, n, n), rows, rows.t(), Write::kAdd);
        if (const auto& basis = options.basis)
          multiply<V, T, V>(total.part(n, 0, basis->rows, n),
                            basis->part(0, at, basis->rows, length), rows.t(), Write::kAdd);
      }
      const T share = T(1) / T(steps);
      for (Index i = 0; options.centre && i < n; ++i)
        for (Index j = 0; j <= i; ++j) total(i, j) -= share * sums[i] * sums[j];
      mirror_lower<V>(total);
      scale<V>(total, share);
      store<T>(y.channel(channel), group, total);
    }
  });
}

}  // namespace spdcore
