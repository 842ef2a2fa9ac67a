// Using a fitted predictor.
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "data/table.h"
#include "lsgdr/predictor.h"
#include "model/projection.h"
#include "predictor/calibration.h"
#include "predictor/candidates.h"
#include "runtime/require.h"

namespace lsgdr {
namespace {

using predictor::Term;

// Enough for one row of 2,000 columns.
constexpr Index kStackValues = 6016;

// These copy the ascending `columns` of a row, and return whether all of its values are finite.
template <typename T>
bool ReadRow(View<const T> x, Index row, const Indices& columns, double* out) {
  for (std::size_t j = 0; j < columns.size(); ++j) out[j] = x(row, columns[j]);
  bool finite = true;
  for (Index j = 0; j < x.cols; ++j) finite &= std::isfinite(x(row, j));
  return finite;
}

bool ReadRow(SparseView x, Index row, const Indices& columns, double* out) {
  std::fill_n(out, columns.size(), 0.0);
  bool finite = true;
  for (Index at = x.row_starts[row]; at < x.row_starts[row + 1]; ++at) {
    const auto found = std::lower_bound(columns.begin(), columns.end(), x.columns[at]);
    if (found != columns.end() && *found == x.columns[at]) {
      out[found - columns.begin()] += x.values[at];
    }
    finite &= std::isfinite(x.values[at]);
  }
  return finite;
}

double* WideWorkspace(Index size) {
  thread_local std::vector<double> workspace;
  workspace.resize(std::max<std::size_t>(workspace.size(), size));
  return workspace.data();
}

}  // namespace

struct Predictor::Parts {
  Parts(const Archive& part, Index features, Index classes)
      : columns(part.IndicesBelow("columns", features)),
        inputs(static_cast<Index>(columns.size())),
        mean(part.Array("mean", inputs, 1)),
        inverse_scale(part.Array("scale", inputs, 1).cwiseInverse()),
        intercepts(part.Array("intercepts", classes > 0 ? classes : Archive::kAny, 1)),
        values_per_row(inputs + 1) {
    Require<FormatError>(
        intercepts.size() > 0 && inverse_scale.allFinite() &&
            std::adjacent_find(columns.begin(), columns.end(), std::greater_equal<>()) ==
                columns.end(),
        "The model must have outputs, and ascending columns whose scales are not zero.");
    const Matrix& blend = part.Array("blend", predictor::kRoles, 1);
    for (Index role = 0; role < predictor::kRoles; ++role) {
      if (blend(role) == 0) continue;
      terms.push_back(Term::Read(part.Part(std::string(predictor::kRoleNames[role]) + "."), inputs,
                                 intercepts.size()));
      values_per_row = std::max(values_per_row, inputs + terms.back().workspace());
    }
    if (classes > 0) calibration = part.Array("calibration", predictor::kCalibrationParts, classes);
  }

  // For the rows of x from `first` on, as many as `out` has.
  void Predict(const Table& x, Index first, double* workspace, MatrixView out) const {
    Eigen::Map<Matrix> standardised(workspace, inputs, out.rows);
    for (Index i = 0; i < out.rows; ++i) {
      const auto read = [&](auto view) {
        return ReadRow(view, first + i, columns, workspace + i * inputs);
      };
      if (!std::visit(read, x.storage())) RequireFiniteRow(x, first + i, "X", first + i);
      standardised.col(i) = (standardised.col(i) - mean).cwiseProduct(inverse_scale);
      for (Index c = 0; c < out.cols; ++c) out(i, c) = intercepts(c);
    }
    for (const Term& term : terms) {
      term.AddValues(ViewOf(standardised), workspace + standardised.size(), out);
    }
    if (calibration.size() > 0) predictor::Calibrate(calibration, out);
    for (Index i = 0; i < out.rows; ++i) {
      for (Index c = 0; c < out.cols; ++c) {
        Require(std::isfinite(out(i, c)), "Row ", first + i,
                " of X is so large that its prediction overflows.");
      }
    }
  }

  Indices columns;
  Index inputs;
  Vector mean;
  Vector inverse_scale;
  Vector intercepts;
  Index values_per_row;  // Of workspace.
  std::vector<Term> terms;
  Matrix calibration;
};

Predictor::Predictor(const Model& model) : Model(model) {
  Require<FormatError>(Has("predictor.blend"), "The model is of kind '", kind(),
                       "', but an SDR or kernel regressor or classifier is needed.");
  const Index classes = archive().Count("classes");
  const std::string task = classes > 0 ? "_classifier" : "_regressor";
  if (kind() != "kernel" + task) RequireKind(archive(), "sdr" + task);
  parts_ = std::make_shared<Parts>(archive().Part("predictor."), features(), classes);
}

Index Predictor::classes() const { return parts_->calibration.cols(); }

Index Predictor::outputs() const { return parts_->intercepts.size(); }

void Predictor::Predict(const Table& x, MatrixView out) const {
  RequireShapes(x, features(), out, outputs());
  alignas(64) std::array<double, kStackValues> stack;
  const Index per_row = parts_->values_per_row;
  const bool fits = per_row <= kStackValues;
  const Index step =
      fits ? std::min(kStackValues / per_row, Term::kMostColumns) : Term::kMostColumns;
  double* workspace = fits ? stack.data() : WideWorkspace(step * per_row);
  for (Index first = 0; first < x.rows(); first += step) {
    parts_->Predict(x, first, workspace, out.Rows(first, std::min(step, x.rows() - first)));
  }
}

}  // namespace lsgdr
