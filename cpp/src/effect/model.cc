// Using a fitted effect.
#include <algorithm>
#include <cmath>
#include <optional>

#include "data/table.h"
#include "effect/terms.h"
#include "lsgdr/effect.h"
#include "model/projection.h"
#include "runtime/require.h"
#include "statistics/chi_squared.h"

namespace lsgdr {
namespace {

constexpr Index kBlockValues = Index{1} << 16;

// The two-sided point of Student's distribution.
double CriticalValue(double coverage, double freedom) {
  Require(coverage > 0 && coverage < 1, "coverage is ", coverage,
          ", but must be above 0 and below 1.");
  double low = 1e-20;
  double high = 1e20;
  for (int step = 0; step < 60; ++step) {
    const double middle = std::sqrt(low * high);
    (HotellingTail(middle * middle, 1, freedom) > 1 - coverage ? low : high) = middle;
  }
  return high;
}

Predictor ReadPredictor(const Archive& part, const std::string& prefix, Index features) {
  Predictor predictor{Model(part.Part(prefix))};
  Require<FormatError>(predictor.features() == features && predictor.outputs() <= 2,
                       "The model's part '", prefix, "' does not fit its inputs.");
  return predictor;
}

}  // namespace

// All but the summary is in the study's units.
struct EffectModel::Parts {
  Parts(const Model& model, const Archive& part)
      : unit(part.Number("unit")),
        freedom(part.Number("freedom")),
        offset(part.Number("average")),
        level_variance(part.Number("level_variance")),
        missed_variance(part.Number("missed_variance")),
        bounded(part.Count("bounded", 0, 1) == 1),
        compared(part.Array("compared", 2, 1)),
        arms(part.Array("arms", Archive::kAny, 1)) {
    summary.average = unit * offset;
    summary.standard_error = unit * part.Number("standard_error");
    summary.heterogeneity_p_value = AdaptiveModel(model).summary().dependence_p_value;
    summary.overlap = part.Number("overlap");
    summary.reduced_share = part.Number("reduced_share");
    summary.arms = ViewOf(arms);
    Require<FormatError>(unit > 0 && freedom >= 1 && summary.standard_error >= 0 &&
                             std::isfinite(summary.average) && level_variance >= 0 &&
                             missed_variance >= 0 && (arms.size() == 0 || arms.size() == 2) &&
                             summary.overlap > 0 && summary.overlap <= 1 &&
                             summary.reduced_share >= 0 && summary.reduced_share <= 1,
                         "The model's figures cannot be those of an effect.");
    const double ratio = std::abs(offset) / (part.Number("standard_error") + 1e-300);
    summary.p_value = HotellingTail(std::min(ratio * ratio, 1e300), 1, freedom);
    if (summary.overlap < 1) {
      region = ReadPredictor(part, "region.", model.features());
      outcome_variance = part.Number("outcome_variance");
    }
    if (model.archive().Count("dimension") == 0) return;
    link.emplace(model.archive());
    link_range = part.Array("link_range", 2, 1);
    offset = part.Number("offset");
    variances = part.Array("variances", 3, 1);
    if (summary.reduced_share < 1) outcome = ReadPredictor(part, "outcome.", model.features() + 1);
  }

  // A column of effects, and one of their variances as far as the rows have overlap.
  Matrix Estimate(const Projection& model, const Matrix& x) const {
    Matrix estimates(x.rows(), 2);
    estimates.col(0).setConstant(offset);
    estimates.col(1).setConstant(missed_variance);
    if (link) {
      const effect::LinkEffect along(model, *link, x);
      const double share = summary.reduced_share;
      estimates.col(0) += share * along.values.cwiseMax(link_range(0)).cwiseMin(link_range(1));
      if (outcome)
        estimates.col(0) += (1 - share) * effect::Contrast(*outcome, x, compared(0), compared(1));
      estimates.col(1) = (Multiply(along.sensitivities, variances.tail(2)).array() + variances(0))
                             .max(missed_variance);
    }
    estimates.col(1).array() += level_variance;
    return estimates;
  }

  Vector HasOverlap(const Matrix& x) const {
    if (!region) return Vector::Ones(x.rows());
    return (effect::MeanOf(*region, x).array() > 0.5).cast<double>();
  }

  // A difference of chances lies from -1 to 1.
  Matrix InCallersUnits(const Matrix& effects) const {
    return unit * (bounded ? Matrix(effects.cwiseMax(-1).cwiseMin(1)) : effects);
  }

  // out = compute(x), a block of rows at a time.
  template <typename Compute>
  static void Fill(const Table& x, MatrixView out, const Compute& compute) {
    const Index block = std::clamp<Index>(kBlockValues / x.cols(), 1, 256);
    const Indices columns = Range(x.cols());
    for (Index first = 0; first < x.rows(); first += block) {
      const Indices rows = Range(std::min(block, x.rows() - first), first);
      for (const Index row : rows) RequireFiniteRow(x, row, "X", row);
      Matrix values;
      Gather(x, rows, columns, values);
      const Matrix results = compute(values);
      Require(results.allFinite(), "X is so large, from row ", first,
              " on, that the effect overflows.");
      for (Index i = 0; i < results.rows(); ++i) {
        for (Index c = 0; c < results.cols(); ++c) out(first + i, c) = results(i, c);
      }
    }
  }

  EffectSummary summary;
  double unit;
  double freedom;
  double offset;
  double level_variance;
  double missed_variance;
  double outcome_variance = 0;
  bool bounded;
  Vector compared;
  Vector arms;
  Vector link_range;
  Vector variances;
  std::optional<StoredLink> link;
  std::optional<Predictor> outcome;
  std::optional<Predictor> region;  // Of the rows that have overlap.
};

EffectModel::EffectModel(const Model& model) : Projection(model) {
  RequireKind(archive(), "sdr_effect");
  parts_ = std::make_shared<const Parts>(model, archive().Part("effect."));
}

const EffectSummary& EffectModel::summary() const { return parts_->summary; }

void EffectModel::AverageInterval(double coverage, MatrixView out) const {
  Require(out.rows == 1 && out.cols == 2, "out is ", out.rows, " x ", out.cols,
          ", but must be 1 x 2.");
  const double reach = CriticalValue(coverage, parts_->freedom) * summary().standard_error;
  Require(std::isfinite(std::abs(summary().average) + reach), "The average's interval overflows.");
  out(0, 0) = summary().average - reach;
  out(0, 1) = summary().average + reach;
}

void EffectModel::Effect(const Table& x, MatrixView out) const {
  RequireShapes(x, features(), out, 1);
  Parts::Fill(x, out, [&](const Matrix& rows) {
    return parts_->InCallersUnits(parts_->Estimate(*this, rows).col(0));
  });
}

// Without overlap, the data says no more of an effect than that it is of the size of y's spread.
void EffectModel::EffectInterval(const Table& x, double coverage, MatrixView out) const {
  RequireShapes(x, features(), out, 2);
  const double critical = CriticalValue(coverage, parts_->freedom);
  Parts::Fill(x, out, [&](const Matrix& rows) {
    const Matrix estimates = parts_->Estimate(*this, rows);
    const Eigen::ArrayXd unknown =
        parts_->outcome_variance * (1 - parts_->HasOverlap(rows).array());
    const Vector reach = critical * (estimates.col(1).array() + unknown).sqrt();
    Matrix ends(rows.rows(), 2);
    ends << estimates.col(0) - reach, estimates.col(0) + reach;
    return parts_->InCallersUnits(ends);
  });
}

void EffectModel::HasOverlap(const Table& x, MatrixView out) const {
  RequireShapes(x, features(), out, 1);
  Parts::Fill(x, out, [&](const Matrix& rows) { return parts_->HasOverlap(rows); });
}

}  // namespace lsgdr
