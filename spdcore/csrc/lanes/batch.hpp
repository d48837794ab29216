// Moves matrices between the caller's row-major arrays and the lanes.
#pragma once

#include <optional>

#include "lanes/matrix.hpp"

namespace spdcore {

// An array (samples, channels, rows, columns). Each matrix is contiguous; the two leading strides
// are free and may be zero. Matrices are numbered sample by sample, and a group is as many
// consecutive ones as there are lanes.
template <class T>
struct Batch {
  T* data;
  Index samples, channels, rows, columns, sample_step, channel_step;

  Index count() const { return samples * channels; }
  Index groups() const { return (count() + kWidth<Lanes<T>> - 1) / kWidth<Lanes<T>>; }
  Index first_of(Index group) const { return group * kWidth<Lanes<T>>; }

  View<T> at(Index sample, Index channel) const {
    return {data + sample * sample_step + channel * channel_step, rows, columns};
  }
  View<T> operator[](Index k) const { return at(k / channels, k % channels); }
  Batch channel(Index c) const {
    return {data + c * channel_step, samples, 1, rows, columns, sample_step, 0};
  }

  // 1 in the lanes that hold a matrix; 0 in those that pad the last group.
  Lanes<T> occupied(Index group) const {
    return from_lanes<Lanes<T>>([&](int k) { return T(first_of(group) + k < count()); });
  }

  // Where each lane's matrix starts. Padding lanes repeat the last matrix, so they stay valid.
  void locate(Index group, T* (&starts)[kWidth<Lanes<T>>]) const {
    Index k = first_of(group), sample = k / channels, channel = k % channels;
    for (T*& start : starts) {
      start = at(sample, channel).data;
      if (++k < count() && ++channel == channels) channel = 0, ++sample;
    }
  }
};

// Owns an uninitialised batch of another's shape, or nothing if it is not needed.
template <class T>
struct Scratch {
  Stack<T> memory;
  std::optional<Batch<T>> batch;

  Scratch(const Batch<T>& like, bool needed)
      : memory(needed ? like.count() : 0, like.rows, like.columns) {
    if (!needed) return;
    const Index size = like.rows * like.columns;
    batch = {memory[0].data, like.samples, like.channels, like.rows, like.columns,
             like.channels * size, size};
  }
};

// `size` consecutive values for each lane, from `offset` after its start.
template <class T>
[[gnu::noinline]] void load_run(Lanes<T>* target, T* const* starts, Index offset, Index size) {
  using V = Lanes<T>;
  constexpr int width = kWidth<V>;
  if (size < width) {
    for (Index p = 0; p < size; ++p)
      target[p] = from_lanes<V>([&](int k) { return starts[k][offset + p]; });
    return;
  }
  for (Index done = 0; done < size; done += width) {
    const Index p = std::min(done, size - width);  // the last block overlaps the one before
    V block[width];
#pragma GCC unroll 16
    for (int k = 0; k < width; ++k) std::memcpy(&block[k], starts[k] + offset + p, sizeof(V));
    transpose(block);
#pragma GCC unroll 16
    for (int k = 0; k < width; ++k) target[p + k] = block[k];
  }
}

template <class T>
void load(View<Lanes<T>> target, const Batch<T>& batch, Index group) {
  T* starts[kWidth<Lanes<T>>];
  batch.locate(group, starts);
  load_run<T>(target.data, starts, 0, target.size());
}

// Kernels act on the symmetric part of what they are given, so their gradients are symmetric.
template <class T>
void load_symmetric(View<Lanes<T>> target, const Batch<T>& batch, Index group) {
  load(target, batch, group);
  symmetrise(target);
}

// Padding lanes are written too, onto the last matrix: lanes go out last to first, so that its own
// lane has the final word.
template <class T>
[[gnu::noinline]] void store(const Batch<T>& batch, Index group, View<Lanes<T>> source) {
  using V = Lanes<T>;
  constexpr int width = kWidth<V>;
  T* starts[width];
  batch.locate(group, starts);
  const Index size = source.size();
  if (size < width) {
    for (int k = width - 1; k >= 0; --k)
      for (Index p = 0; p < size; ++p) starts[k][p] = source[p][k];
    return;
  }
  for (Index done = 0; done < size; done += width) {
    const Index p = std::min(done, size - width);
    V block[width];
#pragma GCC unroll 16
    for (int k = 0; k < width; ++k) block[k] = source[p + k];
    transpose(block);
#pragma GCC unroll 16
    for (int k = width - 1; k >= 0; --k) std::memcpy(starts[k] + p, &block[k], sizeof(V));
  }
}

// total = Σ_k weights[k] · (the matrix in lane k)
template <class T>
[[gnu::noinline]] void sum_lanes(View<T> total, View<Lanes<T>> source, Lanes<T> weights) {
  using V = Lanes<T>;
  constexpr int width = kWidth<V>;
  const Index size = source.size();
  for (Index p = 0; p < size; p += width) {
    V block[width];
#pragma GCC unroll 16
    for (int k = 0; k < width; ++k) block[k] = weights * source[std::min(p + k, size - 1)];
    // A transposition that adds as it goes, halving the registers in each round.
#pragma GCC unroll 4
    for (int half = width / 2; half > 0; half /= 2)
#pragma GCC unroll 8
      for (int k = 0; k < half; ++k)
        block[k] = zip<0>(block[k], block[k + half]) + zip<1>(block[k], block[k + half]);
    if (p + width <= size) std::memcpy(&total[p], &block[0], sizeof(V));
    else std::memcpy(&total[p], &block[0], sizeof(T) * (size - p));
  }
}

// total = Σ_k parts[k], in a fixed order, so that the number of threads changes no bit.
template <class T>
void sum_parts(View<T> total, const Stack<T>& parts, Index count) {
  set_zero(total);
  for (Index k = 0; k < count; ++k) add_scaled(total, T(1), parts[k]);
}

}  // namespace spdcore
