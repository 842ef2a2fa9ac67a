// Arrays, tables and sources of rows. Nothing is copied: keep_alive holds what the views point to.
#include <cstdint>
#include <string>

#include "support.h"

namespace lsgdr::python {
namespace {

template <typename T>
using Contiguous = py::array_t<T, py::array::c_style>;

template <typename T>
View<const T> ViewOfTyped(const py::array_t<T>& array) {
  constexpr auto kSize = static_cast<Index>(sizeof(T));
  const bool is_matrix = array.ndim() == 2;
  if ((array.ndim() != 1 && !is_matrix) ||
      (array.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_) == 0) {
    throw py::value_error("The core takes aligned arrays of one or two dimensions.");
  }
  return {array.data(), array.shape(0), is_matrix ? array.shape(1) : 1, array.strides(0) / kSize,
          is_matrix ? array.strides(1) / kSize : 0};
}

template <typename T>
Table DenseTable(const py::array_t<T>& array) {
  return ViewOfTyped(array);
}

Table SparseTable(const Contiguous<double>& values, const Contiguous<std::int32_t>& columns,
                  const Contiguous<std::int64_t>& row_starts, Index cols) {
  const Index rows = row_starts.size() - 1;
  for (Index i = 0; i <= rows; ++i) {
    if (row_starts.data()[i] > std::min(values.size(), columns.size())) {
      throw py::value_error("Sparse X is damaged: its indptr runs past its data.");
    }
  }
  return SparseView{values.data(), columns.data(), row_starts.data(), rows, cols};
}

// The dictionary keeps the arrays alive, so they must not need converting.
Chunk MakeChunk(const Table& x, const Doubles& y, const Doubles& weights, const py::dict& extras) {
  const auto view = [&](const char* name) -> ConstMatrixView {
    if (!extras.contains(name)) return {};
    if (!py::isinstance<Doubles>(extras[name]))
      throw py::type_error("Extras must be float64 arrays.");
    return ViewOfArray(extras[name].cast<Doubles>());
  };
  return {x,
          ViewOfArray(y),
          ViewOfArray(weights),
          {view("group"), view("event"), view("gradient"), view("exposure"), view("treatment"),
           view("propensity")}};
}

Schema MakeSchema(Index features, Index targets, Index classes, const py::dict& extras) {
  return {features,
          targets,
          classes,
          extras.contains("group"),
          extras.contains("event"),
          extras.contains("gradient"),
          extras.contains("exposure"),
          extras.contains("treatment"),
          extras.contains("propensity")};
}

Data FromChunks(const Schema& schema, const py::function& read) {
  return Data::FromChunks(schema, [read = py::handle(read)](const Data::Visit& visit) {
    const py::gil_scoped_acquire gil;
    for (const py::handle item : read()) {
      const auto& chunk = item.cast<const Chunk&>();
      WithoutGil([&] { visit(chunk); });
    }
  });
}

Data FromCluster(const Schema& schema, const py::function& run) {
  return Data::FromCluster(schema, [run = py::handle(run)](const std::string& pass) {
    const py::gil_scoped_acquire gil;
    return run(py::bytes(pass)).cast<std::string>();
  });
}

py::bytes SumChunkBytes(const py::bytes& plan, const Chunk& chunk, Index rows_before,
                        const Execution& execution) {
  const std::string_view pass = plan;
  std::string sums;
  WithoutGil([&] { sums = SumChunk(pass, chunk, rows_before, execution); });
  return sums;
}

}  // namespace

ConstMatrixView ViewOfArray(const Doubles& array) { return ViewOfTyped(array); }

Doubles ToArray(ConstMatrixView view) {
  return FillArray(view.rows, view.cols, [&](MatrixView out) {
    for (Index i = 0; i < view.rows && view.cols > 0; ++i) {
      for (Index j = 0; j < view.cols; ++j) out(i, j) = view(i, j);
    }
  });
}

Doubles FillArray(Index rows, Index cols, const std::function<void(MatrixView)>& fill) {
  Doubles array({rows, cols});
  const MatrixView out = RowMajor(array.mutable_data(), rows, cols);
  // Winning the GIL back from a busy thread takes far longer than a few rows do.
  if (rows <= 8) {
    fill(out);
  } else {
    WithoutGil([&] { fill(out); });
  }
  return array;
}

void BindData(py::module_& module) {
  using py::arg;
  py::class_<Table>(module, "Table")
      .def_property_readonly("rows", &Table::rows)
      .def(py::init(&DenseTable<double>), arg("dense").noconvert(), py::keep_alive<1, 2>())
      .def(py::init(&DenseTable<float>), arg("dense").noconvert(), py::keep_alive<1, 2>())
      .def(py::init(&SparseTable), arg("values").noconvert(), arg("columns").noconvert(),
           arg("row_starts").noconvert(), arg("cols"), py::keep_alive<1, 2>(),
           py::keep_alive<1, 3>(), py::keep_alive<1, 4>());
  py::class_<Chunk>(module, "Chunk")
      .def(py::init(&MakeChunk), arg("x"), arg("y").noconvert(), arg("weights").noconvert(),
           arg("extras") = py::dict(), py::keep_alive<1, 2>(), py::keep_alive<1, 3>(),
           py::keep_alive<1, 4>(), py::keep_alive<1, 5>());
  py::class_<Schema>(module, "Schema")
      .def(py::init(&MakeSchema), arg("features"), arg("targets"), arg("classes"),
           arg("extras") = py::dict());
  py::class_<Data>(module, "Data")
      .def(py::init([](const Chunk& rows, Index classes) {
             return Data(rows.x, {rows.y, classes}, rows.weights, rows.extras);
           }),
           arg("rows"), arg("classes"), py::keep_alive<1, 2>())
      .def_static("from_chunks", &FromChunks, arg("schema"), arg("read"), py::keep_alive<0, 2>())
      .def_static("from_cluster", &FromCluster, arg("schema"), arg("run"), py::keep_alive<0, 2>());
  module.def("sum_chunk", &SumChunkBytes, arg("plan"), arg("chunk"), arg("rows_before"),
             arg("execution"));
  module.def(
      "merge_sums",
      [](const py::bytes& earlier, const py::bytes& later) {
        return py::bytes(MergeSums(earlier, later));
      },
      arg("earlier"), arg("later"));
}

}  // namespace lsgdr::python
