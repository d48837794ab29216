// Python's entries to the Frechet means.
#include "kernels/midpoint.hpp"
#include "kernels/mixture.hpp"
#include "kernels/pooling.hpp"
#include "python/backward.hpp"

namespace spdcore {
namespace {

py::tuple run_midpoint(const py::array& first, const py::array& second, int threads) {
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

// Weights, and inputs. All inputs of all mixtures have one shape.
using MixtureArguments = std::pair<py::array, std::vector<py::array>>;

// Each mixture's differentiable arguments are its weights, and then its inputs.
py::tuple run_mixtures(const std::vector<MixtureArguments>& arguments, int threads) {
  require(!arguments.empty(), "mixtures", "is empty");
  return with_dtype(arguments[0].first, [&](auto zero) -> py::tuple {
    using T = decltype(zero);
    py::list results;
    std::vector<Mixture<T>> mixtures;
    std::vector<Index> terms;
    std::size_t count = 0;
    Shape shape;
    for (const auto& [weight_array, arrays] : arguments) {
      require(!arrays.empty(), "inputs", "is empty");
      if (mixtures.empty()) shape = shape_of(as_square_batch<T>(arrays[0], "inputs"));
      std::vector<Batch<T>> inputs;
      for (const py::array& array : arrays) inputs.push_back(as_batch<T>(array, "inputs", shape));
      terms.push_back(arrays.size());
      count += 1 + arrays.size();
      const View<T> weights = as_batch<T>(weight_array, "weights", {1, 1, 1, terms.back()})[0];
      const Output<T> mean(shape);
      results.append(mean.array);
      mixtures.push_back({inputs, weights, *mean});
    }
    const auto tape = record<MixturesTape<T>>(mixtures, threads);
    const auto backward = [=](const std::vector<py::array>& given, const Wanted& wanted,
                              int threads) {
      require(given.size() == terms.size(), "gradient", "needs one array for each mixture");
      py::tuple found(count);
      std::size_t place = 0;
      const auto next = [&](const Shape& own, int axes) {
        const Output<T> bar(own, wanted[place], axes);
        found[place++] = bar.array;
        return bar.batch;
      };
      std::vector<MixtureGradients<T>> gradients;
      for (std::size_t m = 0; m < terms.size(); ++m) {
        gradients.push_back({as_batch<T>(given[m], "gradient", shape), next({1, 1, 1, terms[m]}, 1), {}});
        for (Index k = 0; k < terms[m]; ++k) gradients[m].inputs_bar.push_back(next(shape, 4));
      }
      without_gil([&] { tape->backward(gradients, threads); });
      return found;
    };
    return py::make_tuple(results, ListBackward{count, backward});
  });
}

py::tuple run_pooling(const py::array& input, const py::array& weight_array, int threads) {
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

}  // namespace

void define_means(py::module_& module) {
  module.def("midpoint", run_midpoint);
  module.def("mixtures", run_mixtures);
  module.def("pooling", run_pooling);
}

}  // namespace spdcore
