// The C interface for C++, with ownership and exceptions. It needs only the library lsgdr::c, and
// <lsgdr.h> says what each call does.
#pragma once

#include <lsgdr.h>

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace lsgdr {

class ServingError : public std::runtime_error {
 public:
  ServingError(lsgdr_status status, const lsgdr_error& error)
      : std::runtime_error(error.message), status(status), row(error.row), column(error.column) {}

  lsgdr_status status;
  std::ptrdiff_t row;     // Or -1.
  std::ptrdiff_t column;  // Or -1.
};

// The text must outlive the cell.
inline lsgdr_cell TextCell(std::string_view text) {
  return {LSGDR_TEXT, 0, text.data(), text.size()};
}

// A view of cells or of an Arrow batch, which must outlive it.
struct ServedRows : lsgdr_rows {
  // Of an array or vector of cells.
  template <typename Cells, typename = decltype(std::data(std::declval<const Cells&>()))>
  ServedRows(const Cells& own, const double* exposures = nullptr)
      : lsgdr_rows{std::data(own), std::size(own), nullptr, nullptr, exposures} {}
  ServedRows(const ArrowSchema& type, const ArrowArray& array, const double* exposures = nullptr)
      : lsgdr_rows{nullptr, 0, &type, &array, exposures} {}
};

// Copies share one model, and any number of threads may use it at once. Methods throw ServingError.
// Each `out` is an array, vector or span that already has room for the results.
class ServedModel {
 public:
  static ServedModel Load(const std::string& path) {
    lsgdr_model* model = nullptr;
    Call(lsgdr_load, path.c_str(), &model);
    return ServedModel(model);
  }
  static ServedModel FromBytes(std::string_view bytes) {
    lsgdr_model* model = nullptr;
    Call(lsgdr_load_memory, bytes.data(), bytes.size(), &model);
    return ServedModel(model);
  }

  const lsgdr_model* get() const { return model_.get(); }
  const char* kind() const { return lsgdr_model_kind(get()); }
  std::size_t columns() const { return lsgdr_column_count(get()); }
  const char* column_name(std::size_t j) const { return lsgdr_column_name(get(), j); }
  lsgdr_column_kind column_kind(std::size_t j) const { return lsgdr_column_kind_of(get(), j); }
  const char* column_label(std::size_t j, std::size_t label) const {
    return lsgdr_column_label(get(), j, label);
  }
  std::size_t outputs() const { return lsgdr_output_count(get()); }
  std::size_t classes() const { return lsgdr_class_count(get()); }
  const char* class_label(std::size_t index) const { return lsgdr_class_label(get(), index); }
  std::size_t directions() const { return lsgdr_direction_count(get()); }
  std::size_t explained() const { return lsgdr_explained_count(get()); }
  double expected_value(std::size_t output) const { return lsgdr_expected_value(get(), output); }

  template <typename Out>
  void Predict(const ServedRows& rows, Out&& out) const {
    Ask(lsgdr_predict, rows, out);
  }
  template <typename Out>
  void Classify(const ServedRows& rows, Out&& out) const {
    Ask(lsgdr_classify, rows, out);
  }
  template <typename Out>
  void Transform(const ServedRows& rows, Out&& out) const {
    Ask(lsgdr_transform, rows, out);
  }
  template <typename Out>
  void Interval(const ServedRows& rows, double coverage, Out&& out) const {
    Ask(lsgdr_interval, rows, out, coverage);
  }
  template <typename Levels, typename Out>
  void Quantiles(const ServedRows& rows, const Levels& levels, Out&& out) const {
    Ask(lsgdr_quantiles, rows, out, std::data(levels), std::size(levels));
  }
  template <typename Out>
  void Explain(const ServedRows& rows, Out&& out) const {
    Ask(lsgdr_explain, rows, out);
  }
  template <typename Out>
  void Familiarity(const ServedRows& rows, Out&& out) const {
    Ask(lsgdr_familiarity, rows, out);
  }
  template <typename Out>
  void Blame(const ServedRows& rows, Out&& out) const {
    Ask(lsgdr_blame, rows, out);
  }
  template <typename Out>
  void CellStates(const ServedRows& rows, Out&& out) const {
    Ask(lsgdr_cell_states, rows, out);
  }

 private:
  explicit ServedModel(lsgdr_model* model) : model_(model, lsgdr_free) {}

  template <typename Function, typename... Arguments>
  static void Call(Function function, Arguments... arguments) {
    lsgdr_error error;
    const lsgdr_status status = function(arguments..., &error);
    if (status != LSGDR_OK) throw ServingError(status, error);
  }
  template <typename Function, typename Out, typename... Arguments>
  void Ask(Function function, const lsgdr_rows& rows, Out& out, Arguments... arguments) const {
    Call(function, get(), &rows, arguments..., std::data(out), std::size(out));
  }

  std::shared_ptr<const lsgdr_model> model_;
};

}  // namespace lsgdr
