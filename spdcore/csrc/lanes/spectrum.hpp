// A function of a symmetric matrix, f(X) = U f(Λ) Uᵀ, and its derivative (Daleckii and Krein):
//   X̄ = U (F ∘ Uᵀ Ȳ U) Uᵀ,  where F_ij is the divided difference of f at λ_i and λ_j.
// A bar marks the gradient of the loss, here and in all kernels.
#pragma once

#include "lanes/eigen.hpp"
#include "lanes/functions.hpp"
#include "lanes/product.hpp"

namespace spdcore {

// A view of Uᵀ, Λ and f(Λ), stored as n + 2 rows of n.
template <class V>
struct Spectrum {
  View<V> vectors;
  V* values;
  V* mapped;

  explicit Spectrum(View<V> storage)
      : vectors(storage.data, storage.columns, storage.columns),
        values(storage.row(storage.columns)),
        mapped(storage.row(storage.columns + 1)) {}

  // Decomposes the matrix that the caller has written into `vectors`.
  template <class Function>
  void decompose(Function function, View<V> work, Faults<V>& faults) const {
    eigendecompose(vectors, values, work, faults);
    for (Index i = 0; i < vectors.rows; ++i) {
      if (Function::kNeedsPositive) faults.mark_unless(values[i] > V{}, Fault::kNotPositiveDefinite);
      mapped[i] = function(values[i]);
      faults.mark_unless(abs(mapped[i]) <= Limits<V>::max(), Fault::kNotFinite);
    }
  }

  // result = f(X)
  void evaluate(View<V> result, View<V> work) const { compose(result, vectors, mapped, work); }

  // The lower triangle of result = Uᵀ gradient U.
  template <class W>
  void enter(View<V> result, View<W> gradient, View<V> work) const {
    multiply(work, vectors, gradient);
    multiply_lower(result, work, vectors.t());
  }

  // inner = weight · F ∘ inner, from its lower triangle.
  template <class Function>
  void weigh(Function function, View<V> inner, V weight = splat<V>(1)) const {
    for (Index i = 0; i < inner.rows; ++i) {
      const Point<V> a{values[i], mapped[i]};
      for (Index j = 0; j <= i; ++j)
        inner(j, i) = inner(i, j) *= weight * function.slope(a, Point<V>{values[j], mapped[j]});
    }
  }

  // result = U inner Uᵀ. `work` is left holding U inner.
  void leave(View<V> result, View<V> inner, View<V> work) const {
    congruence(result, vectors.t(), inner, work);
  }

  // Replaces Ȳ by X̄.
  template <class Function>
  void pull_back(Function function, View<V> gradient, View<V> work) const {
    enter(gradient, gradient, work);
    weigh(function, gradient);
    leave(gradient, gradient, work);
  }
};

// Owns `count` spectra.
template <class V>
class Spectra {
 public:
  Spectra(Index count, Index n) : storage_(count, n + 2, n) {}
  Spectrum<V> operator[](Index k) const { return Spectrum<V>(storage_[k]); }

 private:
  Stack<V> storage_;
};

}  // namespace spdcore
