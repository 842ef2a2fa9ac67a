#include "survival/curves.h"

#include <array>
#include <cmath>
#include <utility>

#include "learning/target_features.h"
#include "runtime/require.h"
#include "selection/folds.h"
#include "smooth/regression.h"
#include "statistics/groups.h"
#include "statistics/weighted.h"
#include "target/target_type.h"

namespace lsgdr::survival {
namespace {

constexpr Index kWaves = 4;
constexpr Index kKernels = 60;
// More inputs than this get a trend alone.
constexpr Index kMostCurvedInputs = 60;
// More inputs than this have their trend in the span of as many rows.
constexpr Index kMostTrends = 300;
constexpr int kHazardRounds = 7;
// The first guesses at a group's variance: in the log hazard ratio, and in what bends it over time.
constexpr double kEffectVariance = 0.1;
constexpr double kBendVariance = 0.03;

Index QuantileCount() { return TrimmedQuantiles(Matrix(1, 0)).rows(); }

std::shared_ptr<const CensoredLaw> AsCensored(const Law::Pointer& law) {
  auto censored = std::dynamic_pointer_cast<const CensoredLaw>(law);
  Require<FormatError>(censored != nullptr, "The model's law is not one of censored times.");
  return censored;
}

// Some consecutive terms, and the map from them to features that share one penalty.
struct Group {
  Index first;
  Matrix map;
};

Matrix TrendMap(const Matrix& terms, const Vector& weights, Random& random) {
  const Vector scales =
      Multiply(terms.cwiseAbs2().transpose(), weights / weights.sum()).unaryExpr([](double square) {
        return square > 1e-200 ? 1 / std::sqrt(square) : 0.0;
      });
  if (terms.cols() <= std::min(kMostTrends, terms.rows())) return scales.asDiagonal();
  const Matrix rows =
      TakeRows(terms, PickCentres(weights, kMostTrends, random)) * scales.asDiagonal();
  return scales.asDiagonal() * Multiply(rows.transpose(), Whitener(Gram(rows)));
}

// Quicker waves are less likely.
Matrix WaveMap(Index inputs) {
  return Vector::NullaryExpr(kWaves * inputs,
                             [&](Index term) {
                               const Index wave = 1 + term / inputs;
                               return 1 / static_cast<double>(wave * wave);
                             })
      .asDiagonal();
}

// The law, and its coefficients for a constant and the groups of features.
std::pair<Law::Pointer, Matrix> FitHazard(const std::vector<Matrix>& groups, const Rows& rows) {
  Indices sizes;
  Matrix features = Matrix::Ones(rows.count(), 1);
  for (const Matrix& group : groups) {
    sizes.push_back(group.cols());
    features.conservativeResize(Eigen::NoChange, features.cols() + group.cols());
    features.rightCols(group.cols()) = group;
  }
  Law::Pointer law = MakeHazard(EventTimes(rows), 0);
  Matrix guesses =
      Matrix::Constant(static_cast<Index>(sizes.size()), law->latents(), kBendVariance);
  guesses.col(0).setConstant(kEffectVariance);
  PenalisedRegression regression(sizes, guesses, 1);
  const Matrix zeros = Matrix::Zero(rows.count(), law->latents());
  const auto observe = [&](const Matrix& latents) -> Observed {
    return {rows.y.col(0), rows.weights, latents, zeros, rows.extras};
  };
  for (int round = 0; round < kHazardRounds; ++round) {
    const Matrix latents = Multiply(features, regression.coefficients);
    law = law->Refitted(observe(latents), true);
    regression.Measure(
        features, rows.weights.asDiagonal() * law->Curvatures(law->Conditions(observe(latents))));
    if (round > 0) regression.Retune();
    regression.Descend(features, [&](const Matrix& values, Matrix& scores) {
      scores.resize(values.rows(), values.cols());
      const double loss = law->Loss(observe(values), scores);
      scores = rows.weights.asDiagonal() * scores;
      return loss;
    });
  }
  return {law, regression.coefficients};
}

}  // namespace

ReducedCurves::ReducedCurves(const Model& reduction)
    : stored_(reduction.archive()), law_(AsCensored(stored_.link.laws[0])) {
  Require<FormatError>(stored_.link.laws.size() == 1, "The model must have one law of the times.");
}

Matrix ReducedCurves::At(const Matrix& projections, const Vector& times) const {
  // The link has squares of z, which must not overflow.
  const Matrix z = stored_.Locate(projections).cwiseMax(-1e6).cwiseMin(1e6);
  return law_->Survival(Multiply(stored_.link.basis.Features(z), stored_.link.coefficients), times);
}

Matrix InputCurves::Terms(const Matrix& x) const {
  const Index count = centres_.rows();
  Matrix terms = QuantileFeatures(quantiles_, x, count > 0 ? kWaves : 0);
  if (count == 0) return terms;
  terms.conservativeResize(Eigen::NoChange, terms.cols() + count);
  terms.rightCols(count) = GaussianKernel(terms.middleCols(inputs(), inputs()), centres_, width_);
  return terms;
}

Archive InputCurves::Fit(const Rows& rows, std::uint64_t seed, Context& context) {
  const Index inputs = rows.x.cols();
  Vector weights = rows.weights * (rows.effective() / rows.weights.sum());
  if (const Indices units = GroupsOf(rows); !units.empty() && inputs > 0)
    weights /= DesignEffect(rows.x, CensoredTimesType().Outcomes(rows), weights, units);
  Random random(seed, 7);
  InputCurves curves;
  curves.quantiles_.resize(QuantileCount(), inputs);
  context.ParallelFor(inputs,
                      [&](Index j) { curves.quantiles_.col(j) = TrimmedQuantiles(rows.x.col(j)); });
  curves.centres_.resize(0, inputs);
  if (inputs > 0 && inputs <= kMostCurvedInputs) {
    const Matrix picked = TakeRows(rows.x, PickCentres(weights, kKernels, random));
    curves.centres_ = QuantileFeatures(curves.quantiles_, picked, 1).rightCols(inputs);
    curves.width_ = MedianDistance(curves.centres_) / 2;
  }
  Matrix terms = curves.Terms(rows.x);
  const Vector means = Multiply(terms.transpose(), weights) / weights.sum();
  terms.rowwise() -= means.transpose();

  std::vector<Group> groups;
  if (inputs > 0) groups.push_back({0, TrendMap(terms.leftCols(inputs), weights, random)});
  if (curves.centres_.rows() > 0) {
    groups.push_back({inputs, WaveMap(inputs)});
    groups.push_back(
        {(1 + kWaves) * inputs,
         Whitener(GaussianKernel(curves.centres_, curves.centres_, curves.width_), 1e-6)});
  }
  std::vector<Matrix> features;
  for (Group& group : groups) {
    context.Check();
    Matrix& part =
        features.emplace_back(Multiply(terms.middleCols(group.first, group.map.rows()), group.map));
    const double size = std::sqrt(part.rowwise().squaredNorm().dot(weights) / weights.sum());
    part /= size + 1e-100;
    group.map /= size + 1e-100;
  }

  const Rows outcomes{Matrix(), rows.y, weights, 0, rows.extras};
  const auto [law, fitted] = FitHazard(features, outcomes);
  Archive archive;
  Matrix& coefficients = archive.Sum("coefficients", 1 + terms.cols(), law->latents());
  Index next = 1;
  for (const Group& group : groups) {
    MultiplyInto(coefficients.middleRows(1 + group.first, group.map.rows()), group.map,
                 fitted.middleRows(next, group.map.cols()));
    next += group.map.cols();
  }
  coefficients.row(0) =
      fitted.row(0) - Multiply(means.transpose(), coefficients.bottomRows(terms.cols()));
  archive.Set("quantiles", curves.quantiles_);
  archive.Set("centres", curves.centres_);
  archive.SetNumber("width", curves.width_);
  archive.SetPart("law.", law->ToArchive());
  archive.SetText("law.name", law->name());
  return archive;
}

InputCurves::InputCurves(const Archive& archive)
    : quantiles_(archive.Array("quantiles", QuantileCount())),
      centres_(archive.Array("centres", Archive::kAny, inputs())),
      width_(archive.Number("width")),
      law_(AsCensored(ReadLaw(archive.Part("law.")))) {
  const Index count = centres_.rows();
  coefficients_ = archive.Array("coefficients", 1 + (count > 0 ? 1 + kWaves : 1) * inputs() + count,
                                law_->latents());
  for (const auto column : quantiles_.colwise()) {
    Require<FormatError>(std::is_sorted(column.begin(), column.end()),
                         "The model's quantiles must ascend.");
  }
}

Matrix InputCurves::At(const Matrix& x, const Vector& times) const {
  const Matrix latents =
      Multiply(Terms(x), coefficients_.bottomRows(coefficients_.rows() - 1)).rowwise() +
      coefficients_.row(0);
  return law_->Survival(latents, times);
}

}  // namespace lsgdr::survival
