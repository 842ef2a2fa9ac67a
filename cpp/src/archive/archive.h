// Named arrays and texts: the contents of a model, the plan of a pass, or the sums that it returns.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "linalg/dense.h"

namespace lsgdr {

class Archive {
 public:
  static constexpr Index kAny = -1;

  void Set(const std::string& name, const Operand& array);
  void SetNumber(const std::string& name, double number);
  void SetCount(const std::string& name, Index count);
  void SetIndices(const std::string& name, const Indices& indices);
  void SetText(const std::string& name, std::string text);
  void Erase(const std::string& name) { arrays_.erase(name), texts_.erase(name); }
  // An array to add to, which starts at zero.
  Matrix& Sum(const std::string& name, Index rows, Index cols = 1);

  // An archive may come from any file, so these throw FormatError for an entry that is absent or
  // not as asked.
  const Matrix& Array(std::string_view name, Index rows = kAny, Index cols = kAny) const;
  double Number(std::string_view name) const;
  // A whole number from `least` to `most`.
  Index Count(std::string_view name, Index least = 0, Index most = Index{1} << 53) const;
  // Whole numbers from 0 to bound - 1.
  Indices IndicesBelow(std::string_view name, Index bound) const;
  const std::string& Text(std::string_view name) const;
  bool Has(std::string_view name) const;

  // Copies in all of `part` under names that start with `prefix`; Part takes it out again.
  void SetPart(const std::string& prefix, const Archive& part);
  Archive Part(const std::string& prefix) const;

  const auto& arrays() const { return arrays_; }
  const auto& texts() const { return texts_; }

 private:
  std::map<std::string, Matrix, std::less<>> arrays_;
  std::map<std::string, std::string, std::less<>> texts_;
};

// The start of a model's archive.
Archive NewModel(std::string kind, Index features);
// Throws FormatError unless the model's archive is of this kind.
void RequireKind(const Archive& model, std::string_view kind);

}  // namespace lsgdr
