#include "predictor/shape.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include "learning/lbfgs.h"
#include "runtime/require.h"
#include "statistics/weighted.h"

namespace lsgdr::predictor {
namespace {

// The errors that a model keeps, and those whose held-out likelihood tunes it.
constexpr Index kMostErrors = 2048;
constexpr Index kMostQueries = 768;
constexpr Index kLeastQueries = 128;
constexpr double kLeastWidth = 0.7 * kGridStep;
constexpr double kMostWidth = 0.8;
// Student's law counts for at least this many rows beside the kernel density.
constexpr double kStudentRows = 10;
// The common law counts for at least this many rows beside the neighbours.
constexpr double kLeastCommonWeight = 3;
// In log-likelihood: what a changing shape must gain, and about what each covariate in it pays.
constexpr double kChangeCharge = 10;
constexpr double kCovariateCharge = 0.7;
constexpr double kSmallRate = 0.3;
constexpr double kIdleRate = 0.08;

// The share of a smoothed error that lands 0, 1, ... knots away.
Grid Taps(double width) {
  Grid taps = Grid::LinSpaced(0, 2 * kGridEdge / width).cwiseAbs2();
  ExpInPlace(taps, -0.5);
  return taps / (2 * taps.sum() - 1);
}

// The errors are first drawn together, so that smoothing leaves their variance as it was.
Grid Smooth(const Grid& masses, double width) {
  const double total = masses.sum();
  Grid smooth = Grid::Zero();
  if (!(total > 1e-100 && total < 1e100)) return smooth;
  const Grid places = Grid::LinSpaced(0, kGridKnots - 1);
  const double mean = masses.dot(places) / total;
  const double variance = masses.dot((places.array() - mean).square().matrix()) / total;
  const double knots = width / kGridStep;
  const double pull = std::sqrt(std::max(1 - knots * knots / (variance + 1e-9), 0.5));
  Grid drawn = Grid::Zero();
  for (Index k = 0; k < kGridKnots; ++k) {
    const double place = std::clamp(mean + pull * (places(k) - mean), 0.0, kGridKnots - 1.000001);
    const auto knot = static_cast<Index>(place);
    drawn(knot) += masses(k) * (places(knot + 1) - place);
    drawn(knot + 1) += masses(k) * (place - places(knot));
  }
  const Grid taps = Taps(width);
  smooth = taps(0) * drawn;
  for (Index gap = 1; gap < kGridKnots && taps(gap) > 1e-9; ++gap) {
    smooth.tail(kGridKnots - gap) += taps(gap) * drawn.head(kGridKnots - gap);
    smooth.head(kGridKnots - gap) += taps(gap) * drawn.tail(kGridKnots - gap);
  }
  return smooth;
}

Indices Knots(const Vector& errors) {
  Indices knots;
  for (const double error : errors) knots.push_back(NearestKnot(error));
  return knots;
}

Grid Masses(const Indices& knots, const Vector& weights) {
  Grid masses = Grid::Zero();
  for (Index i = 0; i < weights.size(); ++i) masses(knots[i]) += weights(i);
  return masses;
}

// Smoothing widens each mode, and Smooth makes up for that only as a whole. So errors go half way
// to the mean of their neighbours (Choi and Hall, 1999), less the way that Smooth will draw them.
Indices SharpenedKnots(const Vector& errors, const Vector& weights, double width) {
  const Grid masses = Masses(Knots(errors), weights / weights.sum());
  const Grid taps = Taps(width);
  Grid places = Grid::LinSpaced(-kGridEdge, kGridEdge);
  places.array() -= masses.dot(places);
  const double pull = width * width / (masses.dot(places.cwiseAbs2()) + width * width);
  const Grid shifts = Grid::NullaryExpr([&](Index k) {
    if (masses(k) == 0) return 0.0;
    const Grid near = Grid::NullaryExpr([&](Index j) { return masses(j) * taps(std::abs(j - k)); });
    return (near.dot(places) / near.sum() - (1 - pull) * places(k)) / 2;
  });
  return Knots(errors.unaryExpr(
      [&](double error) { return std::sinh(std::asinh(error) + shifts(NearestKnot(error))); }));
}

Grid Student(double freedom, double scale) {
  const auto errors = GridErrors().array();
  const Grid masses = (-(freedom + 1) / 2 * ((errors / scale).square() / freedom).log1p()).exp() *
                      (1 + errors.square()).sqrt();
  return masses / masses.sum();
}

// With a share of one row's worth for very heavy tails, so that no error is out of the question.
Grid BestStudent(const Grid& masses, double rows) {
  const double rare = 0.5 / (rows + 2);
  const Grid heavy = rare * Student(3, 1.5);
  Grid best = Student(3, 1);
  double most = -std::numeric_limits<double>::infinity();
  for (const double freedom : {3.0, 5.0, 9.0, 18.0, 60.0}) {
    if (freedom > std::max(rows / 2, 3.0)) break;
    for (const double scale : LogGrid(0.6, 1.8, 24)) {
      const Grid law = (1 - rare) * Student(freedom, scale) + heavy;
      const double likelihood = masses.dot(law.array().log().matrix());
      if (likelihood > most) {
        most = likelihood;
        best = law;
      }
    }
  }
  return best;
}

// Some of the checked rows.
struct Errors {
  Errors(const Problem& problem, const Vector& errors) {
    Random random(problem.seed, 0x5a9e);
    rows = random.Subset(errors.size(), kMostErrors);
    weights = TakeRows(problem.checked_shares, rows);
    weights /= weights.mean();
    for (const Index row : rows) {
      unit.push_back(problem.unit[problem.checked[row]]);
      members[unit.back()].push_back(static_cast<Index>(knots.size()));
      knots.push_back(NearestKnot(errors(row)));
    }
  }

  Indices rows;
  Vector weights;
  Indices knots;
  Indices unit;
  std::map<Index, Indices> members;  // Of each unit.
};

struct CommonLaw {
  Grid student;
  double student_share;
  double width;
  Vector held_out;  // The mass at each of the errors, without its unit.
};

// A mixture of Student's law and a kernel density, by held-out likelihood.
CommonLaw FitCommonLaw(const Errors& errors, const Grid& all, double rows) {
  const Grid student = BestStudent(all, rows);
  const Index count = errors.weights.size();
  const Grid masses = Masses(errors.knots, errors.weights);
  const Vector smooth = TakeRows(student, errors.knots);
  CommonLaw best{student, 1, kMostWidth / 2, smooth};
  // The kernel density must earn its two parameters.
  double most = errors.weights.dot(smooth.array().log().matrix()) + 1;
  for (const double width : LogGrid(kLeastWidth, kMostWidth / 2, 9)) {
    const Grid taps = Taps(width);
    const Grid total = Grid::NullaryExpr([&](Index k) {
      return masses.tail(kGridKnots - k).dot(taps.head(kGridKnots - k)) +
             masses.head(k).reverse().dot(taps.segment(1, k));
    });
    const Vector rough = Vector::NullaryExpr(count, [&](Index i) {
      double mass = total(errors.knots[i]);
      auto weight = static_cast<double>(count);
      for (const Index j : errors.members.at(errors.unit[i])) {
        mass -= errors.weights(j) * taps(std::abs(errors.knots[i] - errors.knots[j]));
        weight -= errors.weights(j);
      }
      return std::max(mass, 0.0) / std::max(weight, 1e-3);
    });
    for (const double wanted : {0.0, 0.1, 0.3, 0.6}) {
      const double share = std::max(wanted, kStudentRows / (rows + kStudentRows));
      const Vector mixed = share * smooth + (1 - share) * rough;
      const double likelihood = errors.weights.dot(mixed.array().log().matrix());
      if (likelihood > most) {
        most = likelihood;
        best = {student, share, width, mixed};
      }
    }
  }
  return best;
}

// Minus the held-out log-likelihood of a changing shape, less that of the common law. A point holds
// a rate for each standardised rank, and then gives the width and the common law's weight.
class Neighbourhoods {
 public:
  Neighbourhoods(const Errors& errors, const CommonLaw& common, Matrix ranks, Index queries,
                 double worth, Context& context)
      : errors_(errors), common_(common), context_(context), ranks_(std::move(ranks)) {
    const Index count = ranks_.rows();
    queries = std::min(queries, count);
    // The rows are ordered by y, so even steps are a stratified sample.
    for (Index q = 0; q < queries; ++q) queries_.push_back((2 * q + 1) * count / (2 * queries));
    query_weights_ = TakeRows(errors.weights, queries_);
    query_weights_ *= worth * query_weights_.sum() / query_weights_.squaredNorm();
  }

  static double Width(const Vector& point) {
    return kLeastWidth + (kMostWidth - kLeastWidth) / (1 + std::exp(-point(point.size() - 2)));
  }
  static double CommonWeight(const Vector& point) {
    return kLeastCommonWeight + std::exp(std::min(2 * point(point.size() - 1), 20.0));
  }

  ValueAndGradient At(const Vector& point) const {
    constexpr Index kQueriesAtOnce = 32;
    const Index covariates = ranks_.cols();
    const auto rates = point.head(covariates).array();
    ValueAndGradient at{kCovariateCharge * (rates / kSmallRate).square().log1p().sum(),
                        Vector::Zero(point.size())};
    const Matrix points = ranks_ * rates.matrix().asDiagonal();
    const Matrix squares = ranks_.cwiseAbs2();
    const Index queries = query_weights_.size();
    std::vector<ValueAndGradient> parts((queries + kQueriesAtOnce - 1) / kQueriesAtOnce,
                                        {0, 0 * point});
    context_.ParallelFor(static_cast<Index>(parts.size()), [&](Index part) {
      const Index first = part * kQueriesAtOnce;
      const Indices own(queries_.begin() + first,
                        queries_.begin() + std::min(first + kQueriesAtOnce, queries));
      Matrix pulls = GaussianKernel(points, TakeRows(points, own), std::sqrt(0.5));
      AddQueries(point, first, pulls, parts[part]);
      const Matrix here = TakeRows(ranks_, own);
      // By the squares of the rates.
      parts[part].gradient.head(covariates) =
          Multiply(here.cwiseAbs2().transpose(), pulls.colwise().sum().transpose()) +
          (Multiply(pulls.transpose(), squares) -
           2 * Multiply(pulls.transpose(), ranks_).cwiseProduct(here))
              .colwise()
              .sum()
              .transpose();
    });
    for (const ValueAndGradient& part : parts) {
      at.value += part.value;
      at.gradient += part.gradient;
    }
    auto by_rates = at.gradient.head(covariates).array();
    by_rates =
        2 * rates * (by_rates + kCovariateCharge / (kSmallRate * kSmallRate + rates.square()));
    return at;
  }

 private:
  // Each column of kernel values becomes the gain in log-likelihood from a rise in their
  // logarithms.
  void AddQueries(const Vector& point, Index first, Matrix& pulls, ValueAndGradient& at) const {
    const double width = Width(point);
    const double prior = CommonWeight(point);
    const Grid taps = Taps(width);
    const Grid by_width = (Taps(1.001 * width) - taps) / (0.001 * width) * (width - kLeastWidth) *
                          (kMostWidth - width) / (kMostWidth - kLeastWidth);
    for (Index c = 0; c < pulls.cols(); ++c) {
      const Index query = queries_[first + c];
      auto near = pulls.col(c);
      near.array() *= errors_.weights.array();
      for (const Index j : errors_.members.at(errors_.unit[query])) near(j) = 0;
      Grid masses = Grid::Zero();
      for (Index j = 0; j < near.size(); ++j) masses(errors_.knots[j]) += near(j);
      const auto around = [&](const Grid& values) -> Grid {
        return Grid::NullaryExpr(
            [&](Index k) { return values(std::abs(k - errors_.knots[query])); });
      };
      const Grid reaching = around(taps);
      const double common = common_.held_out(query);
      const double total = masses.sum() + prior;
      const double mass = masses.dot(reaching) + prior * common;
      const double weight = query_weights_(first + c);
      at.value -= weight * std::log(mass / total / common);
      at.gradient(point.size() - 2) -= weight * masses.dot(around(by_width)) / mass;
      at.gradient(point.size() - 1) -=
          weight * (common / mass - 1 / total) * 2 * (prior - kLeastCommonWeight);
      const Grid gains = weight * (reaching.array() / mass - 1 / total);
      for (Index j = 0; j < near.size(); ++j) near(j) *= gains(errors_.knots[j]);
    }
  }

  const Errors& errors_;
  const CommonLaw& common_;
  Context& context_;
  Matrix ranks_;
  Indices queries_;
  Vector query_weights_;
};

// Empty unless a changing shape is clearly better.
Vector ChooseNeighbourhoods(const Neighbourhoods& objective, Index covariates) {
  Vector point = Vector::Constant(covariates + 2, std::min(1.2 / std::sqrt(covariates), 0.7));
  point(kMeanCovariate) = 0.8;
  point.tail(2) << -1.3, 1;
  ValueAndGradient best = objective.At(point);
  ValueAndGradient last;
  Lbfgs lbfgs;
  lbfgs.evaluate = [&](const Vector& at) { return last = objective.At(at); };
  lbfgs.accept = [&] { best = last; };
  lbfgs.tolerance = 0.1;
  // Most shapes do not change, which a short search shows.
  for (const int evaluations : {7, 16}) {
    const double step = 0.4 / std::max(best.gradient.cwiseAbs().maxCoeff(), 4.0);
    lbfgs.precondition = [&](const Vector& gradient) -> Vector { return step * gradient; };
    lbfgs.most_evaluations = evaluations;
    point = Minimise(lbfgs, point, best).point;
    if (best.value > 0) break;
  }
  return best.value < -kChangeCharge ? point : Vector();
}

}  // namespace

Shape::Shape(const Archive& archive, Index covariates)
    : common_(archive.Array("common", kGridKnots, 1)) {
  Require<FormatError>(common_.minCoeff() > 0, "The model's law of errors must be positive.");
  if (!archive.Has("points")) return;
  covariates_ = archive.IndicesBelow("covariates", covariates);
  knots_ = archive.IndicesBelow("places", kGridKnots);
  rates_ = archive.Array("rates", static_cast<Index>(covariates_.size()), 1);
  points_ = archive.Array("points", static_cast<Index>(knots_.size()), rates_.size());
  weights_ = archive.Array("weights", points_.rows(), 1);
  width_ = archive.Number("width");
  common_weight_ = archive.Number("common_weight");
  Require<FormatError>(width_ > 0 && common_weight_ > 0 && (weights_.array() >= 0).all(),
                       "The model's errors must have a positive width and weights.");
}

ErrorLaw Shape::At(const Covariates& ranks) const {
  constexpr Index kPointsAtOnce = 256;
  if (knots_.empty()) return ErrorLaw(common_);
  Grid masses = Grid::Zero();
  alignas(64) std::array<double, kPointsAtOnce> values;
  for (Index first = 0; first < points_.rows(); first += kPointsAtOnce) {
    Eigen::Map<Vector> near(values.data(), std::min(kPointsAtOnce, points_.rows() - first));
    near.setZero();
    for (Index j = 0; j < rates_.size(); ++j) {
      near.array() +=
          (points_.col(j).segment(first, near.size()).array() - rates_(j) * ranks(covariates_[j]))
              .square();
    }
    ExpInPlace(near, -1);
    for (Index i = 0; i < near.size(); ++i)
      masses(knots_[first + i]) += weights_(first + i) * near(i);
  }
  return ErrorLaw(Smooth(masses, width_) + common_weight_ * common_);
}

Archive FitShape(const Problem& problem, const Vector& errors, const Matrix& ranks) {
  const Vector bent = errors.unaryExpr([](double error) { return std::asinh(error); });
  const double worth =
      1 / std::max(problem.DesignEffect(bent), problem.DesignEffect(bent.cwiseAbs()));
  const Vector& shares = problem.checked_shares;
  const Errors kept(problem, errors);
  const CommonLaw common =
      FitCommonLaw(kept, Masses(Knots(errors), shares), worth / shares.squaredNorm());
  const Grid rough =
      Smooth(Masses(SharpenedKnots(errors, shares, common.width), shares), common.width);
  Archive archive;
  archive.Set("common", common.student_share * common.student + (1 - common.student_share) * rough);

  const Matrix centred = Centred(TakeRows(ranks, kept.rows), kept.weights);
  const Vector units = (centred.cwiseAbs2().colwise().mean().array() + 0.1).rsqrt();
  const Neighbourhoods objective(kept, common, centred * units.asDiagonal(),
                                 std::max(kMostQueries / problem.targets.cols(), kLeastQueries),
                                 worth, problem.context);
  const Vector point = ChooseNeighbourhoods(objective, ranks.cols());
  Indices covariates;
  for (Index j = 0; j + 2 < point.size(); ++j) {
    if (std::abs(point(j)) > kIdleRate) covariates.push_back(j);
  }
  if (covariates.empty()) return archive;
  const Vector rates = TakeRows(point.head(units.size()).cwiseProduct(units), covariates);
  archive.SetIndices("covariates", covariates);
  archive.Set("rates", rates);
  archive.Set("points", TakeColumns(TakeRows(ranks, kept.rows), covariates) * rates.asDiagonal());
  archive.Set("weights", kept.weights);
  const double width = Neighbourhoods::Width(point);
  archive.SetIndices("places", SharpenedKnots(TakeRows(errors, kept.rows), kept.weights, width));
  archive.SetNumber("width", width);
  archive.SetNumber("common_weight", Neighbourhoods::CommonWeight(point));
  return archive;
}

}  // namespace lsgdr::predictor
