// The Cholesky factor and its inverse.
#pragma once

#include "lanes/faults.hpp"
#include "lanes/matrix.hpp"

namespace spdcore {

// Replaces a by the lower triangular L with L Lᵀ = a − shift·I. Returns the lanes that have one.
template <class V>
Mask<V> cholesky(View<V> a, Scalar<V> shift = 0) {
  const Index n = a.rows;
  V exists = splat<V>(1);
  for (Index j = 0; j < n; ++j) {
    V* pivot_row = a.row(j);
    const V pivot = pivot_row[j] - shift - dot(pivot_row, pivot_row, j);
    exists = (pivot > V{}) & (pivot <= Limits<V>::max()) ? exists : V{};
    pivot_row[j] = sqrt(pivot);
    const V inverse = 1 / pivot_row[j];
    for (Index i = j + 1; i < n; ++i) {
      a.row(i)[j] = (a.row(i)[j] - dot(a.row(i), pivot_row, j)) * inverse;
      pivot_row[i] = V{};
    }
  }
  return exists != V{};
}

template <class V>
Mask<V> is_finite(View<V> a) {
  V poison{};
  for (Index i = 0; i < a.rows; ++i) {
    V in_row{};
    for (Index j = 0; j <= i; ++j) in_row += a.row(i)[j] * 0;  // NaN for NaN and for infinity
    poison += in_row;
  }
  return poison == V{};
}

// Replaces a = L Lᵀ by L, and sets `inverse` to L⁻¹, which whitens a.
template <class V>
void factorise(View<V> a, View<V> inverse, Faults<V>& faults) {
  faults.mark_unless(is_finite(a), Fault::kNotFinite);
  faults.mark_unless(cholesky(a), Fault::kNotPositiveDefinite);
  set_zero(inverse);
  for (Index i = 0; i < a.rows; ++i) {
    V* row = inverse.row(i);
    row[i] = 1 / a.row(i)[i];
    for (Index k = 0; k < i; ++k) {
      const V factor = a.row(i)[k] * row[i];
      for (Index j = 0; j <= k; ++j) row[j] -= factor * inverse.row(k)[j];
    }
  }
}

}  // namespace spdcore
