// The extension module.
#include "lanes/faults.hpp"
#include "python/backward.hpp"

namespace spdcore {

// Each is in a file of its own, so that they compile side by side.
void define_layers(py::module_& module);
void define_means(py::module_& module);
void define_solving(py::module_& module);
void define_spectral(py::module_& module);
void define_views(py::module_& module);

namespace {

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
  py::class_<Backward>(module, "Backward", py::module_local())
      .def("__call__", &Backward::operator());
  py::class_<ListBackward>(module, "ListBackward", py::module_local())
      .def("__call__", &ListBackward::operator());
  define_layers(module);
  define_means(module);
  define_solving(module);
  define_spectral(module);
  define_views(module);
}
