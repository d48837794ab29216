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
  if (n % 2) w[0] = a.row(0)[0] * v[0];
  // Two rows at a time share their loads, and neither sum waits for the other.
  for (Index i = n % 2; i < n; i += 2) {
    const V *upper = a.row(i), *lower = a.row(i + 1);
    const V v_upper = v[i], v_lower = v[i + 1];
    V first = upper[i] * v_upper + lower[i] * v_lower;
    V second = lower[i] * v_upper + lower[i + 1] * v_lower;
    for (Index j = 0; j < i; ++j) {
      first += upper[j] * v[j];
      second += lower[j] * v[j];
      w[j] = w[j] + upper[j] * v_upper + lower[j] * v_lower;
    }
    w[i] = first, w[i + 1] = second;
  }
  for (Index i = 0; i < n; ++i) w[i] *= tau;
  const V correction = dot(v, w, n) * tau / 2;
  for (Index i = 0; i < n; ++i) w[i] -= correction * v[i];
  if (n % 2) a.row(0)[0] -= 2 * v[0] * w[0];
  for (Index i = n % 2; i < n; i += 2) {
    V *__restrict upper = a.row(i), *__restrict lower = a.row(i + 1);
    const V v_upper = v[i], w_upper = w[i], v_lower = v[i + 1], w_lower = w[i + 1];
    for (Index j = 0; j <= i; ++j) {
      upper[j] = upper[j] - v_upper * w[j] - w_upper * v[j];
      lower[j] = lower[j] - v_lower * w[j] - w_lower * v[j];
    }
    lower[i + 1] -= 2 * v_lower * w_lower;
  }
}

// Replaces the first n entries r of some rows by r H, `Count` rows at a time.
template <int Count = 4, class V>
void reflect_rows(View<V> a, Index first, Index end, const V* __restrict v, Index n, V tau) {
  for (; first + Count <= end; first += Count) {
    V* __restrict rows = a.row(first);
    V factors[Count] = {};
    for (Index j = 0; j < n; ++j)
      for (int r = 0; r < Count; ++r) factors[r] += rows[r * a.row_step + j] * v[j];
    for (V& factor : factors) factor *= tau;
    for (Index j = 0; j < n; ++j)
      for (int r = 0; r < Count; ++r) rows[r * a.row_step + j] -= factors[r] * v[j];
  }
  if constexpr (Count > 1) reflect_rows<Count / 2>(a, first, end, v, n, tau);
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
    V* v = a.row(i);
    if (i >= 2) reflect_rows(a, 0, i, v, i, tau[i]);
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

// One implicit QL step: a chain of plane rotations from each block's bottom to its top. For small
// matrices the wait along that chain is most of the time, so what one rotation hands to the next
// stays in registers, and its root and its division run side by side.
template <class V>
void sweep(View<V> vectors, V* diagonal, V* off, Index start, const Window<V>& block) {
  const Index n = vectors.rows;
  const V one = splat<V>(1);
  V sine{}, cosine = one, off_below = off[n - 1], diagonal_below = diagonal[n - 1];
  for (Index i = n - 2; i >= start; --i) {
    const Mask<V> inside = (block.first <= splat<V>(i)) & (block.last > splat<V>(i));
    const Mask<V> begins = block.last == splat<V>(i + 1);
    const V coupling = off[i], top = diagonal[i];
    const V bulge = begins ? coupling : sine * coupling;
    const V kept = cosine * coupling;
    const V pivot = begins ? diagonal_below - block.shift : off_below;
    const V square = bulge * bulge + pivot * pivot;
    const Mask<V> rotates = inside & (square > kNegligibleSquare<V>);
    const V reciprocal = 1 / square, norm = sqrt(square);
    sine = rotates ? bulge * reciprocal * norm : V{};
    cosine = rotates ? pivot * reciprocal * norm : one;
    off[i + 1] = begins ? V{} : rotates ? norm : off_below;
    const V mixed = (top - diagonal_below) * sine + 2 * kept * cosine;
    diagonal[i + 1] = diagonal_below + sine * mixed;
    diagonal[i] = diagonal_below = top - sine * mixed;
    off[i] = off_below = inside ? cosine * mixed - kept : coupling;

    V* __restrict upper = vectors.row(i);
    V* __restrict lower = vectors.row(i + 1);
#pragma GCC unroll 2
    for (Index j = 0; j < vectors.columns; ++j) {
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
// The eigenvalues come in no particular order. `work` is scratch of a's shape, and so is `a`
// for a caller that does not want the vectors.
template <class V>
[[gnu::noinline]] void eigendecompose(View<V> a, V* values, View<V> work, Faults<V>& faults,
                                      bool wants_vectors = true) {
  const Index n = a.rows;
  const Mask<V> finite = is_finite(a);
  faults.mark_unless(finite, Fault::kNotFinite);
  const V unit = detail::normalise(a, finite);
  V* off = work.row(0);
  V* tau = work.row(n > 1 ? 1 : 0);
  detail::tridiagonalise(a, off, tau, values);
  for (Index i = 0; i < n; ++i) values[i] = a.row(i)[i];
  if (wants_vectors) detail::accumulate_reflectors(a, tau);
  const View<V> vectors = a.part(0, 0, n, wants_vectors ? n : 0);
  faults.mark_unless(detail::diagonalise(vectors, values, off), Fault::kNotConverged);
  for (Index i = 0; i < n; ++i) values[i] *= unit;
}

}  // namespace spdcore
