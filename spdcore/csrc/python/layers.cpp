// Python's entries to BiMap and batch norm.
#include "kernels/blocks.hpp"
#include "python/backward.hpp"

namespace spdcore {
namespace {

template <class T>
Batch<T> as_bimap_weight(const py::array& array, const Batch<T>& x) {
  const auto weight = as_batch<T>(array, "weight");
  require(array.ndim() == 4 && weight.channels == x.channels && weight.rows == x.rows, "weight",
          "must have the shape (outputs, channels, n, m)");
  return weight;
}

template <class T>
Shape bimap_shape(const Batch<T>& x, const Batch<T>& weight) {
  return {x.samples, weight.samples, weight.columns, weight.columns};
}

py::tuple run_bimap(const py::array& input, const py::array& weight_array, int threads) {
  return with_dtype(input, [&](auto zero) -> py::tuple {
    using T = decltype(zero);
    const auto x = as_square_batch<T>(input, "x");
    const auto weight = as_bimap_weight(weight_array, x);
    const Shape x_shape = shape_of(x), weight_shape = shape_of(weight);
    const Shape y_shape = bimap_shape(x, weight);
    const Output<T> y(y_shape);
    const auto tape = record<BiMapTape<T>>(x, weight, *y, threads);
    const auto backward = [=](const py::array& gradient, const Wanted& wanted, int threads) {
      const auto y_bar = as_batch<T>(gradient, "gradient", y_shape);
      const Output<T> x_bar(x_shape, wanted[0]), weight_bar(weight_shape, wanted[1]);
      without_gil([&] { tape->backward(y_bar, x_bar.batch, weight_bar.batch, threads); });
      return py::make_tuple(x_bar.array, weight_bar.array);
    };
    return py::make_tuple(y.array, Backward{2, backward});
  });
}

// x, weight, bias, running mean and momentum. A running mean is updated in place.
using BlockArguments =
    std::tuple<py::array, std::optional<py::array>, py::array, std::optional<py::array>, double>;

struct BlockShapes {
  Shape x, weight, bias, y;
  bool has_weight;
};

// Appends the block's result to `results` and its shapes to `shapes`.
template <class T>
Block<T> as_block(const BlockArguments& arguments, py::list& results,
                  std::vector<BlockShapes>& shapes) {
  const auto& [input, weight_array, bias_array, running_array, momentum] = arguments;
  const auto x = as_square_batch<T>(input, "x");
  std::optional<Batch<T>> weight;
  if (weight_array) weight = as_bimap_weight(*weight_array, x);
  const Shape y_shape = weight ? bimap_shape(x, *weight) : shape_of(x);
  const Shape single{1, 1, y_shape[2], y_shape[3]};
  RunningMean<T> running{nullptr, momentum};
  if (running_array) {
    require(running_array->writeable(), "running_mean", "is read-only");
    running.data = as_batch<T>(*running_array, "running_mean", single).data;
  }
  const Output<T> y(y_shape);
  results.append(y.array);
  shapes.push_back({shape_of(x), shape_of(weight.value_or(x)), single, y_shape, bool(weight)});
  return {x, weight, as_batch<T>(bias_array, "bias", single)[0], running, *y};
}

// Each block counts as three differentiable arguments: x, weight and bias.
py::tuple run_blocks(const std::vector<BlockArguments>& arguments, int threads) {
  require(!arguments.empty(), "blocks", "is empty");
  return with_dtype(std::get<0>(arguments[0]), [&](auto zero) -> py::tuple {
    using T = decltype(zero);
    py::list results;
    std::vector<BlockShapes> shapes;
    std::vector<Block<T>> blocks;
    for (const BlockArguments& one : arguments) blocks.push_back(as_block<T>(one, results, shapes));
    const auto tape = record<BlocksTape<T>>(blocks, threads);
    const auto backward = [=](const std::vector<py::array>& given, const Wanted& wanted,
                              int threads) {
      require(given.size() == shapes.size(), "gradient", "needs one array for each block");
      py::tuple found(3 * shapes.size());
      std::vector<BlockGradients<T>> gradients;
      for (std::size_t k = 0; k < shapes.size(); ++k) {
        const BlockShapes& shape = shapes[k];
        const Output<T> x_bar(shape.x, wanted[3 * k]);
        const Output<T> weight_bar(shape.weight, wanted[3 * k + 1] && shape.has_weight);
        const Output<T> bias_bar(shape.bias, wanted[3 * k + 2], 2);
        found[3 * k] = x_bar.array;
        found[3 * k + 1] = weight_bar.array;
        found[3 * k + 2] = bias_bar.array;
        gradients.push_back({as_batch<T>(given[k], "gradient", shape.y), x_bar.batch,
                             weight_bar.batch, bias_bar.batch});
      }
      without_gil([&] { tape->backward(gradients, threads); });
      return found;
    };
    return py::make_tuple(results, ListBackward{3 * shapes.size(), backward});
  });
}

}  // namespace

void define_layers(py::module_& module) {
  module.def("bimap", run_bimap);
  module.def("blocks", run_blocks);
}

}  // namespace spdcore
