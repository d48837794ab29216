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
struct Mixture {
  std::vector<Batch<T>> inputs;
  View<T> weights;  // one row of K for all channels, or a row for each
  Batch<T> mean;
};

// An input or the weights may have no destination, and then their gradient is left out.
template <class T>
struct MixtureGradients {
  Batch<T> mean_bar;
  std::optional<Batch<T>> weights_bar;
  std::vector<std::optional<Batch<T>>> inputs_bar;
};

// One mixture, a group of matrices at a time. `scratch` holds three matrices, and in `pull_back`
// one more than that and one for each input.
template <class T>
class MixtureSteps {
  using V = Lanes<T>;

 public:
  MixtureSteps(Index terms, const Batch<T>& mean)
      : terms_(terms),
        n_(mean.rows),
        weights_(mean.groups(), 1, terms_),
        factors_(mean.groups(), n_, n_),
        whiteners_(mean.groups(), n_, n_),
        logarithms_(mean.groups() * terms_, n_),
        tangents_(mean.groups(), n_) {}

  void mix(const Mixture<T>& mixture, Index group, const Stack<V>& scratch) const {
    const auto& [inputs, weights, mean] = mixture;
    const View<V> result = scratch[0], rows = scratch[1], work = scratch[2];
    const Index row_step = weights.rows > 1 ? terms_ : 0;
    const Batch<T> per_matrix{weights.data, mean.samples, mean.channels, 1, terms_, 0, row_step};
    Faults<V> faults;
    load(weights_[group], per_matrix, group);
    factorise_arithmetic_mean(group, inputs, faults);
    average_logarithms(group, work, faults);
    leave_tangent_space<V>(result, factors_[group], tangents_[group], rows, work, faults);
    faults.raise(mean.first_of(group));
    store<T>(mean, group, result);
  }

  // `w_bar` receives the group's part of the weights' gradient.
  void pull_back(const MixtureGradients<T>& gradients, Index group, V* w_bar,
                 const Stack<V>& scratch) const {
    const View<V> tangent_bar = scratch[0], h = scratch[1], rows = scratch[2], work = scratch[3];
    const View<V> w = weights_[group];
    load_symmetric<T>(tangent_bar, gradients.mean_bar, group);
    enter_tangent_space<V>(tangent_bar, h, factors_[group], tangents_[group], rows, work);
    for (Index k = 0; k < terms_; ++k)
      w_bar[k] =
          pull_back_term<V, V>(scratch[4 + k], h, term(group, k), w[k], tangent_bar, rows, work);
    mirror_lower<V>(h);
    for (Index k = 0; k < terms_; ++k) {
      const View<V> z_bar = scratch[4 + k];
      if (gradients.weights_bar) w_bar[k] += inner_product(h, term(group, k), work);
      if (!gradients.inputs_bar[k]) continue;
      add_scaled<V, V, V>(z_bar, w[k], h);
      congruence<V, V>(z_bar, whiteners_[group].t(), z_bar, work);
      store(*gradients.inputs_bar[k], group, z_bar);
    }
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

  Index terms_, n_;
  Stack<V> weights_, factors_, whiteners_;
  Spectra<V> logarithms_, tangents_;
};

// Mixtures of one shape, such as all the edges of a node. Their groups make one queue of tasks, in
// which the mixtures take turns, so that each thread gets a like share of the costly ones.
template <class T>
class MixturesTape {
  using V = Lanes<T>;

 public:
  MixturesTape(const std::vector<Mixture<T>>& mixtures, int threads) {
    const Batch<T>& like = mixtures[0].mean;
    const Index count = mixtures.size();
    for (const Mixture<T>& own : mixtures) {
      steps_.emplace_back(own.inputs.size(), like);
      most_terms_ = std::max<Index>(most_terms_, own.inputs.size());
    }
    in_parallel(like.groups() * count, threads, [&](Index begin, Index end) {
      const Stack<V> scratch(3, like.rows, like.rows);
      for (Index task = begin; task < end; ++task)
        steps_[task % count].mix(mixtures[task % count], task / count, scratch);
    });
  }

  void backward(const std::vector<MixtureGradients<T>>& gradients, int threads) const {
    const Batch<T>& like = gradients[0].mean_bar;
    const Index count = steps_.size();
    const Matrix<V> parts(like.groups() * count, most_terms_);
    in_parallel(parts.rows, threads, [&](Index begin, Index end) {
      const Stack<V> scratch(4 + most_terms_, like.rows, like.rows);
      for (Index task = begin; task < end; ++task)
        steps_[task % count].pull_back(gradients[task % count], task / count, parts.row(task),
                                       scratch);
    });
    for (Index m = 0; m < count; ++m) {
      if (!gradients[m].weights_bar) continue;
      const View<T> total = (*gradients[m].weights_bar)[0];
      set_zero(total);
      // Matrix i of the result used row i mod rows of the weights.
      for (Index i = 0; i < like.count(); ++i)
        for (Index k = 0; k < total.columns; ++k)
          total(i % total.rows, k) += parts(i / kWidth<V> * count + m, k)[i % kWidth<V>];
    }
  }

 private:
  std::vector<MixtureSteps<T>> steps_;
  Index most_terms_ = 0;
};

}  // namespace spdcore
