// Matrix products, in tiles that stay in registers. Either factor may be one scalar matrix that all
// lanes share.
#pragma once

#include "lanes/matrix.hpp"

namespace spdcore {

enum class Write { kAssign, kAdd };

namespace detail {

// The largest tiles whose sums and operands fit in 32 or in 16 registers.
#if defined(__AVX512F__) || defined(__aarch64__)
constexpr int kTile = 5;
#else
constexpr int kTile = 3;
#endif

template <int Rows, int Columns, class V, class A, class B>
[[gnu::always_inline]] inline void tile(const View<V>& c, const View<A>& a, const View<B>& b,
                                        Index i, Index j, Write write) {
  V sums[Rows][Columns] = {};
  const A* left = &a(i, 0);
  const B* right = &b(0, j);
  for (Index k = 0; k < a.columns; ++k) {
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r)
#pragma GCC unroll 8
      for (int s = 0; s < Columns; ++s)
        sums[r][s] += left[r * a.row_step + k * a.column_step] *
                      right[k * b.row_step + s * b.column_step];
  }
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r)
#pragma GCC unroll 8
    for (int s = 0; s < Columns; ++s) {
      V& entry = c.row(i + r)[j + s];
      entry = write == Write::kAdd ? entry + sums[r][s] : sums[r][s];
    }
}

template <int Rows, class V, class A, class B>
[[gnu::always_inline]] inline void strip(const View<V>& c, const View<A>& a, const View<B>& b,
                                         Index i, Index columns, Write write) {
  Index j = 0;
  for (; j + kTile <= columns; j += kTile) tile<Rows, kTile>(c, a, b, i, j, write);
  for (; j + 2 <= columns; j += 2) tile<Rows, 2>(c, a, b, i, j, write);
  if (j < columns) tile<Rows, 1>(c, a, b, i, j, write);
}

template <class V, class A, class B>
[[gnu::noinline]] void product(View<V> c, View<A> a, View<B> b, Write write, bool lower_only) {
  const auto columns = [&](Index end_row) { return lower_only ? end_row : c.columns; };
  Index i = 0;
  for (; i + kTile <= c.rows; i += kTile) strip<kTile>(c, a, b, i, columns(i + kTile), write);
  for (; i + 2 <= c.rows; i += 2) strip<2>(c, a, b, i, columns(i + 2), write);
  if (i < c.rows) strip<1>(c, a, b, i, columns(i + 1), write);
}

// A single matrix has no batch to spread over the lanes, so runs of columns take its place.
template <class T>
[[gnu::noinline]] void single_product(View<T> c, View<T> a, View<T> b, Write write) {
  using V = Lanes<T>;
  const Index runs = (b.columns + kWidth<V> - 1) / kWidth<V>;
  const Matrix<V> both(b.rows + c.rows, runs);
  const View<V> right(both.row(0), b.rows, runs), result(both.row(b.rows), c.rows, runs);
  for (Index k = 0; k < b.rows; ++k) {
    right(k, runs - 1) = V{};
    T* row = reinterpret_cast<T*>(right.row(k));
    for (Index j = 0; j < b.columns; ++j) row[j] = b(k, j);
  }
  product(result, a, right, Write::kAssign, false);
  for (Index i = 0; i < c.rows; ++i) {
    const T* row = reinterpret_cast<const T*>(result.row(i));
    if (write == Write::kAssign) std::copy_n(row, c.columns, c.row(i));
    else for (Index j = 0; j < c.columns; ++j) c.row(i)[j] += row[j];
  }
}

}  // namespace detail

// c = a b, or c += a b. c overlaps neither factor and is not a transposed view.
template <class V, class A, class B>
void multiply(View<V> c, View<A> a, View<B> b, Write write = Write::kAssign) {
  if constexpr (kIsScalar<V>) detail::single_product(c, a, b, write);
  else detail::product(c, a, b, write, false);
}

// The lower triangle of the same. Call mirror_lower once a sum of these is known to be symmetric.
template <class V, class A, class B>
void multiply_lower(View<V> c, View<A> a, View<B> b, Write write = Write::kAssign) {
  if constexpr (kIsScalar<V>) detail::single_product(c, a, b, write);
  else detail::product(c, a, b, write, true);
}

// c = a b, where that is symmetric.
template <class V, class A, class B>
void multiply_symmetric(View<V> c, View<A> a, View<B> b) {
  multiply_lower(c, a, b);
  mirror_lower(c);
}

// result = p x pᵀ for a symmetric x, which result may replace. `work` is left holding p x.
template <class V, class P>
void congruence(View<V> result, View<P> p, View<V> x, View<V> work) {
  multiply(work, p, x);
  multiply_symmetric(result, work, p.t());
}

// result = Σ_i values_i r_i r_iᵀ over the rows r_i. `work` is left holding diag(values) rows.
template <class V>
void compose(View<V> result, View<V> rows, const V* values, View<V> work) {
  scale_rows(work, values, rows);
  multiply_symmetric(result, work.t(), rows);
}

}  // namespace spdcore
