// The extension module.
#include <pybind11/pybind11.h>

#include "python/layers.hpp"
#include "python/means.hpp"
#include "python/spectral.hpp"

namespace spdcore {
namespace {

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
  py::class_<Backward>(module, "Backward", py::module_local())
      .def("__call__", &Backward::operator());
  py::class_<ListBackward>(module, "ListBackward", py::module_local())
      .def("__call__", &ListBackward::operator());
  module.def("runnable_instruction_sets", runnable_instruction_sets);
  module.def("eigh", run_eigh);
  module.def("exceeds", run_exceeds);
  module.def("spectral", run_spectral);
  module.def("midpoint", run_midpoint);
  module.def("mixture", run_mixture);
  module.def("pooling", run_pooling);
  module.def("bimap", run_bimap);
  module.def("blocks", run_blocks);
}
