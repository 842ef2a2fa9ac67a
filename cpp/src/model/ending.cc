#include "model/ending.h"

#include <algorithm>
#include <string>

#include "runtime/require.h"

namespace lsgdr {
namespace {

constexpr std::size_t kMostNamedColumns = 12;

enum CellField : char { kCellRow, kCellColumn, kCellInTarget, kCellValue, kCellFields };

std::string DiagnosticPrefix(std::size_t number) { return Join("diagnostic", number, "."); }

std::size_t CountDiagnostics(const Archive& model) {
  std::size_t count = 0;
  while (model.Has(DiagnosticPrefix(count) + "code")) ++count;
  return count;
}

std::string Worded(const Diagnostic& diagnostic) {
  std::string cells;
  for (const FlaggedCell& cell : diagnostic.cells) {
    cells += Join(cells.empty() ? "" : "; ", cell.value, " in row ", cell.row, ", column ",
                  cell.column, cell.in_target ? " of y" : " of X");
  }
  const std::size_t count = diagnostic.columns.size();
  std::string columns = count == 1 ? "column " : "columns ";
  for (std::size_t c = 0; c < std::min(count, kMostNamedColumns); ++c)
    columns += Join(c > 0 ? ", " : "", diagnostic.columns[c]);
  columns += count > kMostNamedColumns ? " of X, and more," : " of X";
  std::string sentence = diagnostic.sentence;
  const auto fill = [&](std::string_view slot, const std::string& words) {
    if (const auto at = sentence.find(slot); at != std::string::npos)
      sentence.replace(at, slot.size(), words);
  };
  fill("{cells}", cells);
  fill("{columns}", columns);
  return sentence;
}

}  // namespace

void RecordConvergence(Archive& model, bool converged) {
  if (!converged || !model.Has("converged")) model.SetCount("converged", converged ? 1 : 0);
}

void Record(Archive& model, const Diagnostic& diagnostic) {
  if (diagnostic.code.empty()) return;
  Archive part;
  part.SetText("code", diagnostic.code);
  part.SetText("sentence", diagnostic.sentence);
  part.Set("figures",
           Vector::Map(diagnostic.figures.data(), static_cast<Index>(diagnostic.figures.size())));
  part.SetIndices("columns", diagnostic.columns);
  Matrix& cells = part.Sum("cells", static_cast<Index>(diagnostic.cells.size()), kCellFields);
  for (Index c = 0; c < cells.rows(); ++c) {
    const FlaggedCell& cell = diagnostic.cells[c];
    cells.row(c) << static_cast<double>(cell.row), static_cast<double>(cell.column),
        cell.in_target ? 1 : 0, cell.value;
  }
  model.SetPart(DiagnosticPrefix(CountDiagnostics(model)), part);
  model.SetText("fallbacks", (model.Has("fallbacks") ? model.Text("fallbacks") + "\n" : "") +
                                 Worded(diagnostic));
}

std::vector<Diagnostic> ReadDiagnostics(const Archive& model) {
  std::vector<Diagnostic> diagnostics(CountDiagnostics(model));
  const Index features = model.Count("features");
  for (std::size_t number = 0; number < diagnostics.size(); ++number) {
    const Archive part = model.Part(DiagnosticPrefix(number));
    const auto figures = part.Array("figures").reshaped();
    Diagnostic& diagnostic = diagnostics[number] = {part.Text("code"),
                                                    part.Text("sentence"),
                                                    {figures.begin(), figures.end()},
                                                    part.IndicesBelow("columns", features)};
    for (const auto cell : part.Array("cells", Archive::kAny, kCellFields).rowwise()) {
      const bool in_target = cell(kCellInTarget) != 0;
      Require<FormatError>(cell.head(kCellValue).minCoeff() >= 0 &&
                               cell.head(kCellValue).maxCoeff() < 0x1p53 &&
                               (in_target || cell(kCellColumn) < static_cast<double>(features)),
                           "The model names a cell that its data cannot have had.");
      diagnostic.cells.push_back({static_cast<Index>(cell(kCellRow)),
                                  static_cast<Index>(cell(kCellColumn)), in_target,
                                  cell(kCellValue)});
    }
  }
  return diagnostics;
}

}  // namespace lsgdr
