#include "dense/shrinkage.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "statistics/groups.h"
#include "statistics/weighted.h"

namespace lsgdr::dense {
namespace {

// A rung of the ladder pays this share of its complexity, so that ties go to the simpler one.
constexpr double kRungCharge = 0.1;
constexpr int kMostRungFailures = 3;

// (I - a a')^-1 b, through the smaller side of a.
Vector SolveSpare(const Matrix& a, const Vector& b) {
  const auto solve = [](const Matrix& gram, const Vector& side) -> Vector {
    for (double slack = 1e-9;; slack *= 100) {
      const Cholesky spare(-gram, 1 + slack);
      if (spare.ok() || slack > 1) return spare.Solve(side);
    }
  };
  if (a.rows() <= a.cols()) return solve(Gram(a), b);
  return b + Multiply(a, solve(Gram(a.transpose()), InnerProducts(a, b)));
}

}  // namespace

// A response, and then the single inputs.
struct Shrinkage::Columns {
  Columns Take(const Indices& places) const {
    return {TakeColumns(values, places), TakeColumns(inside, places),
            TakeColumns(TakeRows(totals, places), places)};
  }
  auto singles() const { return values.rightCols(values.cols() - 1); }

  Matrix values;
  Matrix inside;  // Their products with the scores,
  Matrix totals;  // and with each other.
};

Shrinkage::Shrinkage(const Components& components)
    : components_(components),
      grid_(components.variances),
      leverages_(Matrix::Zero(rows(), grid_.bands())) {
  for (Index b = 0; b < grid_.bands(); ++b) {
    for (Index c = grid_.starts()[b]; c < grid_.starts()[b + 1]; ++c)
      leverages_.col(b) += components.scores.col(c).cwiseAbs2();
  }
  const Indices groups = GroupsOf(*components.sample);
  if (CountGroups(groups, rows()) == rows()) return;
  groups_.resize(CountGroups(groups, rows()));
  for (Index i = 0; i < rows(); ++i) groups_[groups[i]].push_back(i);
}

// The effects by generalised least squares. Their variances are for unit noise.
Regression Shrinkage::Solve(const Columns& columns, const Vector& lost) const {
  Regression out;
  out.lost = lost;
  out.kept = 1 - grid_.Spread(lost).array();
  const Index count = columns.singles().cols();
  if (count > 0) {
    const Matrix left = columns.totals - WeightedGram(columns.inside, out.kept);
    const Matrix inverse = Gram(Whitener(
        left.bottomRightCorner(count, count) + 1e-9 * Matrix::Identity(count, count), 1e-14));
    out.effects = Multiply(inverse, left.col(0).tail(count));
    out.effect_variances = inverse.diagonal();
  }
  out.coefficients = out.kept.cwiseProduct(columns.inside.col(0) -
                                           Multiply(columns.inside.rightCols(count), out.effects));
  return out;
}

// The effects and the shrinkage in turn.
Regression Shrinkage::ByEvidence(const Columns& columns) const {
  const auto freedom = static_cast<double>(rows() - 1);
  const Index count = columns.singles().cols();
  const double total = columns.totals(0, 0);
  Regression out = Solve(columns, Vector::Ones(grid_.bands()));
  for (int round = 0; round < (count > 0 ? 3 : 1); ++round) {
    Vector mix = Vector::Ones(1 + count);
    mix.tail(count) = -out.effects;
    const double left = std::max(mix.dot(Multiply(columns.totals, mix).col(0)), 1e-13 * total);
    const PriorGrid::Average average = grid_.Infer(Multiply(columns.inside, mix), left, freedom);
    out = Solve(columns, average.lost);
    out.noise = average.noise;
    out.cost = average.cost - freedom * std::log(total / freedom + 1e-200);
  }
  return out;
}

// The evidence would take what the rows of a group share for signal, so held-out groups choose.
Regression Shrinkage::ByHeldOutGroups(const Columns& columns) const {
  Regression best;
  double least = std::numeric_limits<double>::infinity();
  const double share = static_cast<double>(groups_.size()) / static_cast<double>(rows());
  for (const int power : {1, 2}) {
    int failures = 0;
    for (const Vector& lost : grid_.Ladder(power)) {
      Regression rung = Solve(columns, lost);
      Predict(columns, rung);
      const double score =
          std::sqrt(share) * (rung.cost - rung.complexity) + kRungCharge * rung.complexity;
      if (score < least || best.lost.size() == 0) {
        least = score;
        best = std::move(rung);
        failures = 0;
      } else if (rung.kept.sum() > best.kept.sum() && ++failures == kMostRungFailures) {
        break;
      }
    }
  }
  return best;
}

Vector Shrinkage::HeldOutErrors(const Columns& columns, const Regression& regression) const {
  const Matrix& scores = components_.scores;
  // Its outer product is what the single inputs add to the hat matrix.
  Matrix own = columns.singles();
  if (own.cols() > 0) {
    own -= Multiply(scores, regression.kept.asDiagonal() * columns.inside.rightCols(own.cols()));
    own = Multiply(own, Whitener(InnerProducts(own, columns.singles()), 1e-12));
  }
  const double share = 1 / static_cast<double>(rows());
  Vector errors = columns.values.col(0) - regression.fitted;
  if (groups_.empty()) {
    const Vector leverages =
        Multiply(leverages_, 1 - regression.lost.array()) + own.rowwise().squaredNorm();
    return errors.array() / (1 - share - leverages.array()).max(1e-9);
  }
  const Vector roots = regression.kept.cwiseSqrt();
  for (const Indices& group : groups_) {
    Matrix hat_root(static_cast<Index>(group.size()), 1 + roots.size() + own.cols());
    hat_root.col(0).setConstant(std::sqrt(share));
    hat_root.middleCols(1, roots.size()) = TakeRows(scores, group) * roots.asDiagonal();
    hat_root.rightCols(own.cols()) = TakeRows(own, group);
    const Vector solved = SolveSpare(hat_root, TakeRows(errors, group));
    for (Index i = 0; i < solved.size(); ++i) errors(group[i]) = solved(i);
  }
  return errors;
}

void Shrinkage::Predict(const Columns& columns, Regression& regression) const {
  regression.fitted = Multiply(components_.scores, regression.coefficients) +
                      Multiply(columns.singles(), regression.effects);
  const Vector errors = HeldOutErrors(columns, regression);
  // The other rows' mean falls as a row's own response rises, which would give that response away.
  const Vector response = columns.values.col(0);
  const auto count = static_cast<double>(rows());
  Vector plain_errors = response * (count / (count - 1));
  double group_squares = 0;
  for (const Indices& group : groups_) {
    const double others =
        -TakeRows(response, group).sum() / (count - static_cast<double>(group.size()));
    for (const Index row : group) plain_errors(row) = response(row) - others;
    group_squares += std::pow(TakeRows(errors, group).sum(), 2);
  }
  regression.held_out = plain_errors - errors;
  const double held_out_cost = (count - 1) * std::log((errors.squaredNorm() + 1e-200) /
                                                      (plain_errors.squaredNorm() + 1e-200));
  if (groups_.empty()) {
    regression.complexity = std::max(0.0, regression.cost - held_out_cost);
    return;
  }
  // What that difference comes to where rows are many, and the noise of a group's sum.
  const Eigen::ArrayXd kept = regression.kept;
  regression.complexity = -((1 - kept).max(1e-15).log() + kept).sum();
  regression.cost = held_out_cost + regression.complexity;
  regression.noise = std::max(group_squares, errors.squaredNorm()) / count + 1e-200;
}

double Shrinkage::SingleCost(Index responses) const {
  return 2 * std::log(static_cast<double>(components_.axes.rows())) +
         static_cast<double>(responses) * std::log(static_cast<double>(rows()));
}

std::vector<Regression> Shrinkage::Fit(const Matrix& responses, Indices& singles) const {
  const Index k = responses.cols();
  Columns all{Matrix(rows(), k + static_cast<Index>(singles.size())), {}, {}};
  all.values.leftCols(k) = responses;
  all.values.rightCols(all.values.cols() - k) =
      Demeaned(TakeColumns(components_.single_values(), singles));
  all.inside = InnerProducts(components_.scores, all.values);
  all.totals = Gram(all.values.transpose());

  // The response's place comes first.
  Indices places = Range(1 + static_cast<Index>(singles.size()), k - 1);
  const auto columns_for = [&](Index response) {
    places[0] = response;
    return all.Take(places);
  };
  std::vector<Regression> regressions(k);
  while (true) {
    Eigen::ArrayXd walds = Eigen::ArrayXd::Zero(static_cast<Index>(singles.size()));
    for (Index a = 0; a < k; ++a) {
      Regression& fit = regressions[a];
      fit = groups_.empty() ? ByEvidence(columns_for(a)) : ByHeldOutGroups(columns_for(a));
      fit.effect_variances *= fit.noise;
      walds += fit.effects.array().square() / (fit.effect_variances.array() + 1e-200);
    }
    Index weakest = 0;
    if (singles.empty() || walds.minCoeff(&weakest) > SingleCost(k)) break;
    places.erase(places.begin() + 1 + weakest);
    singles.erase(singles.begin() + weakest);
  }
  for (Index a = 0; a < k && groups_.empty(); ++a) Predict(columns_for(a), regressions[a]);
  return regressions;
}

Indices Shrinkage::Widths() const {
  Indices widths;
  for (const Index start : grid_.starts()) {
    if (start >= (widths.empty() ? 4 : 2 * widths.back()) || start == grid_.starts().back())
      widths.push_back(start);
  }
  return widths;
}

Matrix Shrinkage::HeldOutProjection(const Matrix& columns, Index width) const {
  const Index bands = std::lower_bound(grid_.starts().begin(), grid_.starts().end(), width) -
                      grid_.starts().begin();
  const auto scores = components_.scores.leftCols(width);
  // With nearly as many components as rows, a full projection would leave nothing to hold out.
  const Vector variances =
      components_.variances(Indices(grid_.starts().begin(), grid_.starts().begin() + bands));
  const Vector kept =
      variances.array() /
      (variances.array() + variances(bands - 1) * (3 * width > scores.rows() ? 30 : 1));
  Vector all = Vector::Zero(leverages_.cols());
  all.head(bands) = kept;
  const Vector own = Multiply(leverages_.leftCols(bands), kept);
  return Multiply(scores,
                  grid_.Spread(all).head(width).asDiagonal() * InnerProducts(scores, columns)) -
         own.asDiagonal() * columns;
}

}  // namespace lsgdr::dense
