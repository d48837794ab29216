// A block is a batch norm, with or without a BiMap before it. A node of a supernet has up to a
// dozen that do not depend on each other. Giving each thread whole blocks spreads their work on
// single matrices too, and takes one parallel region where each block would take six.
#pragma once

#include <atomic>
#include <vector>

#include "kernels/batch_norm.hpp"
#include "kernels/bimap.hpp"

namespace spdcore {

template <class T>
struct Block {
  Batch<T> x;
  std::optional<Batch<T>> weight;
  View<T> bias;
  RunningMean<T> running;
  Batch<T> y;
};

template <class T>
struct BlockGradients {
  Batch<T> y_bar;
  std::optional<Batch<T>> x_bar, weight_bar, bias_bar;
};

template <class T>
class BlocksTape {
 public:
  BlocksTape(const std::vector<Block<T>>& blocks, int threads) : tapes_(blocks.size()) {
    for_each_block(threads, [&](Index k, int own_threads) {
      const Block<T>& block = blocks[k];
      const Scratch<T> mapped(block.y, block.weight.has_value());
      if (block.weight) tapes_[k].bimap.emplace(block.x, *block.weight, *mapped.batch, own_threads);
      tapes_[k].norm.emplace(mapped.batch.value_or(block.x), block.bias, block.running, block.y,
                             own_threads);
    });
  }

  void backward(const std::vector<BlockGradients<T>>& gradients, int threads) const {
    for_each_block(threads, [&](Index k, int own_threads) {
      const auto& [y_bar, x_bar, weight_bar, bias_bar] = gradients[k];
      const auto& [bimap, norm] = tapes_[k];
      const Scratch<T> mapped_bar(y_bar, bimap && (x_bar || weight_bar));
      norm->backward(y_bar, bimap ? mapped_bar.batch : x_bar, bias_bar, own_threads);
      if (mapped_bar.batch) bimap->backward(*mapped_bar.batch, x_bar, weight_bar, own_threads);
    });
  }

 private:
  struct Tapes {
    std::optional<BiMapTape<T>> bimap;
    std::optional<BatchNormTape<T>> norm;
  };

  // Blocks differ in cost, so threads take them as they come free. With few blocks, the threads
  // share each one instead.
  template <class Work>
  void for_each_block(int threads, Work work) const {
    const Index count = tapes_.size();
    if (count < 2 * Index(threads)) {
      for (Index k = 0; k < count; ++k) work(k, threads);
      return;
    }
    std::atomic<Index> next{0};
    in_parallel(threads, threads, [&](Index, Index) {
      for (Index k = next++; k < count; k = next++) work(k, 1);
    });
  }

  std::vector<Tapes> tapes_;
};

}  // namespace spdcore
