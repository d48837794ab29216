// Eigenvalues in ascending order, with their eigenvectors.
#pragma once

#include "lanes/batch.hpp"
#include "lanes/eigen.hpp"
#include "lanes/parallel.hpp"

namespace spdcore {

// Each eigenvalue's place in ascending order. Ties go by position, so no place is given twice.
template <class V>
void rank_values(View<V> ranks, View<V> values) {
  for (Index i = 0; i < values.size(); ++i) {
    V rank{};
    for (Index j = 0; j < i; ++j) rank += values[j] <= values[i] ? splat<V>(1) : V{};
    for (Index j = i + 1; j < values.size(); ++j) rank += values[j] < values[i] ? splat<V>(1) : V{};
    ranks[i] = rank;
  }
}

// Reads the lower triangles of x. `values` is (…, 1, n); `vectors` receives them as rows.
template <class T>
void eigh(const Batch<T>& x, const Batch<T>& values, const Batch<T>& vectors, int threads) {
  using V = Lanes<T>;
  const Index n = x.rows;
  in_parallel(x.groups(), threads, [&](Index begin, Index end) {
    Matrix<V> a(n), work(n), spectrum(1, n), ranks(1, n);
    Matrix<T> unsorted(n);
    for (Index group = begin; group < end; ++group) {
      Faults<V> faults;
      load<T>(a, x, group);
      eigendecompose<V>(a, spectrum.data, work, faults);
      faults.raise(x.first_of(group));
      rank_values<V>(ranks, spectrum);
      store<T>(vectors, group, a);
      for (int k = 0; k < kWidth<V> && x.first_of(group) + k < x.count(); ++k) {
        const View<T> sorted_values = values[x.first_of(group) + k];
        const View<T> sorted_vectors = vectors[x.first_of(group) + k];
        copy<T>(unsorted, sorted_vectors);
        for (Index i = 0; i < n; ++i) {
          const Index rank = Index(ranks[i][k]);
          sorted_values[rank] = spectrum[i][k];
          std::copy_n(unsorted.row(i), n, sorted_vectors.row(rank));
        }
      }
    }
  });
}

// The eigenvalues alone, in no particular order.
template <class T>
void eigenvalues(const Batch<T>& x, const Batch<T>& values, int threads) {
  using V = Lanes<T>;
  in_parallel(x.groups(), threads, [&](Index begin, Index end) {
    Matrix<V> a(x.rows), work(x.rows), spectrum(1, x.rows);
    for (Index group = begin; group < end; ++group) {
      Faults<V> faults;
      load<T>(a, x, group);
      eigendecompose<V>(a, spectrum.data, work, faults, false);
      faults.raise(x.first_of(group));
      store<T>(values, group, spectrum);
    }
  });
}

}  // namespace spdcore
