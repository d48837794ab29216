// Riemannian batch norm in training (Brooks et al., NeurIPS 2019), over all N matrices of a batch.
// M is one Karcher step with equal weights (karcher_step.hpp) and G the learned bias. Centring and
// bias are one congruence:
//   Y_i = P X_i Pᵀ,   P = G^½ M^−½.
// Backward:
//   P̄ = 2 Σ Ȳ_i P X_i,   Ḡ = Dsqrt(P̄ M^−½),   M̄ = Dinvsqrt(G^½ P̄),
//   X̄_i = Pᵀ Ȳ_i P + (the gradient through M).
// Work on the batch runs in the lanes; work on the single matrices between runs on scalars.
#pragma once

#include <optional>

#include "kernels/karcher_step.hpp"
#include "lanes/batch.hpp"
#include "lanes/parallel.hpp"

namespace spdcore {

// An n×n matrix that moves `momentum` of the way along the geodesic to M. It may be null.
template <class T>
struct RunningMean {
  T* data;
  double momentum;
};

template <class T>
class BatchNormTape {
  using V = Lanes<T>;

 public:
  BatchNormTape(const Batch<T>& x, View<T> bias, RunningMean<T> running, const Batch<T>& y,
                int threads)
      : n_(x.rows),
        groups_(x.groups()),
        share_(T(1) / T(x.count())),
        x_(groups_, n_, n_),
        logarithms_(groups_, n_),
        singles_(3, n_),
        factor_(n_),
        whitener_(n_),
        centring_(n_),
        bias_root_(n_),
        transport_(n_) {
    factorise_arithmetic_mean(x, threads);
    average_logarithms(x, threads);
    find_transport(bias, threads);
    in_parallel(groups_ + 1, threads, [&](Index begin, Index end) {
      Matrix<V> result(n_), work(n_);
      for (Index group = begin; group < std::min(end, groups_); ++group) {
        congruence<V, T>(result, transport_, x_[group], work);
        store<T>(y, group, result);
      }
      if (end > groups_ && running.data) update(running);
    });
  }

  void backward(const Batch<T>& y_bar, const std::optional<Batch<T>>& x_bar,
                const std::optional<Batch<T>>& bias_bar, int threads) const {
    const Stack<V> gradients(groups_, n_, n_);
    Matrix<T> transport_bar(n_), tangent_bar(n_), h(n_), rows(n_), work(n_);
    pull_back_congruence(y_bar, gradients, transport_bar, threads);
    if (bias_bar) {
      multiply<T, T, T>((*bias_bar)[0], transport_bar, centring_);
      symmetrise((*bias_bar)[0]);
      bias().pull_back(Sqrt{}, (*bias_bar)[0], work);
    }
    if (!x_bar) return;
    multiply<T, T, T>(tangent_bar, bias_root_, transport_bar);
    symmetrise<T>(tangent_bar);
    mean().pull_back(InverseSqrt{}, tangent_bar, work);
    enter_tangent_space<T>(tangent_bar, h, factor_, tangent(), rows, work);
    pull_back_logarithms(y_bar, tangent_bar, gradients, h, threads);
    congruence<T, T>(h, whitener_.t(), h, work);
    in_parallel(groups_, threads, [&](Index begin, Index end) {
      for (Index group = begin; group < end; ++group) {
        add_scaled<V, T, T>(gradients[group], share_, h);
        store(*x_bar, group, gradients[group]);
      }
    });
  }

 private:
  Spectrum<T> tangent() const { return singles_[0]; }
  Spectrum<T> mean() const { return singles_[1]; }
  Spectrum<T> bias() const { return singles_[2]; }

  void factorise_arithmetic_mean(const Batch<T>& x, int threads) {
    const Stack<T> parts(groups_, n_, n_);
    in_parallel(groups_, threads, [&](Index begin, Index end) {
      for (Index group = begin; group < end; ++group) {
        Faults<V> faults;
        load_symmetric(x_[group], x, group);
        faults.mark_unless(is_finite(x_[group]), Fault::kNotFinite);
        faults.raise(x.first_of(group));
        sum_lanes(parts[group], x_[group], share_ * x.occupied(group));
      }
    });
    Faults<T> faults;
    sum_parts<T>(factor_, parts, groups_);
    factorise<T>(factor_, whitener_, faults);
    faults.raise();
  }

  void average_logarithms(const Batch<T>& x, int threads) {
    const Stack<T> parts(groups_, n_, n_);
    in_parallel(groups_, threads, [&](Index begin, Index end) {
      Matrix<V> logarithm(n_), work(n_);
      for (Index group = begin; group < end; ++group) {
        Faults<V> faults;
        whiten_and_decompose<V, T>(logarithms_[group], whitener_, x_[group], work, faults);
        faults.raise(x.first_of(group));
        logarithms_[group].evaluate(logarithm, work);
        sum_lanes<T>(parts[group], logarithm, share_ * x.occupied(group));
      }
    });
    sum_parts(tangent().vectors, parts, groups_);
  }

  // M^−½ and G^½ do not depend on each other, so two threads find them side by side.
  void find_transport(View<T> bias_matrix, int threads) {
    in_parallel(2, threads, [&](Index begin, Index end) {
      Matrix<T> rows(n_), work(n_);
      Faults<T> faults;
      if (begin == 0) {
        leave_tangent_space<T>(mean().vectors, factor_, tangent(), rows, work, faults);
        mean().decompose(InverseSqrt{}, work, faults);
        mean().evaluate(centring_, work);
      }
      if (end == 2) {
        copy(bias().vectors, bias_matrix);
        symmetrise(bias().vectors);
        bias().decompose(Sqrt{}, work, faults);
        bias().evaluate(bias_root_, work);
      }
      faults.raise();
    });
    multiply<T, T, T>(transport_, bias_root_, centring_);
  }

  // R ← M^½ (M^−½ R M^−½)^(1 − momentum) M^½, which walks the geodesic from M's side.
  void update(RunningMean<T> running) const {
    const View<T> r(running.data, n_, n_);
    Matrix<T> root(n_), rows(n_), work(n_), values(1, n_);
    Spectra<T> relative(1, n_);
    Faults<T> faults;
    congruence<T, T>(relative[0].vectors, centring_, r, work);
    relative[0].decompose(Power{1 - running.momentum}, work, faults);
    faults.raise();
    for (Index i = 0; i < n_; ++i) values[i] = sqrt(mean().values[i]);
    compose<T>(root, mean().vectors, values.data, work);
    multiply<T, T, T>(rows, relative[0].vectors, root);
    compose<T>(r, rows, relative[0].mapped, work);
  }

  // Sets gradients to Pᵀ Ȳ_i P, and transport_bar to P̄.
  void pull_back_congruence(const Batch<T>& y_bar, const Stack<V>& gradients, View<T> transport_bar,
                            int threads) const {
    const Stack<T> parts(groups_, n_, n_);
    in_parallel(groups_, threads, [&](Index begin, Index end) {
      Matrix<V> half(n_), for_transport(n_);
      for (Index group = begin; group < end; ++group) {
        load_symmetric(gradients[group], y_bar, group);
        congruence<V, T>(gradients[group], transport_.t(), gradients[group], half);
        multiply<V, V, V>(for_transport, half.t(), x_[group]);
        sum_lanes<T>(parts[group], for_transport, 2 * y_bar.occupied(group));
      }
    });
    sum_parts(transport_bar, parts, groups_);
  }

  // Adds L⁻ᵀ Z̄_i L⁻¹ to gradients, and completes H.
  void pull_back_logarithms(const Batch<T>& y_bar, View<T> tangent_bar, const Stack<V>& gradients,
                            View<T> h, int threads) const {
    const Stack<T> parts(groups_, n_, n_);
    in_parallel(groups_, threads, [&](Index begin, Index end) {
      Matrix<V> z_bar(n_), for_h(n_), rows(n_), work(n_);
      for (Index group = begin; group < end; ++group) {
        set_zero<V>(for_h);
        pull_back_term<V, T>(z_bar, for_h, logarithms_[group], splat<V>(share_), tangent_bar, rows,
                             work);
        sum_lanes<T>(parts[group], for_h, y_bar.occupied(group));
        congruence<V, T>(z_bar, whitener_.t(), z_bar, work);
        add_scaled<V, T, V>(gradients[group], 1, z_bar);
      }
    });
    mirror_lower(h);  // so that the sum reads no unset entry
    for (Index group = 0; group < groups_; ++group) add_scaled(h, T(1), parts[group]);
    mirror_lower(h);
  }

  Index n_, groups_;
  T share_;  // 1/N
  Stack<V> x_;
  Spectra<V> logarithms_;
  Spectra<T> singles_;
  Matrix<T> factor_, whitener_, centring_, bias_root_, transport_;  // L, L⁻¹, M^−½, G^½, P
};

}  // namespace spdcore
