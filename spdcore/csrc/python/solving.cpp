// Python's entries to the kernels of kernel ridge regression. Their matrices are float32.
#include "kernels/ridge_factor.hpp"
#include "kernels/sums.hpp"
#include "python/backward.hpp"

namespace spdcore {
namespace {

float* as_values(const py::array& array, const char* name, Index size) {
  return as_batch<float>(array, name, {1, 1, 1, size}).data;
}

Arrays as_arrays(const std::vector<py::array>& arrays, Index size) {
  Arrays found;
  for (const py::array& array : arrays) found.push_back(as_values(array, "arrays", size));
  return found;
}

void run_weighted_sum(const std::vector<py::array>& arrays, const std::vector<float>& weights,
                      std::optional<float> floor, const py::array& total) {
  require(total.writeable(), "total", "must be writable");
  require(arrays.size() == weights.size(), "weights", "must be one an array");
  require(!floor || (-80 <= *floor && *floor <= 0), "floor", "must lie between -80 and 0");
  const Index size = total.size();
  const Arrays x = as_arrays(arrays, size);
  float* y = as_values(total, "total", size);
  without_gil([&] { weighted_sum(x, weights.data(), floor ? &*floor : nullptr, y, size); });
}

std::vector<double> run_inner_products(const std::vector<py::array>& arrays, const py::array& other) {
  const Index size = other.size();
  const Arrays x = as_arrays(arrays, size);
  const float* y = as_values(other, "other", size);
  std::vector<double> totals(x.size());
  without_gil([&] { inner_products(x, y, totals.data(), size); });
  return totals;
}

py::object run_widened_product(const py::array& matrix_array, const py::array& vector) {
  const View<float> matrix = as_matrix<float>(matrix_array, "matrix");
  const double* x = as_batch<double>(vector, "vector", {1, 1, 1, matrix.columns}).data;
  const Output<double> y({1, 1, 1, matrix.rows}, true, 2);
  without_gil([&] { widened_product(matrix, x, (*y).data); });
  return y.array;
}

Panels as_panels(const py::array& values, Index size, Index height) {
  require(0 < size && size <= values.size() && 0 < height && height <= values.size(), "size",
          "and the panels' height must be positive, and fit the values");
  Panels matrix{nullptr, size, height};
  matrix.data = as_values(values, "values", matrix.values_before(size));
  return matrix;
}

View<float> as_rows(const py::array& array, const char* name, Index size) {
  const View<float> rows = as_matrix<float>(array, name);
  require(rows.columns == size, name, "must have a column for each sample");
  return rows;
}

py::object run_times(const py::array& values, Index size, Index height, const py::array& rows) {
  const Panels matrix = as_panels(values, size, height);
  const View<float> x = as_rows(rows, "rows", size);
  const Output<float> y({1, 1, x.rows, size}, true, 2);
  without_gil([&] { times(matrix, x, (*y)[0]); });
  return y.array;
}

py::object run_weigh(const py::array& values, Index size, Index height, const py::array& left,
                     const py::array& right) {
  const Panels matrix = as_panels(values, size, height);
  const View<float> a = as_rows(left, "left", size), b = as_rows(right, "right", size);
  require(a.rows == b.rows, "right", "must have as many rows as left");
  const Output<float> y({1, 1, 1, values.size()}, true, 1);
  without_gil([&] { weigh(matrix, a, b, (*y).data); });
  return y.array;
}

// None if the matrix is not positive definite.
std::unique_ptr<RidgeFactor> run_factor(const py::array& values, Index size, Index height,
                                        const py::array_t<Index>& row_array,
                                        const py::array& ridge_array) {
  const Panels matrix = as_panels(values, size, height);
  const auto given = row_array.unchecked<1>();
  std::vector<Index> rows(given.size());
  for (Index i = 0; i < given.size(); ++i) {
    rows[i] = given(i);
    require((i ? rows[i - 1] : -1) < rows[i] && rows[i] < size, "rows", "must rise within the size");
  }
  const float* ridge = as_values(ridge_array, "ridge", rows.size());
  auto factor = without_gil([&] { return std::make_unique<RidgeFactor>(matrix, rows, ridge); });
  return factor->exists() ? std::move(factor) : nullptr;
}

py::object run_solve(const RidgeFactor& factor, const py::array& right_array) {
  const View<float> right = as_rows(right_array, "right", factor.whole_size());
  const Output<float> y({1, 1, right.rows, right.columns}, true, 2);
  without_gil([&] { factor.solve(right, (*y)[0]); });
  return y.array;
}

}  // namespace

void define_solving(py::module_& module) {
  py::class_<RidgeFactor>(module, "RidgeFactor", py::module_local()).def("solve", run_solve);
  module.def("times", run_times);
  module.def("weigh", run_weigh);
  module.def("factor", run_factor);
  module.def("widened_product", run_widened_product);
  module.def("weighted_sum", run_weighted_sum);
  module.def("inner_products", run_inner_products);
}

}  // namespace spdcore
