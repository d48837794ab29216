// Squared distances under time warping, from each signal to each landmark, with landmarks in the
// lanes. A step of a signal passes 0, 1 or 2 steps of a landmark, and strays by at most `reach`.
#pragma once

#include "lanes/batch.hpp"
#include "lanes/parallel.hpp"

namespace spdcore {

// `signals` and `landmarks` hold matrices (steps, channels), and `y` is (signals, landmarks).
template <class T>
void warped_distances(const Batch<T>& signals, const Batch<T>& landmarks, Index reach, View<T> y,
                      int threads) {
  using V = Lanes<T>;
  const Index steps = signals.rows, channels = signals.columns;
  const V far = splat<V>(Limits<V>::infinity());
  in_parallel(landmarks.groups(), threads, [&](Index begin, Index end) {
    const Matrix<V> marks(steps, channels), path(1, steps + 2);
    V* totals = path.data + 2;  // by the landmark's step. A path starts before step 0.
    for (Index group = begin; group < end; ++group) {
      load<T>(marks, landmarks, group);
      const Index first = landmarks.first_of(group);
      for (Index sample = 0; sample < signals.count(); ++sample) {
        const View<T> signal = signals[sample];
        std::fill_n(path.data, path.size(), far);
        totals[-1] = V{};
        for (Index i = 0; i < steps; ++i) {
          const Index low = std::max<Index>(0, i - reach);
          const T* values = signal.row(i);
          for (Index j = std::min(steps - 1, i + reach); j >= low; --j) {
            V total = min(totals[j], min(totals[j - 1], totals[j - 2]));
            for (Index c = 0; c < channels; ++c) {
              const V gap = marks.row(j)[c] - values[c];
              total += gap * gap;
            }
            totals[j] = total;
          }
          totals[low - 1] = far;
        }
        for (Index k = 0; k < std::min<Index>(kWidth<V>, y.columns - first); ++k)
          y(sample, first + k) = totals[steps - 1][k];
      }
    }
  });
}

}  // namespace spdcore
