// Matrices whose entries are registers (a group of matrices) or scalars (one matrix).
#pragma once

#include <algorithm>
#include <memory>

#include "lanes/simd.hpp"

namespace spdcore {

// A view with any strides, so that a transpose costs nothing. Copying it copies no entries.
template <class V>
struct View {
  V* data;
  Index rows, columns, row_step, column_step;

  View(V* data, Index rows, Index columns)
      : data(data), rows(rows), columns(columns), row_step(columns), column_step(1) {}

  V& operator()(Index i, Index j) const { return data[i * row_step + j * column_step]; }
  // Entries in storage order, which only a view that is not transposed may rely on.
  V& operator[](Index position) const { return data[position]; }
  V* row(Index i) const { return data + i * row_step; }
  Index size() const { return rows * columns; }

  View part(Index row, Index column, Index height, Index width) const {
    View inner = *this;
    inner.data = &(*this)(row, column);
    inner.rows = height, inner.columns = width;
    return inner;
  }

  View t() const {
    View transposed = *this;
    std::swap(transposed.rows, transposed.columns);
    std::swap(transposed.row_step, transposed.column_step);
    return transposed;
  }
};

// Owns `count` matrices of one shape, uninitialised.
template <class V>
class Stack {
 public:
  Stack(Index count, Index rows, Index columns)
      : rows_(rows),
        columns_(columns),
        // Aligned by hand: aligned_alloc bypasses malloc's fast bins and fragments the heap.
        memory_(new char[sizeof(V) * (count * rows * columns + 1)]),
        first_(reinterpret_cast<V*>(memory_.get() + -std::uintptr_t(memory_.get()) % sizeof(V))) {}

  View<V> operator[](Index k) const { return {first_ + k * rows_ * columns_, rows_, columns_}; }

 private:
  Index rows_, columns_;
  std::unique_ptr<char[]> memory_;
  V* first_;
};

// Owns one matrix, uninitialised.
template <class V>
class Matrix : private Stack<V>, public View<V> {
 public:
  Matrix(Index rows, Index columns)
      : Stack<V>(1, rows, columns), View<V>(Stack<V>::operator[](0)) {}
  explicit Matrix(Index n) : Matrix(n, n) {}
  using View<V>::operator[];
};

template <class V>
void set_zero(View<V> a) {
  std::fill_n(a.data, a.size(), V{});
}

template <class V>
void copy(View<V> target, View<V> source) {
  std::copy_n(source.data, source.size(), target.data);
}

template <class V, class Factor>
void scale(View<V> a, Factor factor) {
  for (Index p = 0; p < a.size(); ++p) a[p] *= factor;
}

// target += factor · source
template <class V, class Factor, class W>
void add_scaled(View<V> target, Factor factor, View<W> source) {
  for (Index p = 0; p < target.size(); ++p) target[p] += factor * source[p];
}

// target = diag(factors) · source
template <class V>
void scale_rows(View<V> target, const V* factors, View<V> source) {
  for (Index i = 0; i < source.rows; ++i) {
    const V factor = factors[i];
    for (Index j = 0; j < source.columns; ++j) target.row(i)[j] = factor * source.row(i)[j];
  }
}

// Two partial sums halve the wait for the previous addition.
template <class V>
V dot(const V* a, const V* b, Index count) {
  V even{}, odd{};
  Index k = 0;
  for (; k + 1 < count; k += 2) {
    even += a[k] * b[k];
    odd += a[k + 1] * b[k + 1];
  }
  if (k < count) even += a[k] * b[k];
  return even + odd;
}

template <class V>
void symmetrise(View<V> a) {
  const V half = splat<V>(0.5);
  for (Index i = 1; i < a.rows; ++i)
    for (Index j = 0; j < i; ++j) a(i, j) = a(j, i) = half * a(i, j) + half * a(j, i);
}

template <class V>
void mirror_lower(View<V> a) {
  for (Index i = 1; i < a.rows; ++i)
    for (Index j = 0; j < i; ++j) a(j, i) = a(i, j);
}

}  // namespace spdcore
