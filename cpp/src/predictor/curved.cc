#include "predictor/curved.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "curves/validation.h"
#include "data/bends.h"
#include "statistics/weighted.h"

namespace lsgdr::predictor {
namespace {

constexpr Index kMostCurvedColumns = 400;
// Each class or target has a latent of its own in the link.
constexpr Index kMostCurvedOutputs = 32;
constexpr Index kLeastCurvedRows = 30;
// With fewer, as in spectra, curves take long and earn no share.
constexpr double kRowsPerCurve = 2;
// Taking the mean of the folds' fits cancels a part of their indices' errors, and leaves about
// this.
constexpr double kAveragedCaution = 0.6;

// Beyond the indices' range a straight link goes on. One that bends says nothing of what lies
// there, and log odds and log rates would run away, so those stay level.
Matrix Trend(const Problem& problem, const Matrix& z, const Matrix& values) {
  constexpr double kBentShare = 0.05;  // Of the link's variance.
  if (!problem.has_identity_link()) return Matrix::Zero(z.cols(), values.cols());
  const Vector ones = Vector::Ones(z.rows());
  const Matrix centred = Centred(z, ones);
  const Matrix heights = Centred(values, ones);
  const Matrix slopes = Cholesky(WeightedGram(centred, ones), 1e-6 * ones.sum())
                            .Solve(Multiply(centred.transpose(), heights));
  const Eigen::ArrayXd bent =
      (heights - Multiply(centred, slopes)).colwise().squaredNorm().array() /
      (heights.colwise().squaredNorm().array() + 1e-300);
  return slopes * (1 - bent / kBentShare).max(0.0).matrix().asDiagonal();
}

Archive TermOf(const Problem& problem, const curves::IndexMap& map, const Matrix& z,
               const Link& link) {
  Archive term;
  term.Set("intercepts", map.intercepts);
  term.Set("slopes", map.slopes.transpose());
  term.Set(kBends, map.bends);
  term.Sum("range", 2, z.cols()) << z.colwise().minCoeff(), z.colwise().maxCoeff();
  term.SetPart("basis.", link.basis.ToArchive());
  // The predictors are affine in the latents, and the first feature is the constant.
  const Matrix origin = link.Predictors(Matrix::Zero(1, link.coefficients.cols()));
  Matrix weights = link.Predictors(link.coefficients);
  weights.bottomRows(weights.rows() - 1).rowwise() -= origin.row(0);
  term.Sum("weights", weights.rows() + z.cols(), weights.cols()) << weights,
      Trend(problem, z, Multiply(link.basis.Features(z), weights));
  return term;
}

Family MeanFamilyOf(const Rows& rows) {
  return TargetTypeOf(rows.schema()).MeanFamily(curves::WithIndependentWeights(rows));
}

curves::Validation ValidationOf(const Problem& problem, double caution) {
  return {problem.observed(), problem.checked, problem.inputs, MeanFamilyOf(problem.observed()),
          problem.seed,       problem.context, caution};
}

CurvedTrial TrialOf(const Problem& problem, const curves::Validation& validation,
                    const curves::FoldFits& fits) {
  CurvedTrial trial;
  trial.held_out = validation.HeldOut([&](Index fold, const Rows& unseen) {
    const curves::IndexModel& model = fits.models[fold];
    const Matrix z = curves::Within(model.Map().At(unseen.x), model.z());
    return model.link().Predictors(
        Multiply(model.link().basis.Features(z), model.link().coefficients));
  });
  for (const curves::IndexModel& model : fits.models) {
    trial.terms.push_back(TermOf(problem, model.Map(), model.z(), model.link()));
    trial.freedom += model.freedom() / static_cast<double>(fits.models.size());
  }
  return trial;
}

// For the sample's x, standardised, and without the indices that are zero.
curves::IndexMap MapOf(const AdaptiveModel& reduction, const Sample& sample, Vector& variances) {
  const Frame& frame = sample.frame;
  const Index k = reduction.dimension();
  curves::IndexMap map{
      Vector::Zero(k),
      (TakeColumns(reduction.components(), frame.columns) * frame.scale.asDiagonal()).transpose(),
      reduction.bends().rows > 0 ? ToEigen(reduction.bends()) : Matrix(0, Bends::kFirstValue + k)};
  for (auto row : map.bends.rowwise()) {
    const auto column = static_cast<Index>(row(0));
    const Index j = std::lower_bound(frame.columns.begin(), frame.columns.end(), column) -
                    frame.columns.begin();
    row.head(2) << static_cast<double>(j), (row(1) - frame.mean(column)) / frame.scale(j);
  }
  const Archive& stored = reduction.archive();
  variances =
      stored.Has("index_variances")
          ? Vector(stored.Array("index_variances"))
          : (stored.Array("standard_errors") * stored.Array("deviations").col(0).asDiagonal())
                .rowwise()
                .squaredNorm();
  const Matrix z = map.At(sample.x);
  Indices varying;
  Indices kept{0, 1};
  for (Index a = 0; a < k; ++a) {
    const Moments moments = WeightedMoments(z.col(a), sample.weights / sample.weights.sum());
    if (moments.deviation < 1e-9) continue;
    map.intercepts(a) = -moments.mean / moments.deviation;
    map.slopes.col(a) /= moments.deviation;
    map.bends.col(Bends::kFirstValue + a) /= moments.deviation;
    variances(a) = std::min(variances(a) / std::pow(moments.deviation, 2), 1.0);
    varying.push_back(a);
    kept.push_back(Bends::kFirstValue + a);
  }
  variances = TakeRows(variances, varying);
  return {TakeRows(map.intercepts, varying), TakeColumns(map.slopes, varying),
          TakeColumns(map.bends, kept)};
}

}  // namespace

bool SuitsCurves(const Problem& problem) {
  return problem.sample.x.cols() <= kMostCurvedColumns &&
         problem.targets.cols() <= kMostCurvedOutputs &&
         problem.sample.effective_rows >= kLeastCurvedRows &&
         problem.sample.effective_rows >=
             kRowsPerCurve * static_cast<double>(problem.inputs.size()) &&
         problem.groups.size() != 1;
}

CurvedTrial TryCurves(const Problem& problem, Index dimension) {
  const curves::Validation validation = ValidationOf(problem, kAveragedCaution);
  if (!validation.CanFit()) return {};
  const std::vector<curves::FoldFits> path = validation.Path(dimension);
  const bool falls_back =
      dimension == kAuto && path.size() > 1 &&
      !validation.Compare(path.back().likelihoods, path[path.size() - 2].likelihoods).Exceeds(0);
  return TrialOf(problem, validation, path[path.size() - (falls_back ? 2 : 1)]);
}

CurvedTrial TryCurvedReduction(const Problem& problem, const AdaptiveModel& reduction) {
  Vector variances;
  const curves::IndexMap map = MapOf(reduction, problem.sample, variances);
  if (map.slopes.cols() == 0) return {};
  const curves::Validation validation = ValidationOf(problem, 1);
  if (!validation.CanFit()) return {};
  CurvedTrial trial = TrialOf(problem, validation,
                              map.bends.rows() > 0 ? validation.Path(map.slopes.cols()).back()
                                                   : validation.StartedFrom(map.slopes));
  const Rows rows = curves::WithIndependentWeights(problem.observed());
  const Matrix z = map.At(rows.x);
  trial.role = kReduced;
  trial.terms = {TermOf(problem, map, z,
                        curves::FitLink(rows, z, variances, MeanFamilyOf(rows), problem.seed))};
  return trial;
}

}  // namespace lsgdr::predictor
