// Exceptions, the GIL and Execution.
#include <pybind11/stl.h>

#include <atomic>
#include <chrono>
#include <cstring>
#include <exception>
#include <thread>
#include <utility>

#include "lsgdr/error.h"
#include "support.h"

namespace lsgdr::python {
namespace {

using Flag = std::atomic<bool>;

// A damaged file can put any bytes in a message.
py::str MessageOf(const Error& error) {
  return py::reinterpret_steal<py::str>(PyUnicode_DecodeUTF8(
      error.what(), static_cast<Py_ssize_t>(std::strlen(error.what())), "replace"));
}

void Translate(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const InvalidCell& error) {
    const py::object raised = py::handle(PyExc_ValueError)(MessageOf(error));
    raised.attr("cell") = py::make_tuple(error.row, error.column, error.value);
    py::set_error(PyExc_ValueError, raised);
  } catch (const InvalidArgument& error) {
    py::set_error(PyExc_ValueError, MessageOf(error));
  } catch (const FormatError& error) {
    py::set_error(PyExc_ValueError, MessageOf(error));
  } catch (const FileError& error) {
    py::set_error(PyExc_OSError, py::make_tuple(error.code(), MessageOf(error)));
  } catch (const Cancelled& error) {
    py::set_error(py::module_::import("lsgdr_native._control").attr("FitCancelled"),
                  MessageOf(error));
  }
}

Execution MakeExecution(int threads, std::optional<const Flag*> cancel,
                        std::optional<double> seconds,
                        const std::optional<py::function>& progress) {
  Execution execution;
  execution.threads = threads;
  execution.cancel = cancel.value_or(nullptr);
  if (seconds) {
    execution.deadline =
        std::chrono::steady_clock::now() + std::chrono::duration_cast<std::chrono::nanoseconds>(
                                               std::chrono::duration<double>(*seconds));
  }
  if (progress) {
    // A handle, since the core copies this function without the GIL. keep_alive holds the object.
    execution.progress = [report = py::handle(*progress)](double share) {
      const py::gil_scoped_acquire gil;
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
      report(share);
    };
  }
  return execution;
}

}  // namespace

void WithoutGil(const std::function<void()>& work) {
  std::exception_ptr failure;
  PyThreadState* state = PyEval_SaveThread();
  try {
    work();
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  try {
    PyEval_RestoreThread(state);
  } catch (...) {
    // The interpreter is exiting and has asked this daemon thread to unwind, which would release
    // Python objects without the GIL. Waiting for the process to end is safe.
    for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
  }
  if (failure) std::rethrow_exception(failure);
}

void BindRuntime(py::module_& module) {
  py::register_local_exception_translator(Translate);
  module.attr("AUTO") = kAuto;
  module.def("most_threads", &MostThreads);
  module.def("instruction_set", &InstructionSet);
  py::class_<Flag>(module, "Flag")
      .def(py::init([] { return std::make_unique<Flag>(false); }))
      .def("set", [](Flag& flag) { flag = true; });
  py::class_<Execution>(module, "Execution")
      .def(py::init(&MakeExecution), py::arg("threads"), py::arg("cancel") = py::none(),
           py::arg("seconds") = py::none(), py::arg("progress") = py::none(),
           py::keep_alive<1, 3>(), py::keep_alive<1, 5>());
}

}  // namespace lsgdr::python
