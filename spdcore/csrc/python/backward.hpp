// A differentiable kernel returns its result and its backward function, which owns the tape.
#pragma once

#include <pybind11/stl.h>

#include <functional>

#include "python/arrays.hpp"

namespace spdcore {

// For each differentiable argument of the forward pass, whether its gradient is wanted.
using Wanted = std::vector<bool>;

// Gradient is an array, or a list of them for a kernel with several results.
template <class Gradient>
struct BackwardOf {
  std::size_t arguments;
  std::function<py::tuple(const Gradient&, const Wanted&, int)> run;

  py::tuple operator()(const Gradient& gradient, const Wanted& wanted, int threads) const {
    require(wanted.size() == arguments, "wanted", "needs one flag for each argument");
    return run(gradient, wanted, threads);
  }
};

using Backward = BackwardOf<py::array>;
using ListBackward = BackwardOf<std::vector<py::array>>;

template <class Function>
auto without_gil(Function function) {
  py::gil_scoped_release released;
  return function();
}

template <class Tape, class... Arguments>
std::shared_ptr<Tape> record(const Arguments&... arguments) {
  return without_gil([&] { return std::make_shared<Tape>(arguments...); });
}

}  // namespace spdcore
