// The symmetric eigenproblem: Householder reduction to a tridiagonal matrix, then QL iteration with
// implicit Wilkinson shifts (Golub and Van Loan, Matrix Computations, section 8.3).
//
// All lanes take the same steps. Where a lane has nothing to do its step is the identity, so a
// matrix's result does not depend on the others in its group.
#pragma once

#include "lanes/cholesky.hpp"

namespace spdcore {
namespace detail {

// A sum of squares below this has lost digits to underflow. In a matrix of norm one it is nothing.
template <class V>
constexpr Scalar<V> kNegligibleSquare = Limits<V>::min() / Limits<V>::epsilon();

// Scales the lower triangle so that its largest entry is about one, and returns the factor that
// undoes this. Lanes that are not finite become zero.
template <class V>
V normalise(View<V> a, Mask<V> finite) {
  V largest = splat<V>(Limits<V>::min());
  for (Index i = 0; i < a.rows; ++i) {
    V in_row{};
    for (Index j = 0; j <= i; ++j) in_row = max(in_row, abs(a.row(i)[j]));
    largest = max(largest, in_row);
  }
  const V unit = finite ? power_of_two_below(largest) : splat<V>(1);
  const V inverse = 1 / unit;
  for (Index i = 0; i < a.rows; ++i)
    for (Index j = 0; j <= i; ++j) a.row(i)[j] = finite ? a.row(i)[j] * inverse : V{};
  return unit;
}

// Replaces the leading n×n block (lower triangle) by H a H, for H = I − τ v vᵀ:
// with p = τ a v and w = p − (τ/2)(vᵀp) v, that is a − v wᵀ − w vᵀ.
template <class V>
void reflect_block(View<V> a, Index n, const V* __restrict v, V tau, V* __restrict w) {
  for (Index i = 0; i < n; ++i) {
    const V* row = a.row(i);
    const V v_i = v[i];
    V sum = row[i] * v_i;
    for (Index j = 0; j < i; ++j) {
      sum += row[j] * v[j];
      w[j] += row[j] * v_i;
    }
    w[i] = sum;
  }
  for (Index i = 0; i < n; ++i) w[i] *= tau;
  const V correction = dot(v, w, n) * tau / 2;
  for (Index i = 0; i < n; ++i) w[i] -= correction * v[i];
  for (Index i = 0; i < n; ++i) {
    V* row = a.row(i);
    const V v_i = v[i], w_i = w[i];
    for (Index j = 0; j <= i; ++j) row[j] = row[j] - v_i * w[j] - w_i * v[j];
  }
}

// From the last row up, reflects each row onto its subdiagonal entry. Row i keeps its reflector v,
// and `tau[i]` the reflector's factor; `off[i]` couples i and i + 1.
template <class V>
void tridiagonalise(View<V> a, V* off, V* tau, V* work) {
  for (Index i = a.rows - 1; i >= 2; --i) {
    V* v = a.row(i);
    const V head = v[i - 1], tail = dot(v, v, i - 1);
    const Mask<V> needed = tail > kNegligibleSquare<V>;
    const V norm = sqrt(head * head + tail);
    const V image = head < V{} ? norm : -norm;
    v[i - 1] = head - image;
    tau[i] = needed ? 1 / (image * (image - head)) : V{};
    off[i - 1] = needed ? image : head;
    reflect_block(a, i, v, tau[i], work);
  }
  if (a.rows > 1) off[0] = a.row(1)[0];
}

// Replaces the stored reflectors by their product H_2 … H_{n−1}, growing it from the top left.
template <class V>
void accumulate_reflectors(View<V> a, const V* tau) {
  for (Index i = 0; i < a.rows; ++i) {
    V* __restrict v = a.row(i);
    for (Index r = 0; i >= 2 && r < i; ++r) {
      V* __restrict row = a.row(r);
      const V factor = dot(row, v, i) * tau[i];
      for (Index j = 0; j < i; ++j) row[j] -= factor * v[j];
    }
    for (Index j = 0; j < i; ++j) v[j] = a.row(j)[i] = V{};
    v[i] = splat<V>(1);
  }
}

// In each lane, the first block [first, last] that is not diagonal yet, and the shift for it.
template <class V>
struct Window {
  V first{}, last{}, shift{};
};

// Zeroes negligible couplings from `start` on, and finds the blocks that remain.
template <class V>
Window<V> deflate(const V* diagonal, V* off, Index start, Index n) {
  constexpr Scalar<V> epsilon = Limits<V>::epsilon();
  Window<V> block;
  V top{}, next{}, coupling = splat<V>(1), below{};
  for (Index i = n - 2; i >= start; --i) {
    const V tolerance = (abs(diagonal[i]) + abs(diagonal[i + 1]) + epsilon) * (epsilon / 2);
    const Mask<V> coupled = abs(off[i]) > tolerance;
    off[i] = coupled ? off[i] : V{};
    block.last = coupled & (below == V{}) ? splat<V>(i + 1) : block.last;
    block.first = coupled ? splat<V>(i) : block.first;
    top = coupled ? diagonal[i] : top;
    next = coupled ? diagonal[i + 1] : next;
    coupling = coupled ? off[i] : coupling;
    below = off[i];
  }
  // The eigenvalue of the block's leading 2×2 that is nearer to its top entry.
  const V half_gap = (next - top) / 2;
  const V radius = sqrt(half_gap * half_gap + coupling * coupling);
  block.shift = top - coupling * coupling / (half_gap + (half_gap < V{} ? -radius : radius));
  return block;
}

// One implicit QL step: a chain of plane rotations from each block's bottom to its top.
template <class V>
void sweep(View<V> vectors, V* diagonal, V* off, Index start, const Window<V>& block) {
  const Index n = vectors.rows;
  const V one = splat<V>(1);
  V sine{}, cosine = one;
  for (Index i = n - 2; i >= start; --i) {
    const Mask<V> inside = (block.first <= splat<V>(i)) & (block.last > splat<V>(i));
    const Mask<V> begins = block.last == splat<V>(i + 1);
    const V bulge = begins ? off[i] : sine * off[i];
    const V kept = cosine * off[i];
    const V pivot = begins ? diagonal[i + 1] - block.shift : off[i + 1];
    const V square = bulge * bulge + pivot * pivot;
    const Mask<V> rotates = inside & (square > kNegligibleSquare<V>);
    const V norm = sqrt(square), inverse = 1 / norm;
    sine = rotates ? bulge * inverse : V{};
    cosine = rotates ? pivot * inverse : one;
    off[i + 1] = begins ? V{} : rotates ? norm : off[i + 1];
    const V mixed = (diagonal[i] - diagonal[i + 1]) * sine + 2 * cosine * kept;
    diagonal[i + 1] += sine * mixed;
    diagonal[i] -= sine * mixed;
    off[i] = inside ? cosine * mixed - kept : off[i];

    V* __restrict upper = vectors.row(i);
    V* __restrict lower = vectors.row(i + 1);
#pragma GCC unroll 2
    for (Index j = 0; j < n; ++j) {
      const V a = upper[j], b = lower[j];
      upper[j] = cosine * a - sine * b;
      lower[j] = sine * a + cosine * b;
    }
  }
}

// Returns the lanes that converged. The usual count is under two sweeps per eigenvalue.
template <class V>
Mask<V> diagonalise(View<V> vectors, V* diagonal, V* off) {
  const Index n = vectors.rows;
  off[n - 1] = V{};
  Index start = 0;
  for (Index sweeps = 0;; ++sweeps) {
    const Window<V> block = deflate(diagonal, off, start, n);
    while (start < n - 1 && !any(off[start] != V{})) ++start;
    if (start == n - 1 || sweeps == 30 * n) return block.last == V{};
    sweep(vectors, diagonal, off, start, block);
  }
}

}  // namespace detail

// Replaces a symmetric a, of which only the lower triangle is read, by its eigenvectors as rows.
// The eigenvalues come in no particular order. `work` is scratch of a's shape.
template <class V>
[[gnu::noinline]] void eigendecompose(View<V> a, V* values, View<V> work, Faults<V>& faults) {
  const Index n = a.rows;
  const Mask<V> finite = is_finite(a);
  faults.mark_unless(finite, Fault::kNotFinite);
  const V unit = detail::normalise(a, finite);
  V* off = work.row(0);
  V* tau = work.row(n > 1 ? 1 : 0);
  detail::tridiagonalise(a, off, tau, values);
  for (Index i = 0; i < n; ++i) values[i] = a.row(i)[i];
  detail::accumulate_reflectors(a, tau);
  faults.mark_unless(detail::diagonalise(a, values, off), Fault::kNotConverged);
  for (Index i = 0; i < n; ++i) values[i] *= unit;
}

}  // namespace spdcore
