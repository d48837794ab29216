// Y = f(X) for each matrix of a batch; lanes/spectrum.hpp has the mathematics.
//
// Like every differentiable kernel, this is a tape: its constructor is the forward pass, and it
// keeps what `backward` needs, still in the lanes.
#pragma once

#include <atomic>
#include <variant>

#include "lanes/batch.hpp"
#include "lanes/parallel.hpp"
#include "lanes/spectrum.hpp"

namespace spdcore {

using SpectralFunction = std::variant<Log, Exp, Sqrt, InverseSqrt, Power, Floor>;

template <class T>
class SpectralTape {
  using V = Lanes<T>;

 public:
  SpectralTape(const Batch<T>& x, const Batch<T>& y, SpectralFunction function, int threads)
      : function_(function), spectra_(x.groups(), x.rows) {
    in_parallel(x.groups(), threads, [&](Index begin, Index end) {
      Matrix<V> result(x.rows), work(x.rows);
      for (Index group = begin; group < end; ++group) {
        const Spectrum<V> spectrum = spectra_[group];
        Faults<V> faults;
        load_symmetric(spectrum.vectors, x, group);
        std::visit([&](auto f) { spectrum.decompose(f, work, faults); }, function_);
        faults.raise(x.first_of(group));
        spectrum.evaluate(result, work);
        store<T>(y, group, result);
      }
    });
  }

  void backward(const Batch<T>& y_bar, const Batch<T>& x_bar, int threads) const {
    in_parallel(y_bar.groups(), threads, [&](Index begin, Index end) {
      Matrix<V> gradient(y_bar.rows), work(y_bar.rows);
      for (Index group = begin; group < end; ++group) {
        load_symmetric<T>(gradient, y_bar, group);
        std::visit([&](auto f) { spectra_[group].pull_back(f, gradient, work); }, function_);
        store<T>(x_bar, group, gradient);
      }
    });
  }

 private:
  SpectralFunction function_;
  Spectra<V> spectra_;
};

// Whether every eigenvalue of every matrix exceeds `floor`, which is when X − floor·I has a
// Cholesky factor. ReEig is then the identity, and needs no eigendecomposition.
template <class T>
bool exceeds(const Batch<T>& x, T floor, int threads) {
  std::atomic<bool> all{true};
  in_parallel(x.groups(), threads, [&](Index begin, Index end) {
    Matrix<Lanes<T>> a(x.rows);
    for (Index group = begin; group < end && all; ++group) {
      load_symmetric<T>(a, x, group);
      if (any(!cholesky<Lanes<T>>(a, floor))) all = false;
    }
  });
  return all;
}

}  // namespace spdcore
