#include "archive/archive.h"

#include <cmath>
#include <utility>

#include "runtime/require.h"

namespace lsgdr {
namespace {

template <typename Map>
const typename Map::mapped_type& Find(const Map& entries, std::string_view name) {
  const auto found = entries.find(name);
  Require<FormatError>(found != entries.end(), "The model has no entry '", name, "'.");
  return found->second;
}

Index WholeNumber(std::string_view name, double value, Index least, Index most) {
  Require<FormatError>(value >= static_cast<double>(least) && value <= static_cast<double>(most) &&
                           value == std::floor(value),
                       "The model's '", name, "' holds ", value,
                       ", but must hold whole numbers from ", least, " to ", most, ".");
  return static_cast<Index>(value);
}

template <typename Map>
void CopyPart(const Map& from, const std::string& prefix, Map& to) {
  for (const auto& [name, entry] : from) {
    if (name.compare(0, prefix.size(), prefix) == 0) to[name.substr(prefix.size())] = entry;
  }
}

}  // namespace

void Archive::Set(const std::string& name, const Operand& array) { arrays_[name] = ToEigen(array); }

void Archive::SetNumber(const std::string& name, double number) {
  arrays_[name] = Matrix::Constant(1, 1, number);
}

void Archive::SetCount(const std::string& name, Index count) {
  SetNumber(name, static_cast<double>(count));
}

void Archive::SetIndices(const std::string& name, const Indices& indices) {
  using IndexVector = Eigen::Matrix<Index, Eigen::Dynamic, 1>;
  arrays_[name] =
      IndexVector::Map(indices.data(), static_cast<Index>(indices.size())).cast<double>();
}

void Archive::SetText(const std::string& name, std::string text) { texts_[name] = std::move(text); }

Matrix& Archive::Sum(const std::string& name, Index rows, Index cols) {
  const auto [entry, is_new] = arrays_.try_emplace(name);
  Matrix& sum = entry->second;
  if (is_new) sum.setZero(rows, cols);
  Require<FormatError>(sum.rows() == rows && sum.cols() == cols, "The sums '", name,
                       "' differ in shape.");
  return sum;
}

const Matrix& Archive::Array(std::string_view name, Index rows, Index cols) const {
  const Matrix& array = Find(arrays_, name);
  Require<FormatError>(
      (rows == kAny || array.rows() == rows) && (cols == kAny || array.cols() == cols),
      "The model's '", name, "' is ", array.rows(), " x ", array.cols(),
      ", which does not fit the rest of the model.");
  return array;
}

double Archive::Number(std::string_view name) const { return Array(name, 1, 1)(0, 0); }

Index Archive::Count(std::string_view name, Index least, Index most) const {
  return WholeNumber(name, Number(name), least, most);
}

Indices Archive::IndicesBelow(std::string_view name, Index bound) const {
  const Matrix& values = Array(name, kAny, 1);
  Indices indices(values.rows());
  for (Index i = 0; i < values.rows(); ++i) indices[i] = WholeNumber(name, values(i), 0, bound - 1);
  return indices;
}

const std::string& Archive::Text(std::string_view name) const { return Find(texts_, name); }

bool Archive::Has(std::string_view name) const {
  return arrays_.count(name) > 0 || texts_.count(name) > 0;
}

void Archive::SetPart(const std::string& prefix, const Archive& part) {
  for (const auto& [name, array] : part.arrays_) arrays_[prefix + name] = array;
  for (const auto& [name, text] : part.texts_) texts_[prefix + name] = text;
}

Archive Archive::Part(const std::string& prefix) const {
  Archive part;
  CopyPart(arrays_, prefix, part.arrays_);
  CopyPart(texts_, prefix, part.texts_);
  return part;
}

Archive NewModel(std::string kind, Index features) {
  Archive model;
  model.SetText("kind", std::move(kind));
  model.SetCount("features", features);
  return model;
}

void RequireKind(const Archive& model, std::string_view kind) {
  Require<FormatError>(model.Text("kind") == kind, "The model is of kind '", model.Text("kind"),
                       "', but '", kind, "' is needed.");
}

}  // namespace lsgdr
