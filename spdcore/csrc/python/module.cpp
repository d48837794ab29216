// The extension module. A differentiable kernel returns its result and its backward function,
// which owns the tape.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <functional>

#include "kernels/batch_norm.hpp"
#include "kernels/bimap.hpp"
#include "kernels/eigh.hpp"
#include "kernels/midpoint.hpp"
#include "kernels/mixture.hpp"
#include "kernels/spectral.hpp"
#include "python/arrays.hpp"

namespace spdcore {
namespace {

// For each of the forward's arrays, whether its gradient is wanted.
using Wanted = std::vector<bool>;

struct Backward {
  std::size_t arguments;
  std::function<py::tuple(const py::array&, const Wanted&, int)> run;

  py::tuple operator()(const py::array& gradient, const Wanted& wanted, int threads) const {
    require(wanted.size() == arguments, "wanted", "needs one flag for each differentiable argument");
    return run(gradient, wanted, threads);
  }
};

template <class Function>
auto without_gil(Function function) {
  py::gil_scoped_release released;
  return function();
}

template <class Tape, class... Arguments>
std::shared_ptr<Tape> record(const Arguments&... arguments) {
  return without_gil([&] { return std::make_shared<Tape>(arguments...); });
}

SpectralFunction spectral_function(const std::string& name, double parameter) {
  if (name == "log") return Log{};
  if (name == "exp") return Exp{};
  if (name == "sqrt") return Sqrt{};
  if (name == "inverse_sqrt") return InverseSqrt{};
  if (name == "power") return Power{parameter};
  if (name == "floor") return Floor{parameter};
  throw py::value_error("no spectral function is called " + name);
}

py::tuple run_eigh(const py::array& input, int threads) {
  return with_dtype(input, [&](auto zero) -> py::tuple {
    using T = decltype(zero);
    const auto x = as_square_batch<T>(input, "x");
    const Output<T> values({x.samples, x.channels, 1, x.rows}), vectors(shape_of(x));
    without_gil([&] { eigh(x, *values, *vectors, threads); });
    return py::make_tuple(values.array, vectors.array);
  });
}

bool run_exceeds(const py::array& input, double floor, int threads) {
  return with_dtype(input, [&](auto zero) {
    using T = decltype(zero);
    const auto x = as_square_batch<T>(input, "x");
    return without_gil([&] { return exceeds(x, T(floor), threads); });
  });
}

py::tuple run_spectral(const py::array& input, const std::string& name, double parameter,
                       int threads) {
  return with_dtype(input, [&](auto zero) -> py::tuple {
    using T = decltype(zero);
    const auto x = as_square_batch<T>(input, "x");
    const Shape shape = shape_of(x);
    const Output<T> y(shape);
    const auto tape = record<SpectralTape<T>>(x, *y, spectral_function(name, parameter), threads);
    const auto backward = [=](const py::array& gradient, const Wanted&, int threads) {
      const auto y_bar = as_batch<T>(gradient, "gradient", shape);
      const Output<T> x_bar(shape);
      without_gil([&] { tape->backward(y_bar, *x_bar, threads); });
      return py::make_tuple(x_bar.array);
    };
    return py::make_tuple(y.array, Backward{1, backward});
  });
}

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

// The weights are (K) or (channels, K). Their gradient has a row for each sample and channel.
py::tuple run_mixture(const py::array& weight_array, const std::vector<py::array>& arrays,
                      int threads) {
  require(!arrays.empty(), "inputs", "is empty");
  return with_dtype(weight_array, [&](auto zero) -> py::tuple {
    using T = decltype(zero);
    const Index terms = arrays.size();
    const Shape shape = shape_of(as_square_batch<T>(arrays[0], "inputs"));
    std::vector<Batch<T>> inputs;
    for (const py::array& array : arrays) inputs.push_back(as_batch<T>(array, "inputs", shape));
    const bool per_channel = weight_array.ndim() > 1;
    const auto rows = as_batch<T>(weight_array, "weights", {1, 1, per_channel ? shape[1] : 1, terms});
    const Batch<T> weights{rows.data, shape[0], shape[1], 1, terms, 0, per_channel ? terms : 0};
    const Output<T> mean(shape);
    const auto tape = record<MixtureTape<T>>(inputs, weights, *mean, threads);
    const auto backward = [=](const py::array& gradient, const Wanted& wanted, int threads) {
      const auto mean_bar = as_batch<T>(gradient, "gradient", shape);
      const Output<T> weights_bar({shape[0], shape[1], 1, terms}, wanted[0]);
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

py::tuple run_bimap(const py::array& input, const py::array& weight_array, int threads) {
  return with_dtype(input, [&](auto zero) -> py::tuple {
    using T = decltype(zero);
    const auto x = as_square_batch<T>(input, "x");
    const auto weight = as_batch<T>(weight_array, "weight");
    require(weight_array.ndim() == 4 && weight.channels == x.channels && weight.rows == x.rows,
            "weight", "must have the shape (outputs, channels, n, m)");
    const Shape x_shape = shape_of(x), weight_shape = shape_of(weight);
    const Shape y_shape{x.samples, weight.samples, weight.columns, weight.columns};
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

// Also returns the running mean after this batch, or None if none was given.
py::tuple run_batch_norm(const py::array& input, const py::array& bias_array,
                         const std::optional<py::array>& running_array, double momentum,
                         int threads) {
  return with_dtype(input, [&](auto zero) -> py::tuple {
    using T = decltype(zero);
    const auto x = as_square_batch<T>(input, "x");
    const Shape shape = shape_of(x), single{1, 1, x.rows, x.rows};
    const Output<T> y(shape), updated(single, running_array.has_value(), 2);
    const View<T> bias = as_batch<T>(bias_array, "bias", single)[0];
    const auto tape = record<BatchNormTape<T>>(x, bias, *y, threads);
    if (running_array) {
      const View<T> running = as_batch<T>(*running_array, "running_mean", single)[0];
      without_gil([&] { tape->update_running_mean(running, momentum, (*updated)[0]); });
    }
    const auto backward = [=](const py::array& gradient, const Wanted& wanted, int threads) {
      const auto y_bar = as_batch<T>(gradient, "gradient", shape);
      const Output<T> x_bar(shape, wanted[0]), bias_bar(single, wanted[1], 2);
      without_gil([&] { tape->backward(y_bar, x_bar.batch, bias_bar.batch, threads); });
      return py::make_tuple(x_bar.array, bias_bar.array);
    };
    return py::make_tuple(y.array, Backward{2, backward}, updated.array);
  });
}

// From the narrowest to the widest. The checks cover the operating system's support too.
std::vector<std::string> runnable_instruction_sets() {
  std::vector<std::string> names{"baseline"};
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return names;
  names.push_back("avx2");
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw"))
    names.push_back("avx512");
#endif
  return names;
}

// The wording lives in Python, where the PyTorch path raises the same errors.
void translate(std::exception_ptr thrown) {
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const MatrixError& error) {
    const char* maker = error.fault == Fault::kNotFinite            ? "not_finite"
                        : error.fault == Fault::kNotPositiveDefinite ? "not_positive_definite"
                                                                     : "not_converged";
    const py::object index = error.index < 0 ? py::object(py::none()) : py::int_(error.index);
    const py::object raised = py::module_::import("spdcore.linalg._faults").attr(maker)(index);
    py::set_error(py::type::of(raised), raised);
  }
}

}  // namespace
}  // namespace spdcore

PYBIND11_MODULE(SPDCORE_MODULE, module) {
  using namespace spdcore;
  py::register_local_exception_translator(translate);
  py::class_<Backward>(module, "Backward", py::module_local()).def("__call__", &Backward::operator());
  module.attr("register_bytes") = kRegisterBytes;
  module.def("runnable_instruction_sets", runnable_instruction_sets);
  module.def("eigh", run_eigh);
  module.def("exceeds", run_exceeds);
  module.def("spectral", run_spectral);
  module.def("midpoint", run_midpoint);
  module.def("mixture", run_mixture);
  module.def("bimap", run_bimap);
  module.def("batch_norm", run_batch_norm);
}
