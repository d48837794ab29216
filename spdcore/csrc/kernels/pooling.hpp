// Weighted Riemannian pooling: output channel o is the Karcher step across a sample's channels, with
// row o of the weights. That is a mixture whose input k repeats channel k for every output, so a
// channel's gradient is the sum over its repeats.
#pragma once

#include "kernels/mixture.hpp"

namespace spdcore {

template <class T>
class PoolingTape {
 public:
  PoolingTape(const Batch<T>& x, View<T> weights, const Batch<T>& y, int threads)
      : inputs_(x.channels), mixture_({{repeat_channels(x, y.channels), weights, y}}, threads) {}

  void backward(const Batch<T>& y_bar, const std::optional<Batch<T>>& x_bar,
                const std::optional<Batch<T>>& weights_bar, int threads) const {
    std::vector<Scratch<T>> memory;
    std::vector<std::optional<Batch<T>>> repeats;
    for (Index k = 0; k < inputs_; ++k)
      repeats.push_back(memory.emplace_back(y_bar, x_bar.has_value()).batch);
    mixture_.backward({{y_bar, weights_bar, repeats}}, threads);
    if (!x_bar) return;
    in_parallel(y_bar.samples, threads, [&](Index begin, Index end) {
      for (Index sample = begin; sample < end; ++sample)
        for (Index k = 0; k < inputs_; ++k) {
          const View<T> sum = x_bar->at(sample, k);
          copy(sum, repeats[k]->at(sample, 0));
          for (Index o = 1; o < y_bar.channels; ++o)
            add_scaled(sum, T(1), repeats[k]->at(sample, o));
        }
    });
  }

 private:
  static std::vector<Batch<T>> repeat_channels(const Batch<T>& x, Index outputs) {
    std::vector<Batch<T>> inputs;
    for (Index k = 0; k < x.channels; ++k) {
      inputs.push_back(x.channel(k));  // its channel step is zero
      inputs.back().channels = outputs;
    }
    return inputs;
  }

  Index inputs_;
  MixturesTape<T> mixture_;
};

}  // namespace spdcore
