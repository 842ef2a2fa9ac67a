// From the chosen curves to a model's arrays.
#include "curves/fit.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "curves/inference.h"
#include "curves/search.h"
#include "data/bends.h"
#include "model/ending.h"
#include "statistics/chi_squared.h"
#include "statistics/importances.h"
#include "statistics/weighted.h"
#include "target/stored_link.h"

namespace lsgdr::curves {
namespace {

// A bend, or a whole curve, with less than this share of every index's variance could not be seen
// in a picture. It is left out unless its input is significant at the second.
constexpr double kVisibleShare = 1e-3;
constexpr double kKeptLevel = 0.05;
constexpr Index kImportancePairs = 1000;

struct Description {
  IndexMap map;
  CurveErrors errors;
  Vector support;
};

// Straightens the curves whose bends are invisible, and drops the inputs whose curves are.
Description Describe(const IndexModel& model, const Matrix& mixing) {
  const AdditiveDesign& design = model.setting().design;
  const Rows& rows = model.setting().rows;
  const Index k = mixing.cols();
  const IndexMap fitted = model.Map();
  Description found{
      {Vector::Zero(k), Multiply(fitted.slopes, mixing), Matrix(0, Bends::kFirstValue + k)},
      AssessCurves(model, mixing),
      Vector::Zero(design.columns())};
  Matrix& slopes = found.map.slopes;
  const auto visible = [&](const Matrix& values) {
    return MeanSquare(Centred(values, rows.weights), rows.weights).diagonal().maxCoeff() >
           kVisibleShare;
  };
  Matrix all(fitted.bends.rows(), Bends::kFirstValue + k);
  all << fitted.bends.leftCols(Bends::kFirstValue),
      Multiply(fitted.bends.rightCols(model.dimension()), mixing);
  Indices kept;
  Index first = 0;
  for (const AdditiveDesign::Curve& curve : design.curves) {
    const Index count = curve.spline.knots().size();
    Matrix bend(rows.count(), k);
    for (Index a = 0; a < k; ++a)
      bend.col(a) = curve.spline.AtRows(all.col(Bends::kFirstValue + a).segment(first, count));
    const Matrix x = Centred(rows.x.col(curve.column), rows.weights);
    const Matrix line = WeightedProduct(x, rows.weights, bend) / WeightedGram(x, rows.weights)(0);
    if (visible(bend - Multiply(x, line))) {
      found.support(curve.column) = 1;
      for (Index t = 0; t < count; ++t) kept.push_back(first + t);
    } else {
      slopes.row(curve.column) += line;
    }
    first += count;
  }
  found.map.bends = TakeRows(all, kept);
  found.errors.knots = TakeRows(found.errors.knots, kept);
  for (const Indices& columns : design.inputs) {
    const bool used = TakeRows(found.support, columns).sum() > 0 ||
                      found.errors.p_values(columns[0]) < kKeptLevel ||
                      visible(Multiply(TakeColumns(rows.x, columns), TakeRows(slopes, columns)));
    for (const Index column : columns) slopes.row(column) *= found.support(column) = used ? 1 : 0;
  }
  return found;
}

Vector Importances(const IndexModel& model, const Vector& support, Context& context) {
  const Setting& setting = model.setting();
  const IndexMap map = model.Map();
  const Matrix z = model.z();
  std::vector<Indices> inputs;
  for (const Indices& columns : setting.design.inputs) {
    if (support(columns[0]) > 0) inputs.push_back(columns);
  }
  const auto summarise = [&](const Shuffle& shuffle) {
    Matrix x = TakeRows(setting.rows.x, shuffle.rows);
    for (Index c = 0; c < shuffle.changes.cols(); ++c)
      x.col(shuffle.columns[c]) += shuffle.changes.col(c);
    return model.link().Summaries(
        Multiply(model.link().basis.Features(Within(map.At(x), z)), model.link().coefficients));
  };
  const Vector changes = ShuffleImportances(setting.rows.x, setting.rows.weights, inputs,
                                            kImportancePairs, setting.seed, summarise, context);
  return changes / std::max(changes.sum(), 1e-300);
}

// For each column, the variance of what its whole input adds to each index.
Matrix CurveVariances(const Setting& setting, const IndexMap& map) {
  const Rows& rows = setting.rows;
  Matrix variances = Matrix::Zero(rows.x.cols(), map.slopes.cols());
  for (const Indices& columns : setting.design.inputs) {
    Matrix added = Multiply(TakeColumns(rows.x, columns), TakeRows(map.slopes, columns));
    Indices knots;
    for (Index t = 0; t < map.bends.rows(); ++t) {
      if (std::count(columns.begin(), columns.end(), static_cast<Index>(map.bends(t, 0))) > 0)
        knots.push_back(t);
    }
    const Matrix bends = TakeRows(map.bends, knots);
    Bends(ViewOf(bends)).Add(ViewOf(rows.x), 0, ViewOf(added));
    const Vector own = MeanSquare(Centred(added, rows.weights), rows.weights).diagonal();
    for (const Index column : columns) variances.row(column) = own.transpose();
  }
  return variances;
}

Vector QValuesOf(Vector p_values, const std::vector<Indices>& inputs) {
  const auto count = static_cast<Index>(inputs.size());
  const Vector q =
      QValues(Vector::NullaryExpr(count, [&](Index input) { return p_values(inputs[input][0]); }));
  for (Index input = 0; input < count; ++input) {
    for (const Index column : inputs[input]) p_values(column) = q(input);
  }
  return p_values;
}

// The gap to no index at all stays that of the test for dependence.
void StoreEvidence(Archive& model, const std::vector<Difference>& gains, Index chosen) {
  constexpr double kPlausibleErrors = 2;
  const auto count = static_cast<Index>(gains.size());
  const double gap = model.Array("dimension_scores").minCoeff();
  Vector scores = Vector::Zero(1 + count);
  Vector errors = scores;
  Index least = chosen;
  Index most = chosen;
  for (Index k = 1; k <= count; ++k) {
    const Difference& gain = gains[k - 1];
    scores(k) = gap - 2 * gain.total;
    errors(k) = 2 * gain.error;
    if (k < least && gain.Exceeds(-kPlausibleErrors)) least = k;
    if (k > most && gain.Exceeds(0)) most = k;
  }
  model.Set("dimension_scores", scores);
  model.Set("dimension_errors", errors);
  model.SetCount("least_dimension", least);
  model.SetCount("most_dimension", most);
}

}  // namespace

Archive Curved(Archive straight, const Data& data, const AdaptiveOptions& options,
               Context& context) {
  const CurveSearch search(straight, data, options, context);
  const Diagnostic unbent{"no_curves",
                          "No curve bends, because straight directions make y as likely."};
  if (!search.model) {
    Record(straight, unbent);
    return straight;
  }
  const IndexModel& fit = *search.model;
  const Frame& frame = search.sample.frame;
  const Index k = std::max(fit.dimension(), options.components);
  const Axes axes = AxesOf(fit);
  const Description found = Describe(fit, axes.mixing);
  // Indices that repeat the others are zero.
  const auto padded = [&](const Matrix& values, Index leading = 0) {
    Matrix all = Matrix::Zero(values.rows(), leading + k);
    all.leftCols(values.cols()) = values;
    return all;
  };
  const auto in_caller_units = [&](const Matrix& slopes) -> Matrix {
    return frame.Expand(padded(slopes).array().colwise() / frame.scale.array()).transpose();
  };

  Archive model = NewModel("adaptive", data.schema().features);
  for (const char* name : {"classes", "censored", "rows", "deviations", "dependent",
                           "dependence_p_value", "dimension_scores"})
    model.Set(name, straight.Array(name));
  for (const Diagnostic& diagnostic : ReadDiagnostics(straight)) {
    // The others concern the straight search, and not the data.
    if (diagnostic.code == "far_values" || diagnostic.code == "copies") Record(model, diagnostic);
  }
  if (found.map.bends.rows() == 0) Record(model, unbent);
  StoreEvidence(model, search.gains, fit.dimension());
  RecordConvergence(model, true);
  model.SetCount("dimension", k);
  model.SetCount("dense", 0);
  model.Set("mean", frame.mean);
  model.Set("components", in_caller_units(found.map.slopes));
  model.Set("standard_errors", in_caller_units(found.errors.slopes));
  model.Sum("eigenvalues", std::max(data.schema().features, k)).topRows(axes.eigenvalues.size()) =
      axes.eigenvalues;
  model.Set("support", frame.Expand(found.support));
  model.Set("p_values", frame.Expand(found.errors.p_values, 1));
  model.Set("q_values",
            frame.Expand(QValuesOf(found.errors.p_values, search.setting->design.inputs), 1));
  model.Set("importances", frame.Expand(Importances(fit, found.support, context)));
  Matrix bends = padded(found.map.bends, Bends::kFirstValue);
  for (auto row : bends.rowwise()) {
    const auto j = static_cast<Index>(row(0));
    row.head(2) << static_cast<double>(frame.columns[j]),
        frame.mean(frame.columns[j]) + frame.scale(j) * row(1);
  }
  model.Set(kBends, bends);
  model.Set("curve_variances", frame.Expand(padded(CurveVariances(*search.setting, found.map))));
  model.Set("bend_errors", padded(found.errors.knots));
  model.Set(
      "index_variances",
      padded(Multiply(fit.index_variances().transpose(), axes.mixing.cwiseAbs2())).transpose());
  const Rows& rows = search.setting->rows;
  StoreLinkOf(model, frame, fit.link(), padded(found.map.At(rows.x)), fit.z(), rows.weights);
  return model;
}

}  // namespace lsgdr::curves
