// Python's entries to the Frechet means.
#pragma once

#include "kernels/midpoint.hpp"
#include "kernels/mixture.hpp"
#include "kernels/pooling.hpp"
#include "python/backward.hpp"

namespace spdcore {

inline py::tuple run_midpoint(const py::array& first, const py::array& second, int threads) {
  return with_dtype(first, [&](auto zero) -> py::tuple {
    using T = decltype(zero);
    const auto x = as_square_batch<T>(first, "x");
    const Shape shape = shape_of(x);
    const Output<T> mean(shape);
    const auto tape = record<MidpointTape<T>>(x, as_batch<T>(second, "y", shape), *mean, threads);
    const auto backward = [=](const py::array& gradient, const Wanted&, int threads) {
      const auto mean_bar = as_batch<T>(gradient, "gradient", shape);
      const Output<T> x_bar(shape), y_bar(shape);
      without_gil([&] { tape->backward(mean_bar, *x_bar, *y_bar, threads); });
      return py::make_tuple(x_bar.array, y_bar.array);
    };
    return py::make_tuple(mean.array, Backward{2, backward});
  });
}

inline py::tuple run_mixture(const py::array& weight_array, const std::vector<py::array>& arrays,
                             int threads) {
  require(!arrays.empty(), "inputs", "is empty");
  return with_dtype(weight_array, [&](auto zero) -> py::tuple {
    using T = decltype(zero);
    const Index terms = arrays.size();
    const Shape shape = shape_of(as_square_batch<T>(arrays[0], "inputs"));
    std::vector<Batch<T>> inputs;
    for (const py::array& array : arrays) inputs.push_back(as_batch<T>(array, "inputs", shape));
    const View<T> weights = as_batch<T>(weight_array, "weights", {1, 1, 1, terms})[0];
    const Output<T> mean(shape);
    const auto tape = record<MixtureTape<T>>(inputs, weights, *mean, threads);
    const auto backward = [=](const py::array& gradient, const Wanted& wanted, int threads) {
      const auto mean_bar = as_batch<T>(gradient, "gradient", shape);
      const Output<T> weights_bar({1, 1, 1, terms}, wanted[0], 1);
      py::tuple gradients(terms + 1);
      gradients[0] = weights_bar.array;
      std::vector<std::optional<Batch<T>>> inputs_bar;
      for (Index k = 1; k <= terms; ++k) {
        const Output<T> input_bar(shape, wanted[k]);
        gradients[k] = input_bar.array;
        inputs_bar.push_back(input_bar.batch);
      }
      without_gil([&] { tape->backward(mean_bar, inputs_bar, weights_bar.batch, threads); });
      return gradients;
    };
    return py::make_tuple(mean.array, Backward{arrays.size() + 1, backward});
  });
}

inline py::tuple run_pooling(const py::array& input, const py::array& weight_array, int threads) {
  return with_dtype(input, [&](auto zero) -> py::tuple {
    using T = decltype(zero);
    const auto x = as_square_batch<T>(input, "x");
    const auto weights = as_batch<T>(weight_array, "weights");
    require(weight_array.ndim() == 2 && weights.columns == x.channels, "weights",
            "must have the shape (outputs, channels)");
    const Shape x_shape = shape_of(x), weights_shape = shape_of(weights);
    const Shape y_shape{x.samples, weights.rows, x.rows, x.rows};
    const Output<T> y(y_shape);
    const auto tape = record<PoolingTape<T>>(x, weights[0], *y, threads);
    const auto backward = [=](const py::array& gradient, const Wanted& wanted, int threads) {
      const auto y_bar = as_batch<T>(gradient, "gradient", y_shape);
      const Output<T> x_bar(x_shape, wanted[0]), weights_bar(weights_shape, wanted[1], 2);
      without_gil([&] { tape->backward(y_bar, x_bar.batch, weights_bar.batch, threads); });
      return py::make_tuple(x_bar.array, weights_bar.array);
    };
    return py::make_tuple(y.array, Backward{2, backward});
  });
}

}  // namespace spdcore
