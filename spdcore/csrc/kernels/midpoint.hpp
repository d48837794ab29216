// The Frechet mean of two matrices, in closed form with one eigendecomposition. One Karcher step
// gives the same matrix with three, because the two whitened inputs commute.
//
// Let (X + Y)/2 = L Lᵀ, L⁻¹ (X − Y)/2 L⁻ᵀ = U D Uᵀ and R = L U. Then X = R a² Rᵀ and Y = R b² Rᵀ
// for the diagonal a = √(1 + D) and b = √(1 − D), and the mean is M = R a b Rᵀ. Whitening by the
// sum, rather than by X, keeps the two condition numbers from multiplying.
//
// Backward, with B = Rᵀ M̄ R and S_ij = a_i b_j + a_j b_i:
//   X̄ = R⁻ᵀ (B ∘ b bᵀ / S) R⁻¹,   Ȳ = R⁻ᵀ (B ∘ a aᵀ / S) R⁻¹.
#pragma once

#include "lanes/batch.hpp"
#include "lanes/eigen.hpp"
#include "lanes/parallel.hpp"
#include "lanes/product.hpp"

namespace spdcore {

template <class T>
class MidpointTape {
  using V = Lanes<T>;

 public:
  MidpointTape(const Batch<T>& x, const Batch<T>& y, const Batch<T>& mean, int threads)
      : n_(x.rows),
        frames_(x.groups(), n_, n_),
        inverse_frames_(x.groups(), n_, n_),
        roots_(x.groups(), 2, n_) {
    in_parallel(x.groups(), threads, [&](Index begin, Index end) {
      Matrix<V> factor(n_), difference(n_), whitener(n_), work(n_), values(1, n_);
      for (Index group = begin; group < end; ++group) {
        Faults<V> faults;
        load_symmetric<T>(factor, x, group);
        load_symmetric<T>(work, y, group);
        for (Index p = 0; p < work.size(); ++p) {
          difference[p] = factor[p] / 2 - work[p] / 2;
          factor[p] = factor[p] / 2 + work[p] / 2;
        }
        factorise<V>(factor, whitener, faults);
        congruence<V, V>(difference, whitener, difference, work);
        eigendecompose<V>(difference, values.data, work, faults);
        for (Index i = 0; i < n_; ++i) {
          faults.mark_unless(abs(values[i]) < 1, Fault::kNotPositiveDefinite);
          const V a = roots_[group](0, i) = sqrt(1 + values[i]);
          const V b = roots_[group](1, i) = sqrt(1 - values[i]);
          values[i] = a * b;
        }
        faults.raise(x.first_of(group));
        multiply<V, V, V>(frames_[group], difference, factor.t());
        multiply<V, V, V>(inverse_frames_[group], difference, whitener);
        compose<V>(factor, frames_[group], values.data, work);
        store<T>(mean, group, factor);
      }
    });
  }

  void backward(const Batch<T>& mean_bar, const Batch<T>& x_bar, const Batch<T>& y_bar,
                int threads) const {
    in_parallel(mean_bar.groups(), threads, [&](Index begin, Index end) {
      Matrix<V> for_x(n_), for_y(n_), work(n_);
      for (Index group = begin; group < end; ++group) {
        const V *a = roots_[group].row(0), *b = roots_[group].row(1);
        load_symmetric<T>(for_x, mean_bar, group);
        congruence<V, V>(for_x, frames_[group], for_x, work);
        for (Index i = 0; i < n_; ++i)
          for (Index j = 0; j <= i; ++j) {
            const V shared = for_x(i, j) / (a[i] * b[j] + a[j] * b[i]);
            for_x(i, j) = for_x(j, i) = shared * b[i] * b[j];
            for_y(i, j) = for_y(j, i) = shared * a[i] * a[j];
          }
        congruence<V, V>(for_x, inverse_frames_[group].t(), for_x, work);
        congruence<V, V>(for_y, inverse_frames_[group].t(), for_y, work);
        store<T>(x_bar, group, for_x);
        store<T>(y_bar, group, for_y);
      }
    });
  }

 private:
  Index n_;
  Stack<V> frames_, inverse_frames_, roots_;  // Rᵀ, R⁻¹, and the rows a and b
};

}  // namespace spdcore
