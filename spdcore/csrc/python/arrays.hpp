// The boundary: NumPy arrays are checked here, and become batches. Nothing is converted or copied.
#pragma once

#include <pybind11/numpy.h>

#include <array>
#include <optional>
#include <string>

#include "lanes/batch.hpp"

namespace spdcore {

namespace py = pybind11;

using Shape = std::array<Index, 4>;

inline void require(bool condition, const char* name, const char* problem) {
  if (!condition) throw py::value_error(std::string(name) + " " + problem);
}

// Calls function(T{}) for the array's dtype.
template <class Function>
auto with_dtype(const py::array& array, Function function) {
  if (py::isinstance<py::array_t<float>>(array)) return function(float{});
  if (py::isinstance<py::array_t<double>>(array)) return function(double{});
  throw py::type_error("the kernels take float32 or float64");
}

// Takes one to four axes, and reads missing leading ones as 1. A caller that asks for the
// `row_step` takes rows at any distance.
template <class T>
Batch<T> as_batch(const py::array& array, const char* name, Index* row_step = nullptr) {
  if (!py::isinstance<py::array_t<T>>(array))
    throw py::type_error(std::string(name) + " has another dtype than the first argument");
  const Index axes = array.ndim();
  require(1 <= axes && axes <= 4, name, "must have one to four axes");
  require(array.size() > 0, name, "is empty");
  require(std::uintptr_t(array.data()) % sizeof(T) == 0, name, "is not aligned");
  Shape shape{1, 1, 1, 1}, steps{};
  for (Index axis = 0; axis < axes; ++axis) {
    require(array.strides(axis) % Index(sizeof(T)) == 0, name, "has strides that are not aligned");
    shape[4 - axes + axis] = array.shape(axis);
    steps[4 - axes + axis] = array.strides(axis) / Index(sizeof(T));
  }
  if (row_step) *row_step = steps[2];
  require((shape[3] == 1 || steps[3] == 1) && (row_step || shape[2] == 1 || steps[2] == shape[3]),
          name, "must have strides that keep each matrix contiguous");
  // The few arguments that kernels write to are checked to be writable.
  T* data = const_cast<T*>(static_cast<const T*>(array.data()));
  return {data, shape[0], shape[1], shape[2], shape[3], steps[0], steps[1]};
}

template <class T>
Shape shape_of(const Batch<T>& batch) {
  return {batch.samples, batch.channels, batch.rows, batch.columns};
}

template <class T>
Batch<T> as_batch(const py::array& array, const char* name, const Shape& shape) {
  const Batch<T> batch = as_batch<T>(array, name);
  require(shape_of(batch) == shape, name, "has a shape that does not match the other arguments");
  return batch;
}

template <class T>
View<T> as_matrix(const py::array& array, const char* name) {
  require(array.ndim() == 2, name, "must have two axes");
  return as_batch<T>(array, name)[0];
}

template <class T>
Batch<T> as_square_batch(const py::array& array, const char* name) {
  const Batch<T> batch = as_batch<T>(array, name);
  require(array.ndim() == 4, name, "must have the shape (samples, channels, n, n)");
  require(batch.rows == batch.columns, name, "must have square matrices");
  return batch;
}

// A new array for a result, or None if the caller does not want that result.
template <class T>
struct Output {
  py::object array = py::none();
  std::optional<Batch<T>> batch;

  // The array has the last `axes` axes of the shape.
  explicit Output(const Shape& shape, bool wanted = true, int axes = 4) {
    if (!wanted) return;
    py::array_t<T> created(std::vector<Index>(shape.end() - axes, shape.end()));
    batch = as_batch<T>(created, "output");
    array = std::move(created);
  }

  const Batch<T>& operator*() const { return *batch; }
};

}  // namespace spdcore
