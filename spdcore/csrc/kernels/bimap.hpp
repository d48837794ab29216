// BiMap across channels, with one sample per lane and each weight shared by all lanes:
//   Y_o = Σ_c W_ocᵀ X_c W_oc.
// Backward, with Q = W_oc Ȳ_o:
//   X̄_c = Σ_o Q W_ocᵀ,   W̄_oc = 2 Σ_samples X_c Q.
#pragma once

#include <optional>

#include "lanes/batch.hpp"
#include "lanes/parallel.hpp"
#include "lanes/product.hpp"

namespace spdcore {

template <class T>
class BiMapTape {
  using V = Lanes<T>;

 public:
  // `weight` is (output channels, input channels, n, m).
  BiMapTape(const Batch<T>& x, const Batch<T>& weight, const Batch<T>& y, int threads)
      : groups_(x.channel(0).groups()),
        inputs_(x.channels),
        outputs_(y.channels),
        n_(weight.rows),
        m_(weight.columns),
        weight_(weight.count(), n_, m_),
        x_(load_channels(x, threads)) {
    for (Index k = 0; k < weight.count(); ++k) copy(weight_[k], weight[k]);
    in_parallel(groups_ * outputs_, threads, [&](Index begin, Index end) {
      Matrix<V> sum(m_), half(n_, m_);
      for (Index task = begin; task < end; ++task) {
        const Index group = task / outputs_, o = task % outputs_;
        for (Index c = 0; c < inputs_; ++c) {
          const View<T> w = weight_[o * inputs_ + c];
          multiply<V, V, T>(half, x_[group * inputs_ + c], w);
          multiply_lower<V, T, V>(sum, w.t(), half, c == 0 ? Write::kAssign : Write::kAdd);
        }
        mirror_lower<V>(sum);
        store<T>(y.channel(o), group, sum);
      }
    });
  }

  void backward(const Batch<T>& y_bar, const std::optional<Batch<T>>& x_bar,
                const std::optional<Batch<T>>& weight_bar, int threads) const {
    const Stack<V> gradients = load_channels(y_bar, threads);
    const Index weights = outputs_ * inputs_;
    const Stack<T> parts(weight_bar ? groups_ * weights : 0, n_, m_);
    in_parallel(groups_ * inputs_, threads, [&](Index begin, Index end) {
      Matrix<V> sum(n_), q(n_, m_), for_weight(n_, m_);
      for (Index task = begin; task < end; ++task) {
        const Index group = task / inputs_, c = task % inputs_;
        const V twice_occupied = 2 * y_bar.channel(0).occupied(group);
        for (Index o = 0; o < outputs_; ++o) {
          const Index k = o * inputs_ + c;
          multiply<V, T, V>(q, weight_[k], gradients[group * outputs_ + o]);
          if (x_bar)
            multiply_lower<V, V, T>(sum, q, weight_[k].t(), o == 0 ? Write::kAssign : Write::kAdd);
          if (!weight_bar) continue;
          multiply<V, V, V>(for_weight, x_[task], q);
          sum_lanes<T>(parts[group * weights + k], for_weight, twice_occupied);
        }
        if (!x_bar) continue;
        mirror_lower<V>(sum);
        store<T>(x_bar->channel(c), group, sum);
      }
    });
    for (Index k = 0; weight_bar && k < weights; ++k) {
      set_zero((*weight_bar)[k]);
      for (Index group = 0; group < groups_; ++group)
        add_scaled((*weight_bar)[k], T(1), parts[group * weights + k]);
    }
  }

 private:
  // Matrix `group * channels + c` holds channel c of a group of samples.
  Stack<V> load_channels(const Batch<T>& batch, int threads) const {
    Stack<V> loaded(groups_ * batch.channels, batch.rows, batch.rows);
    in_parallel(groups_ * batch.channels, threads, [&](Index begin, Index end) {
      for (Index k = begin; k < end; ++k)
        load_symmetric(loaded[k], batch.channel(k % batch.channels), k / batch.channels);
    });
    return loaded;
  }

  Index groups_, inputs_, outputs_, n_, m_;
  Stack<T> weight_;
  Stack<V> x_;
};

}  // namespace spdcore
