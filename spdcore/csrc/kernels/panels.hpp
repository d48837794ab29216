// Products of a large symmetric matrix with a few rows. Each passes over the matrix once.
#pragma once

#include "kernels/sums.hpp"

namespace spdcore {

// The upper triangle of a symmetric matrix. Each panel of rows holds its columns from the panel's
// diagonal block on, row by row. With one panel, that is an ordinary square matrix.
struct Panels {
  const float* data;
  Index size, height;

  Index values_before(Index row) const {
    const Index panel = row / height, first = panel * height;
    return first * size - first * (panel - 1) * height / 2 + (row - first) * (size - first);
  }
  // Entry j of it is the matrix's (i, j), for j ≥ i.
  const float* row(Index i) const { return data + (values_before(i) - first_column(i)); }
  Index first_column(Index i) const { return i / height * height; }
  // Where the diagonal block of row i ends. Each entry after it also stands for its mirror image.
  Index block_end(Index i) const { return std::min(size, first_column(i) + height); }
};

namespace detail {

// Calls work(count, i) for the rows from i on, with a compile-time count of them in one panel.
template <class Work>
void by_rows(const Panels& matrix, Work work) {
  for (Index i = 0; i < matrix.size;)
    if (i + 4 <= matrix.block_end(i)) work(std::integral_constant<int, 4>{}, i), i += 4;
    else work(std::integral_constant<int, 1>{}, i), i += 1;
}

}  // namespace detail

// y = x M
inline void times(const Panels& matrix, View<float> x, View<float> y) {
  using namespace detail;
  using V = Lanes<float>;
  set_zero(y);
  by_rows(matrix, [&](auto count, Index i) {
    constexpr int kRows = decltype(count)::value;
    const float* rows[kRows];
    for (int r = 0; r < kRows; ++r) rows[r] = matrix.row(i + r);
    for (Index k = 0; k < x.rows; ++k) {
      const float* from = x.row(k);
      float *to = y.row(k), factors[kRows], rests[kRows] = {};
      std::copy_n(from + i, kRows, factors);
      V sums[kRows] = {};
      const auto add = [&](auto total, Index j, bool is_mirrored) {
        using W = decltype(total);
        total = load_at<W>(to + j);
        for (int r = 0; r < kRows; ++r) {
          const W entries = load_at<W>(rows[r] + j);
          total += factors[r] * entries;
          if (!is_mirrored) continue;
          if constexpr (kIsScalar<W>) rests[r] += entries * from[j];
          else sums[r] += entries * load_at<W>(from + j);
        }
        std::memcpy(to + j, &total, sizeof total);
      };
      sweep(matrix.first_column(i), matrix.block_end(i), [&](auto w, Index j) { add(w, j, false); });
      sweep(matrix.block_end(i), matrix.size, [&](auto w, Index j) { add(w, j, true); });
      for (int r = 0; r < kRows; ++r) {
        for (int place = 0; place < kWidth<V>; ++place) rests[r] += sums[r][place];
        to[i + r] += rests[r];
      }
    }
  });
}

// y = (aᵀ b + bᵀ a) ∘ M in M's layout, with the diagonal blocks halved.
inline void weigh(const Panels& matrix, View<float> a, View<float> b, float* y) {
  using namespace detail;
  by_rows(matrix, [&](auto count, Index i) {
    constexpr int kRows = decltype(count)::value;
    Index starts[kRows];
    for (int r = 0; r < kRows; ++r) starts[r] = matrix.row(i + r) - matrix.data;
    const auto fill = [&](auto zero, Index j, float share) {
      using W = decltype(zero);
      W firsts[kRows] = {}, seconds[kRows] = {};
      for (Index k = 0; k < a.rows; ++k) {
        const W of_a = load_at<W>(a.row(k) + j), of_b = load_at<W>(b.row(k) + j);
#pragma GCC unroll 4
        for (int r = 0; r < kRows; ++r)
          firsts[r] += a.row(k)[i + r] * of_b, seconds[r] += b.row(k)[i + r] * of_a;
      }
#pragma GCC unroll 4
      for (int r = 0; r < kRows; ++r) {
        const W found = share * (firsts[r] + seconds[r]) * load_at<W>(matrix.data + starts[r] + j);
        std::memcpy(y + starts[r] + j, &found, sizeof found);
      }
    };
    sweep(matrix.first_column(i), matrix.block_end(i), [&](auto w, Index j) { fill(w, j, 0.5f); });
    sweep(matrix.block_end(i), matrix.size, [&](auto w, Index j) { fill(w, j, 1.f); });
  });
}

}  // namespace spdcore
