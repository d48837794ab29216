// Python's entries to the eigensolver and the spectral functions.
#include "kernels/eigh.hpp"
#include "kernels/spectral.hpp"
#include "python/backward.hpp"

namespace spdcore {
namespace {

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

py::object run_eigenvalues(const py::array& input, int threads) {
  return with_dtype(input, [&](auto zero) {
    using T = decltype(zero);
    const auto x = as_square_batch<T>(input, "x");
    const Output<T> values({x.samples, x.channels, 1, x.rows});
    without_gil([&] { eigenvalues(x, *values, threads); });
    return values.array;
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

}  // namespace

void define_spectral(py::module_& module) {
  module.def("eigh", run_eigh);
  module.def("eigenvalues", run_eigenvalues);
  module.def("exceeds", run_exceeds);
  module.def("spectral", run_spectral);
}

}  // namespace spdcore
