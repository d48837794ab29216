// The weighted Karcher step across K inputs, at each sample and channel. It mixes an edge's
// operations, joins a node's edges and pools channels. karcher_step.hpp has the mathematics.
#pragma once

#include <optional>
#include <vector>

#include "kernels/karcher_step.hpp"
#include "lanes/batch.hpp"
#include "lanes/parallel.hpp"

namespace spdcore {

template <class T>
class MixtureTape {
  using V = Lanes<T>;

 public:
  // `weights` is one row of K for all channels, or a row for each.
  MixtureTape(const std::vector<Batch<T>>& inputs, View<T> weights, const Batch<T>& mean,
              int threads)
      : terms_(inputs.size()),
        n_(mean.rows),
        weights_(mean.groups(), 1, terms_),
        factors_(mean.groups(), n_, n_),
        whiteners_(mean.groups(), n_, n_),
        logarithms_(mean.groups() * terms_, n_),
        tangents_(mean.groups(), n_) {
    const Index row_step = weights.rows > 1 ? terms_ : 0;
    const Batch<T> per_matrix{weights.data, mean.samples, mean.channels, 1, terms_, 0, row_step};
    in_parallel(mean.groups(), threads, [&](Index begin, Index end) {
      Matrix<V> result(n_), rows(n_), work(n_);
      for (Index group = begin; group < end; ++group) {
        Faults<V> faults;
        load(weights_[group], per_matrix, group);
        factorise_arithmetic_mean(group, inputs, faults);
        average_logarithms(group, work, faults);
        leave_tangent_space<V>(result, factors_[group], tangents_[group], rows, work, faults);
        faults.raise(mean.first_of(group));
        store<T>(mean, group, result);
      }
    });
  }

  // An input or the weights may have no destination, and then their gradient is left out.
  void backward(const Batch<T>& mean_bar, const std::vector<std::optional<Batch<T>>>& inputs_bar,
                const std::optional<Batch<T>>& weights_bar, int threads) const {
    const Stack<V> weight_parts(mean_bar.groups(), 1, terms_);
    in_parallel(mean_bar.groups(), threads, [&](Index begin, Index end) {
      Matrix<V> tangent_bar(n_), h(n_), rows(n_), work(n_);
      Stack<V> z_bar(terms_, n_, n_);
      for (Index group = begin; group < end; ++group) {
        const View<V> w = weights_[group], w_bar = weight_parts[group];
        load_symmetric<T>(tangent_bar, mean_bar, group);
        enter_tangent_space<V>(tangent_bar, h, factors_[group], tangents_[group], rows, work);
        for (Index k = 0; k < terms_; ++k)
          w_bar[k] = pull_back_term<V, V>(z_bar[k], h, term(group, k), w[k], tangent_bar, rows, work);
        mirror_lower<V>(h);
        for (Index k = 0; k < terms_; ++k) {
          if (weights_bar) w_bar[k] += inner_product(h, term(group, k), work);
          if (!inputs_bar[k]) continue;
          add_scaled<V, V, V>(z_bar[k], w[k], h);
          congruence<V, V>(z_bar[k], whiteners_[group].t(), z_bar[k], work);
          store(*inputs_bar[k], group, z_bar[k]);
        }
      }
    });
    if (weights_bar) sum_weight_parts((*weights_bar)[0], weight_parts, mean_bar.count());
  }

 private:
  Spectrum<V> term(Index group, Index k) const { return logarithms_[group * terms_ + k]; }

  // Each input waits in the place where its eigenvectors will be.
  void factorise_arithmetic_mean(Index group, const std::vector<Batch<T>>& inputs,
                                 Faults<V>& faults) const {
    set_zero(factors_[group]);
    for (Index k = 0; k < terms_; ++k) {
      load_symmetric(term(group, k).vectors, inputs[k], group);
      add_scaled(factors_[group], weights_[group][k], term(group, k).vectors);
    }
    factorise(factors_[group], whiteners_[group], faults);
  }

  void average_logarithms(Index group, View<V> work, Faults<V>& faults) const {
    const View<V> tangent = tangents_[group].vectors;
    set_zero(tangent);
    for (Index k = 0; k < terms_; ++k) {
      const Spectrum<V> z = term(group, k);
      whiten_and_decompose(z, whiteners_[group], z.vectors, work, faults);
      V* weighted = tangents_[group].values;  // free until T is decomposed
      for (Index i = 0; i < n_; ++i) weighted[i] = weights_[group][k] * z.mapped[i];
      scale_rows(work, weighted, z.vectors);
      multiply_lower(tangent, work.t(), z.vectors, Write::kAdd);
    }
  }

  // ⟨h, Z⟩ = Σ_i λ_i u_iᵀ h u_i
  V inner_product(View<V> h, Spectrum<V> z, View<V> work) const {
    multiply(work, z.vectors, h);
    V sum{};
    for (Index i = 0; i < n_; ++i) sum += z.values[i] * dot(work.row(i), z.vectors.row(i), n_);
    return sum;
  }

  // Matrix i of the result used row i mod rows of the weights.
  void sum_weight_parts(View<T> total, const Stack<V>& parts, Index matrices) const {
    set_zero(total);
    for (Index i = 0; i < matrices; ++i) {
      T* row = total.row(i % total.rows);
      for (Index k = 0; k < terms_; ++k) row[k] += parts[i / kWidth<V>][k][i % kWidth<V>];
    }
  }

  Index terms_, n_;
  Stack<V> weights_, factors_, whiteners_;
  Spectra<V> logarithms_, tangents_;
};

}  // namespace spdcore
