// Python's entries to the kernels of the views. They have no gradients.
#include "kernels/crossings.hpp"
#include "kernels/lift.hpp"
#include "kernels/moments.hpp"
#include "kernels/tangent.hpp"
#include "kernels/warping.hpp"
#include "python/backward.hpp"

namespace spdcore {
namespace {

py::object run_moments(const py::array& input, bool centre, const std::optional<py::array>& gains,
                       const std::optional<py::array>& basis, int threads) {
  return with_dtype(input, [&](auto zero) {
    using T = decltype(zero);
    Index row_step;
    const auto x = as_batch<T>(input, "rows", &row_step);
    MomentOptions<T> options{centre, {}, {}};
    if (gains) options.gains = as_batch<T>(*gains, "gains", {1, 1, x.channels, x.columns})[0];
    if (basis) options.basis = as_matrix<T>(*basis, "basis");
    require(!basis || options.basis->columns == x.columns, "basis", "must be as long as the rows");
    const Index n = x.rows + (basis ? options.basis->rows : 0);
    const Output<T> y({x.samples, x.channels, n, n});
    without_gil([&] { moments(x, row_step, options, *y, threads); });
    return y.array;
  });
}

py::object run_tangent(const py::array& input, const py::array& whitener_array, double smoothing,
                       const py::array& pole_array, double constant, const py::array& factor_array,
                       int threads) {
  return with_dtype(input, [&](auto zero) -> py::object {
    using T = decltype(zero);
    const auto x = as_square_batch<T>(input, "x");
    const auto whiteners = as_batch<T>(whitener_array, "whiteners", shape_of(x));
    const View<T> poles = as_matrix<T>(pole_array, "poles");
    require(poles.rows == 2 && poles.columns % kPolesAtOnce == 0, "poles",
            "must be two rows of a multiple of six");
    const View<T> factors = as_batch<T>(factor_array, "factors", {1, 1, x.rows, x.rows})[0];
    Index entries = 0;
    for (Index i = 0; i < x.rows; ++i)
      for (Index j = i; j < x.rows; ++j) entries += factors(i, j) != 0;
    const Output<T> y({x.samples, x.channels, 1, entries});
    const LogarithmRule<T> rule{poles, T(constant), T(smoothing)};
    const bool holds = without_gil([&] { return tangent(x, whiteners, rule, factors, *y, threads); });
    return holds ? y.array : py::none();
  });
}

py::object run_lift(const py::array& input, const py::array& tap_array, const py::array& bias_array,
                    Index dilation, int threads) {
  return with_dtype(input, [&](auto zero) {
    using T = decltype(zero);
    const auto x = as_batch<T>(input, "signals"), taps = as_batch<T>(tap_array, "taps");
    require(tap_array.ndim() == 3 && taps.rows == x.rows, "taps",
            "must have the shape (filters, channels, length)");
    const auto biases = as_batch<T>(bias_array, "biases", {1, 1, 1, taps.channels});
    require(0 < dilation && taps.columns - 1 <= (x.columns - 1) / dilation, "dilation",
            "must be positive, and leave a step");
    const Output<T> y(
        {x.samples, x.channels, taps.channels, x.columns - (taps.columns - 1) * dilation});
    without_gil([&] { lift(x, taps, biases.data, dilation, *y, threads); });
    return y.array;
  });
}

py::object run_crossings(const py::array& input, const py::array& tap_array,
                         const py::array& level_array, Index dilation, Index stride, int threads) {
  return with_dtype(input, [&](auto zero) {
    using T = decltype(zero);
    const auto x = as_batch<T>(input, "signals"), taps = as_batch<T>(tap_array, "taps");
    require(tap_array.ndim() == 3 && taps.rows == x.rows && taps.columns % 2, "taps",
            "must have the shape (filters, channels, an odd length)");
    const View<T> levels = as_matrix<T>(level_array, "levels");
    require(levels.rows == taps.channels, "levels", "must have a row for each filter");
    require(0 < dilation && dilation <= x.columns, "dilation", "must lie within the signals");
    require(0 < stride && stride <= x.columns, "stride", "must lie within the signals");
    const Output<T> y({x.samples, x.channels, levels.columns, levels.rows});
    without_gil([&] { crossings(x, taps, levels, dilation, stride, *y, threads); });
    return y.array;
  });
}

py::object run_warping(const py::array& input, const py::array& landmark_array, Index reach,
                       int threads) {
  return with_dtype(input, [&](auto zero) {
    using T = decltype(zero);
    const auto x = as_batch<T>(input, "signals"), marks = as_batch<T>(landmark_array, "landmarks");
    require(marks.rows == x.rows && marks.columns == x.columns, "landmarks",
            "must have the signals' steps and channels");
    require(0 <= reach && reach <= x.rows, "reach", "must lie within the signals");
    const Output<T> y({1, 1, x.count(), marks.count()}, true, 2);
    without_gil([&] { warped_distances(x, marks, reach, (*y)[0], threads); });
    return y.array;
  });
}

}  // namespace

void define_views(py::module_& module) {
  module.def("moments", run_moments);
  module.def("tangent", run_tangent);
  module.def("lift", run_lift);
  module.def("crossings", run_crossings);
  module.def("warping", run_warping);
}

}  // namespace spdcore
