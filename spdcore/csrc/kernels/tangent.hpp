// Entries of log((1 − a) Y + a tr(Y)/n I) for Y = W X W, without an eigendecomposition.
//
// Over its mean eigenvalue that matrix has a spectrum within [a, n], where a few poles give the
// logarithm to full precision:  log x = c − Σ_k w_k / (x + s_k).  So for its tridiagonal form
// T = Qᵀ A Q,  log A = Q (c I − Σ_k w_k (T + s_k I)⁻¹) Qᵀ,  and each of those inverses takes one
// product for an entry. Nothing iterates, which leaves about a third of the work.
#pragma once

#include <atomic>

#include "lanes/batch.hpp"
#include "lanes/eigen.hpp"
#include "lanes/elementary.hpp"
#include "lanes/parallel.hpp"
#include "lanes/product.hpp"

namespace spdcore {

constexpr int kPolesAtOnce = 6;

template <class T>
struct LogarithmRule {
  View<T> poles;  // the rows s and w, in multiples of kPolesAtOnce
  T constant, smoothing;
};

namespace detail {

// Subtracts Σ w (T + s I)⁻¹ from the lower triangle of `total`, for the poles from `first` on.
// With pivots d and r_i = −off_i / d_i, an inverse Z has Z_ii = 1/d_i + r_i² Z_{i+1,i+1} and
// Z_ji = r_i Z_{j,i+1}. `ratios` and `diagonals` are scratch of n × kPolesAtOnce.
template <class V>
void subtract_inverses(View<V> total, const V* diagonal, const V* off, View<Scalar<V>> poles,
                       Index first, View<V> ratios, View<V> diagonals) {
  const Index n = total.rows;
  // It keeps decaying products from becoming subnormal, which is very slow.
  const V tiny = splat<V>(1e-25);
  for (Index i = 0; i < n; ++i)
    for (int k = 0; k < kPolesAtOnce; ++k) {
      V pivot = diagonal[i] + poles(0, first + k);
      if (i > 0) pivot += off[i - 1] * ratios.row(i - 1)[k];
      const V inverse = 1 / pivot;
      diagonals.row(i)[k] = poles(1, first + k) * inverse;
      ratios.row(i)[k] = -off[i] * inverse;
    }
  for (Index j = n - 1; j >= 0; --j) {
    V entries[kPolesAtOnce];
    for (int k = 0; k < kPolesAtOnce; ++k) {
      const V ratio = ratios.row(j)[k];
      if (j < n - 1) diagonals.row(j)[k] += ratio * ratio * diagonals.row(j + 1)[k];
      entries[k] = diagonals.row(j)[k];
    }
    for (Index i = j;; --i) {
      total.row(j)[i] -=
          (entries[0] + entries[1]) + (entries[2] + entries[3]) + (entries[4] + entries[5]);
      if (i == 0) break;
#pragma GCC unroll 6
      for (int k = 0; k < kPolesAtOnce; ++k) entries[k] = entries[k] * ratios.row(i - 1)[k] + tiny;
    }
  }
}

// Undoes `tridiagonalise` on the lower triangle of `a`.
template <class V>
void reflect_back(View<V> a, View<V> reflectors, const V* tau, V* work) {
  for (Index i = 2; i < a.rows; ++i) {
    const V* v = reflectors.row(i);
    reflect_block(a, i, v, tau[i], work);
    reflect_rows(a, i, a.rows, v, i, tau[i]);
  }
}

// Whether the eigenvalues of a tridiagonal matrix all exceed `floor`. NaN does not.
template <class V>
bool lies_above(const V* diagonal, const V* off, Index n, Scalar<V> floor) {
  V pivot = diagonal[0] - floor;
  Mask<V> above = pivot > V{};
  for (Index i = 1; i < n; ++i) {
    pivot = diagonal[i] - floor - off[i - 1] * off[i - 1] / pivot;
    above &= pivot > V{};
  }
  return !any(!above);
}

}  // namespace detail

// `y` receives the entries of the upper triangle whose `factors` are not zero, times those. Returns
// false if rounding or NaN has taken a spectrum below a/2, where the rule does not hold.
template <class T>
bool tangent(const Batch<T>& x, const Batch<T>& whiteners, LogarithmRule<T> rule, View<T> factors,
             const Batch<T>& y, int threads) {
  using V = Lanes<T>;
  const Index n = x.rows;
  std::atomic<bool> holds{true};
  in_parallel(x.groups(), threads, [&](Index begin, Index end) {
    Matrix<V> a(n), whitener(n), work(n), bands(4, n), ratios(n, kPolesAtOnce),
        diagonals(n, kPolesAtOnce);
    V *diagonal = bands.row(0), *off = bands.row(1), *tau = bands.row(2), *spare = bands.row(3);
    for (Index group = begin; group < end && holds; ++group) {
      load<T>(a, x, group);
      load<T>(whitener, whiteners, group);
      congruence<V, V>(a, whitener, a.t(), work);
      V trace{};
      for (Index i = 0; i < n; ++i) trace += a(i, i);
      const V size = max(trace / T(n), V{}) + T(1e-6);
      scale<V>(a, (1 - rule.smoothing) / size);
      for (Index i = 0; i < n; ++i) a(i, i) += rule.smoothing;

      detail::tridiagonalise<V>(a, off, tau, spare);
      for (Index i = 0; i < n; ++i) diagonal[i] = a(i, i);
      off[n - 1] = V{};
      if (!detail::lies_above(diagonal, off, n, rule.smoothing / 2)) holds = false;
      set_zero<V>(work);
      for (Index first = 0; first < rule.poles.columns; first += kPolesAtOnce)
        detail::subtract_inverses<V>(work, diagonal, off, rule.poles, first, ratios, diagonals);
      for (Index i = 0; i < n; ++i) work(i, i) += rule.constant;
      detail::reflect_back<V>(work, a, tau, spare);

      const V level = log(size);
      Index count = 0;
      for (Index i = 0; i < n; ++i) {
        work(i, i) += level;
        for (Index j = i; j < n; ++j)
          if (factors(i, j) != 0) a[count++] = factors(i, j) * work(j, i);
      }
      store<T>(y, group, View<V>(a.data, 1, count));
    }
  });
  return holds;
}

}  // namespace spdcore
