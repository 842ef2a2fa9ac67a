#include "curves/validation.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "lsgdr/data.h"
#include "selection/folds.h"
#include "statistics/groups.h"
#include "statistics/weighted.h"

namespace lsgdr::curves {
namespace {

// A fold holds out at most one row in this many, so long data needs fewer folds.
constexpr Index kCurveFolds = 4;
// More rows than this change the curves too little to pay for their time.
constexpr Index kMostFittedRows = 10000;
// A row on the wrong side of a sharp step could otherwise outvote all the others.
constexpr double kMostRowGain = 6;
// A row of less weight still draws the fit part of the way, so the ratio of likelihoods is squared.
constexpr double kOptimismPower = 2;
constexpr double kLeastCredibility = 1e-3;

Vector LikelihoodsOf(const IndexModel& model, const Rows& rows) {
  return LogLikelihoods(model.link(), Within(model.Map().At(rows.x), model.z()), rows);
}

// For indices that are given, with errors of these variances, by a link of the rows that are seen.
Vector LikelihoodsAlong(const IndexMap& map, const Vector& variances, const Rows& seen,
                        const Rows& unseen, const Family& family) {
  const Matrix z = map.At(seen.x);
  return LogLikelihoods(FitLink(seen, z, variances, family, 0), Within(map.At(unseen.x), z),
                        unseen);
}

}  // namespace

Validation::Validation(const Rows& rows, const Indices& checked, const std::vector<Indices>& inputs,
                       Family family, std::uint64_t seed, Context& context, double caution)
    : rows_(rows), checked_(checked), family_(std::move(family)), context_(context) {
  const auto count = static_cast<Index>(checked.size());
  Random random(seed, 0xc0);
  folds_ = MakeFolds(count == rows.count() ? GroupsOf(rows) : Indices(), count,
                     1 + (kCurveFolds * count - 1) / rows.count(), random);
  settings_.resize(folds_.size());
  context.ParallelFor(static_cast<Index>(folds_.size()), [&](Index fold) {
    const Indices others = OtherRows(rows.count(), Among(checked, folds_[fold]));
    Random own(seed, 0xc1 + fold);
    const Indices fitted = own.Subset(static_cast<Index>(others.size()), kMostFittedRows);
    settings_[fold] =
        std::make_unique<Setting>(rows.Take(Among(others, fitted)), inputs, own.Next(), caution);
  });
}

bool Validation::CanFit() const {
  return std::all_of(settings_.begin(), settings_.end(), [](const auto& setting) {
    const Matrix& y = setting->rows.y;
    return (y.colwise().maxCoeff().array() > y.colwise().minCoeff().array()).all();
  });
}

Matrix Validation::HeldOut(const std::function<Matrix(Index, const Rows&)>& values) const {
  std::vector<Matrix> parts(folds_.size());
  context_.ParallelFor(static_cast<Index>(folds_.size()), [&](Index fold) {
    parts[fold] = values(fold, rows_.Take(Among(checked_, folds_[fold])));
  });
  Matrix all(checked_.size(), parts[0].cols());
  for (std::size_t fold = 0; fold < parts.size(); ++fold) {
    for (Index i = 0; i < parts[fold].rows(); ++i) all.row(folds_[fold][i]) = parts[fold].row(i);
  }
  return all;
}

FoldFits Validation::Unfitted() const {
  FoldFits fits;
  for (const auto& setting : settings_) fits.models.emplace_back(*setting, family_);
  return fits;
}

FoldFits Validation::Refitted(FoldFits fits, const std::function<void(IndexModel&)>& start) const {
  fits.likelihoods = HeldOut([&](Index fold, const Rows& unseen) {
    IndexModel& model = fits.models[fold];
    start(model);
    model.Fit();
    return LikelihoodsOf(model, unseen);
  });
  return fits;
}

std::vector<FoldFits> Validation::Path(Index dimension) const {
  const Index most = dimension == kAuto ? std::min(kMostIndices, rows_.x.cols()) : dimension;
  std::vector<FoldFits> path;
  for (Index k = 1; k <= most; ++k) {
    path.push_back(Refitted(k == 1 ? Unfitted() : path.back(), &IndexModel::AddIndex));
    if (dimension == kAuto && k > 1 &&
        !Compare(path[k - 1].likelihoods, path[k - 2].likelihoods).Exceeds(kIndexGain))
      break;
  }
  return path;
}

FoldFits Validation::StartedFrom(const Matrix& slopes) const {
  return Refitted(Unfitted(), [&](IndexModel& model) { model.StartFrom(slopes); });
}

Vector Validation::Straight(const Matrix& slopes) const {
  const Matrix all = Multiply(rows_.x, slopes);
  const Matrix white = Multiply(slopes, Whitener(MeanSquare(all, rows_.weights), 1e-8));
  return HeldOut([&](Index fold, const Rows& unseen) {
    const Vector zeros = Vector::Zero(white.cols());
    return LikelihoodsAlong({zeros, white, {}}, zeros, settings_[fold]->rows, unseen, family_);
  });
}

Vector Validation::Straightened(const FoldFits& fits) const {
  return HeldOut([&](Index fold, const Rows& unseen) {
    const IndexModel& model = fits.models[fold];
    const Matrix& lines = model.setting().design.lines;
    const Vector& weights = model.setting().rows.weights;
    const Matrix slopes = Cholesky(WeightedGram(lines, weights), 1e-6 * weights.sum())
                              .Solve(WeightedProduct(lines, weights, model.z()));
    return LikelihoodsAlong({slopes.row(0), slopes.bottomRows(unseen.x.cols()), {}},
                            model.index_variances(), model.setting().rows, unseen, family_);
  });
}

Vector Validation::Credibilities(const FoldFits& fits) const {
  Vector credibilities = Vector::Ones(rows_.count());
  if (folds_.size() < 2) return credibilities;
  const Rows checked = rows_.Take(checked_);
  Vector seen = -fits.likelihoods;
  for (const IndexModel& model : fits.models) seen += LikelihoodsOf(model, checked);
  seen /= static_cast<double>(folds_.size() - 1);
  for (Index i = 0; i < seen.size(); ++i)
    credibilities(checked_[i]) = std::clamp(
        std::exp(kOptimismPower * (fits.likelihoods(i) - seen(i))), kLeastCredibility, 1.0);
  return credibilities;
}

Difference Validation::Compare(const Vector& first, const Vector& second) const {
  Vector shares = TakeRows(rows_.weights, checked_);
  shares /= shares.sum();
  const Vector gains = (first - second).cwiseMax(-kMostRowGain).cwiseMin(kMostRowGain);
  const double mean = shares.dot(gains);
  Matrix parts = shares.array() * (gains.array() - mean);
  if (const Indices groups = GroupsOf(rows_); !groups.empty() && parts.rows() == rows_.count())
    parts = GroupSums(parts, groups);
  return {rows_.effective() * mean, rows_.effective() * parts.norm()};
}

}  // namespace lsgdr::curves
