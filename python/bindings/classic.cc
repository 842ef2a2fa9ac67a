#include "lsgdr/classic/classic.h"

#include "support.h"

namespace lsgdr::python {
namespace {

template <typename Options, typename Base = ClassicOptions>
py::class_<Options, Base> DefMethod(py::module_& module, const char* name) {
  py::class_<Options, Base> options(module, name);
  DefFit<Options>(module);
  return options.def(py::init<>());
}

}  // namespace

void BindClassic(py::module_& module) {
  py::class_<ClassicOptions>(module, "ClassicOptions")
      .def_readwrite("components", &ClassicOptions::components)
      .def_readwrite("seed", &ClassicOptions::seed);
  DefMethod<SirOptions>(module, "SirOptions").def_readwrite("slices", &SirOptions::slices);
  DefMethod<SaveOptions>(module, "SaveOptions").def_readwrite("slices", &SaveOptions::slices);
  DefMethod<DrOptions>(module, "DrOptions").def_readwrite("slices", &DrOptions::slices);
  DefMethod<PhdOptions>(module, "PhdOptions").def_readwrite("residuals", &PhdOptions::residuals);

  py::enum_<LocalTarget>(module, "LocalTarget")
      .value("density", LocalTarget::kDensity)
      .value("mean", LocalTarget::kMean);
  py::class_<LocalLinearOptions, ClassicOptions>(module, "LocalLinearOptions")
      .def_readwrite("target", &LocalLinearOptions::target)
      .def_readwrite("bandwidth", &LocalLinearOptions::bandwidth)
      .def_readwrite("centres", &LocalLinearOptions::centres);
  DefMethod<OpgOptions, LocalLinearOptions>(module, "OpgOptions");
  DefMethod<MaveOptions, LocalLinearOptions>(module, "MaveOptions");

  DefMethod<GkdrOptions>(module, "GkdrOptions")
      .def_readwrite("centres", &GkdrOptions::centres)
      .def_readwrite("sigma", &GkdrOptions::sigma)
      .def_readwrite("epsilon", &GkdrOptions::epsilon)
      .def_readwrite("sigma_y", &GkdrOptions::sigma_y);
  DefMethod<LsdrOptions>(module, "LsdrOptions")
      .def_readwrite("centres", &LsdrOptions::centres)
      .def_readwrite("starts", &LsdrOptions::starts);
}

}  // namespace lsgdr::python
