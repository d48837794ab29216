// The Cholesky factor of one large matrix, some of whose rows and columns are picked on the way in.
//
// L lies in strips of a few registers' height, each stored column by column. A tile of a strip then
// takes its whole update from two streams and stays in registers, and the factor fits the L2 cache
// where a square matrix would not.
#pragma once

#include <numeric>
#include <vector>

#include "kernels/panels.hpp"

namespace spdcore {

class RidgeFactor {
  using V = Lanes<float>;
  static constexpr int kTall = 3, kWide = kRegisterBytes == 64 ? 8 : 4;
  static constexpr Index kHeight = kTall * kWidth<V>;
  // A solve has so many sums in flight, which hides their latency. The padding suits both counts.
  static constexpr int kSolved = 12, kPadding = std::lcm(kWide, kSolved);

 public:
  // Of matrix[rows, rows] + diag(ridge), for rising `rows`.
  RidgeFactor(const Panels& matrix, std::vector<Index> rows, const float* ridge)
      : rows_(std::move(rows)),
        whole_(matrix.size),
        size_((Index(rows_.size()) + kPadding - 1) / kPadding * kPadding),
        strips_((size_ + kHeight - 1) / kHeight),
        memory_(strips_ * (strips_ + 1) / 2 * kHeight, kTall),
        inverses_(size_) {
    gather(matrix, ridge);
    for (Index s = 0; s < strips_ && exists_; ++s)
      for (Index j = 0; j < std::min(size_, (s + 1) * kHeight) && exists_; j += kWide) eliminate(s, j);
  }

  // False if the matrix is not positive definite.
  bool exists() const { return exists_; }
  Index whole_size() const { return whole_; }

  // Each row of `right` is one right-hand side over all samples. Outside `rows`, `solution` is 0.
  void solve(View<float> right, View<float> solution) const {
    const Matrix<V> x(1, size_);
    set_zero(solution);
    for (Index first = 0; first < right.rows; first += kWidth<V>) {
      const Index lanes = std::min<Index>(kWidth<V>, right.rows - first), count = rows_.size();
      set_zero<V>(x);
      for (Index k = 0; k < lanes; ++k)
        for (Index i = 0; i < count; ++i) x[i][k] = right(first + k, rows_[i]);
      forward(x.data);
      backward(x.data);
      for (Index k = 0; k < lanes; ++k)
        for (Index i = 0; i < count; ++i) solution(first + k, rows_[i]) = x[i][k];
    }
  }

 private:
  V* strip(Index s) const { return memory_.row(s * (s + 1) / 2 * kHeight); }
  // L(i + r, j + c) lies r + c · kHeight after it, within i's strip.
  float* entry(Index i, Index j) const {
    return reinterpret_cast<float*>(strip(i / kHeight)) + j * kHeight + i % kHeight;
  }

  // The padding is an identity matrix.
  void gather(const Panels& matrix, const float* ridge) {
    const Index count = rows_.size();
    for (Index j = 0; j < size_; ++j) {
      const float* source = j < count ? matrix.row(rows_[j]) : nullptr;
      for (Index top = j / kHeight * kHeight; top < size_; top += kHeight) {
        float* column = entry(top, j);
        const Index begin = std::max(top, j), end = std::min(top + kHeight, count);
        if (end - begin < kHeight) std::fill_n(column, kHeight, 0.f);
        for (Index i = begin; i < end; ++i) column[i - top] = source[rows_[i]];
      }
      *entry(j, j) += j < count ? ridge[j] : 1;
    }
  }

  // Finishes the columns from j on of strip s.
  void eliminate(Index s, Index j) {
    V* columns = strip(s);
    const float* factors = entry(j, 0);
    V tile[kWide][kTall];
#pragma GCC unroll 8
    for (int c = 0; c < kWide; ++c)
#pragma GCC unroll 3
      for (int r = 0; r < kTall; ++r) tile[c][r] = columns[(j + c) * kTall + r];
    for (Index k = 0; k < j; ++k)
#pragma GCC unroll 8
      for (int c = 0; c < kWide; ++c)
#pragma GCC unroll 3
        for (int r = 0; r < kTall; ++r)
          tile[c][r] -= columns[k * kTall + r] * factors[k * kHeight + c];
    const V places = from_lanes<V>([&](int k) { return float(s * kHeight + k - j); });
#pragma GCC unroll 8
    for (int c = 0; c < kWide; ++c) {
      V* column = columns + (j + c) * kTall;
#pragma GCC unroll 3
      for (int r = 0; r < kTall; ++r) {
#pragma GCC unroll 8
        for (int p = 0; p < c; ++p) tile[c][r] -= tile[p][r] * factors[(j + p) * kHeight + c];
        column[r] = tile[c][r];
      }
      if (j / kHeight == s) {
        const float pivot = factors[(j + c) * kHeight + c];
        exists_ &= pivot > 0 && pivot <= Limits<V>::max();
        inverses_[j + c] = 1 / std::sqrt(pivot);
      }
#pragma GCC unroll 3
      for (int r = 0; r < kTall; ++r)
        column[r] = tile[c][r] =
            places >= float(c - r * kWidth<V>) ? tile[c][r] * inverses_[j + c] : V{};
    }
  }

  // x becomes L⁻¹ x, with one right-hand side in each lane.
  void forward(V* x) const {
    for (Index i = 0; i < size_; i += kSolved) {
      const float* factors = entry(i, 0);
      V sums[kSolved];
      std::copy_n(x + i, kSolved, sums);
      for (Index k = 0; k < i; ++k)
#pragma GCC unroll 12
        for (int r = 0; r < kSolved; ++r) sums[r] -= factors[k * kHeight + r] * x[k];
#pragma GCC unroll 12
      for (int r = 0; r < kSolved; ++r) {
        for (int p = 0; p < r; ++p) sums[r] -= factors[(i + p) * kHeight + r] * x[i + p];
        x[i + r] = sums[r] * inverses_[i + r];
      }
    }
  }

  // x becomes L⁻ᵀ x.
  void backward(V* x) const {
    for (Index j = size_ - kSolved; j >= 0; j -= kSolved) {
      V sums[kSolved];
      std::copy_n(x + j, kSolved, sums);
      for (Index i = j + kSolved; i < size_;) {
        const float* factors = entry(i, j);
        for (const Index end = std::min(size_, (i / kHeight + 1) * kHeight); i < end; ++i, ++factors)
#pragma GCC unroll 12
          for (int c = 0; c < kSolved; ++c) sums[c] -= factors[c * kHeight] * x[i];
      }
      const float* factors = entry(j, j);
#pragma GCC unroll 12
      for (int c = kSolved - 1; c >= 0; --c) {
        for (int p = c + 1; p < kSolved; ++p) sums[c] -= factors[c * kHeight + p] * x[j + p];
        x[j + c] = sums[c] * inverses_[j + c];
      }
    }
  }

  std::vector<Index> rows_;
  Index whole_, size_, strips_;
  Matrix<V> memory_;
  std::vector<float> inverses_;  // of L's diagonal
  bool exists_ = true;
};

}  // namespace spdcore
