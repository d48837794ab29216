// One step of Karcher flow from the arithmetic mean, for weights w_k that sum to one:
//   A = Σ w_k X_k = L Lᵀ,   Z_k = L⁻¹ X_k L⁻ᵀ,   T = Σ w_k log Z_k,   M = L exp(T) Lᵀ.
// Any L with L Lᵀ = A gives the same M, so the Cholesky factor serves for the square root.
//
// Backward, with E = exp(T):
//   Ē = Lᵀ M̄ L,   T̄ = Dexp(Ē),   Z̄_k = w_k Dlog(T̄),   H = Ē E − Σ Z̄_k Z_k,
//   X̄_k = L⁻ᵀ (Z̄_k + w_k H) L⁻¹,   w̄_k = ⟨T̄, log Z_k⟩ + ⟨H, Z_k⟩.
// H is Lᵀ Ā L. It is symmetric because M does not depend on the choice of L, which spares the
// derivative of the factorisation.
//
// This file has the parts that the mean across inputs and the mean of a batch share.
#pragma once

#include "lanes/spectrum.hpp"

namespace spdcore {

// Sets `term` to the spectrum of Z = L⁻¹ x L⁻ᵀ, with its logarithm.
template <class V, class W>
void whiten_and_decompose(Spectrum<V> term, View<W> whitener, View<V> x, View<V> work,
                          Faults<V>& faults) {
  multiply(work, whitener, x);
  multiply_lower(term.vectors, work, whitener.t());
  term.decompose(Log{}, work, faults);
}

// mean = L exp(T) Lᵀ, where T has been written into `tangent`.
template <class V>
void leave_tangent_space(View<V> mean, View<V> factor, Spectrum<V> tangent, View<V> rows,
                         View<V> work, Faults<V>& faults) {
  tangent.decompose(Exp{}, work, faults);
  multiply(rows, tangent.vectors, factor.t());
  compose(mean, rows, tangent.mapped, work);
}

// Replaces M̄ by T̄, and sets the lower triangle of h to that of Ē E.
template <class V>
void enter_tangent_space(View<V> gradient, View<V> h, View<V> factor, Spectrum<V> tangent,
                         View<V> rows, View<V> work) {
  multiply(rows, tangent.vectors, factor.t());
  congruence(gradient, rows, gradient, work);
  multiply(work, tangent.vectors.t(), gradient);
  scale_rows(rows, tangent.mapped, tangent.vectors);
  multiply_lower(h, work, rows);
  tangent.weigh(Exp{}, gradient);
  tangent.leave(gradient, gradient, work);
}

// Sets z_bar to Z̄ = weight · Dlog(T̄), subtracts the lower triangle of Z̄ Z from h, and returns
// ⟨T̄, log Z⟩.
template <class V, class W>
V pull_back_term(View<V> z_bar, View<V> h, Spectrum<V> term, V weight, View<W> tangent_bar,
                 View<V> rows, View<V> work) {
  const Index n = z_bar.rows;
  term.enter(z_bar, tangent_bar, work);
  V along_log{};
  for (Index i = 0; i < n; ++i) along_log += z_bar(i, i) * term.mapped[i];
  term.weigh(Log{}, z_bar, weight);
  term.leave(z_bar, z_bar, work);
  for (Index i = 0; i < n; ++i)
    for (Index j = 0; j < n; ++j) rows.row(i)[j] = -term.values[i] * term.vectors.row(i)[j];
  multiply_lower(h, work, rows, Write::kAdd);
  return along_log;
}

}  // namespace spdcore
