// The latents are the location of h(time) and the log of its scale. It holds proportional odds and,
// nearly, the accelerated failure times. Where the scale varies, survival curves cross.
//
// For logistic noise, the chance of the interval from a to b is
// sigmoid(-a) sigmoid(b) (1 - exp(a - b)), which loses no digits however narrow the interval is.
#include <algorithm>
#include <cmath>

#include "linalg/symmetric.h"
#include "runtime/require.h"
#include "statistics/weighted.h"
#include "target/censored_law.h"

namespace lsgdr {
namespace {

// h is piecewise linear in the log odds of the Kaplan-Meier estimate.
constexpr Index kMostPieces = 8;
constexpr double kLeastPieceEvents = 20;
// Of a piece's slope, in one of Newton's steps.
constexpr double kMostSlopeChange = 0.4;

// One term of a row's loss, with its derivatives in the standardised value `at`.
struct Term {
  double at = 0;
  double loss = 0;
  double slope = 0;
  double curvature = 0;
};

double Softplus(double value) {
  return std::max(value, 0.0) + std::log(1 + std::exp(-std::abs(value)));
}

// -log sigmoid(-sign at).
Term End(double at, double sign) {
  const double odds = std::exp(-std::abs(at));
  const double larger = 1 / (1 + odds);
  return {at, std::max(sign * at, 0.0) - std::log(larger),
          sign * (sign * at > 0 ? larger : odds * larger), odds * larger * larger};
}

// -log(1 - exp(-at)).
Term Width(double at) {
  const double inside = -std::expm1(-std::max(at, 1e-100));
  const double ratio = (1 - inside) / inside;
  return {at, -std::log(inside), -ratio, ratio / inside};
}

class Transformation : public CensoredLaw {
 public:
  explicit Transformation(const EventTimes& times) : CensoredLaw(times), cuts_(times.size()) {
    const Vector cumulative = times.Cumulative();
    for (Index j = 0; j < cuts_.size(); ++j)
      cuts_(j) = cumulative(j + 1) + std::log(-std::expm1(-cumulative(j + 1)));
    knots_ = times.Runs(kMostPieces, kLeastPieceEvents);
    knots_.back() = cuts_.size() - 1;
    knots_.erase(std::unique(knots_.begin(), knots_.end()), knots_.end());
  }

  explicit Transformation(const Archive& archive)
      : CensoredLaw(EventTimes(archive)), cuts_(archive.Array("cuts", times().size(), 1)) {
    Require<FormatError>(std::is_sorted(cuts_.begin(), cuts_.end()),
                         "The model's transformation of time must increase.");
  }

  Archive ToArchive() const override {
    Archive archive = times().ToArchive();
    archive.Set("cuts", cuts_);
    return archive;
  }

  std::string name() const override { return kTransformationLaw; }
  Index latents() const override { return 2; }
  bool AveragesOver(Index latent) const override { return latent == 0; }
  double ScoreOffset() const override { return -times().baseline(); }

  // The average over the location is to second order.
  double Loss(const Observed& rows, Output scores) const override {
    const Matrix conditions = Conditions(rows);
    const Array inverses = InverseScales(rows.latents.col(1));
    double total = 0;
    for (Index i = 0; i < conditions.rows(); ++i) {
      const auto [lower, upper, width] = TermsOf(conditions, i, inverses(i));
      const double variance = rows.latent_variances(i, 0) * inverses(i) * inverses(i);
      const double blur = variance * (lower.curvature + upper.curvature) / 2;
      const double below = lower.slope + variance * lower.curvature * (0.5 - lower.slope);
      const double above = upper.slope - variance * upper.curvature * (0.5 + upper.slope);
      total += rows.weights(i) * (lower.loss + upper.loss + width.loss + blur);
      scores(i, 0) = (below + above) * inverses(i);
      scores(i, 1) = std::abs(rows.latents(i, 1)) < kMostLogScale
                         ? below * lower.at + above * upper.at + width.slope * width.at + 2 * blur
                         : 0;
    }
    return total;
  }

  Matrix Curvatures(const Input& conditions) const override {
    return Information(conditions).leftCols(2);
  }

  Matrix FisherProduct(const Input& conditions, const Matrix& changes) const override {
    const Matrix information = Information(conditions);
    Matrix products(changes.rows(), changes.cols());
    for (Index c = 0; c < changes.cols(); ++c) {
      products.col(c) = changes.col(c).cwiseProduct(information.col(c % 2)) +
                        changes.col(c ^ 1).cwiseProduct(information.col(2));
    }
    return products;
  }

  // One of Newton's steps in the values of h at its knots, in which the loss is convex.
  Pointer Refitted(const Observed& rows, bool /*settled*/) const override {
    auto next = std::make_shared<Transformation>(*this);
    if (knots_.size() < 3) return next;
    const Index count = cuts_.size();
    const Matrix conditions = Conditions(rows);
    const Array inverses = InverseScales(rows.latents.col(1));
    // A row for each cut, and then one for each gap between two.
    Vector slopes = Vector::Zero(2 * count - 1);
    Vector curvatures = slopes;
    for (Index i = 0; i < conditions.rows(); ++i) {
      const auto add = [&](Index place, const Term& term) {
        slopes(place) += rows.weights(i) * inverses(i) * term.slope;
        curvatures(place) += rows.weights(i) * inverses(i) * inverses(i) * term.curvature;
      };
      const auto [outlived, failed] = FateOf(conditions, i);
      const auto [lower, upper, width] = TermsOf(conditions, i, inverses(i));
      if (outlived > 0) add(outlived - 1, lower);
      if (failed) add(outlived, upper);
      if (outlived > 0 && failed) add(count + outlived - 1, width);
    }
    const Matrix hats = Hats();
    Matrix design(slopes.size(), hats.cols());
    design << hats, hats.bottomRows(count - 1) - hats.topRows(count - 1);
    const Matrix hessian = WeightedGram(design, curvatures);
    const Vector step = -Cholesky(hessian, 1e-9 * hessian.trace() + 1e-100)
                             .Solve(Multiply(design.transpose(), slopes));
    double change = kMostSlopeChange;
    for (Index k = 1; k < step.size(); ++k) {
      change = std::max(
          change, std::abs(step(k) - step(k - 1)) / (cuts_(knots_[k]) - cuts_(knots_[k - 1])));
    }
    AddProduct(next->cuts_, hats, step, kMostSlopeChange / change);
    // Rounding must not reorder cuts that all but tie.
    for (Index j = 1; j < count; ++j) next->cuts_(j) = std::max(next->cuts_(j), next->cuts_(j - 1));
    return next;
  }

 private:
  struct Terms {
    Term lower, upper, width;
  };

  Terms TermsOf(const Input& conditions, Index row, double inverse_scale) const {
    const auto [outlived, failed] = FateOf(conditions, row);
    const double location = conditions(row, 0);
    Terms terms;
    if (outlived > 0) terms.lower = End((cuts_(outlived - 1) - location) * inverse_scale, 1);
    if (failed) terms.upper = End((cuts_(outlived) - location) * inverse_scale, -1);
    if (outlived > 0 && failed)
      terms.width = Width((cuts_(outlived) - cuts_(outlived - 1)) * inverse_scale);
    return terms;
  }

  // About the location, the log scale, and both.
  Matrix Information(const Input& conditions) const {
    const Array inverses = InverseScales(conditions.col(1));
    Matrix information(conditions.rows(), 3);
    for (Index i = 0; i < conditions.rows(); ++i) {
      const auto [lower, upper, width] = TermsOf(conditions, i, inverses(i));
      information.row(i) << (lower.curvature + upper.curvature + 1e-9) * inverses(i) * inverses(i),
          lower.curvature * lower.at * lower.at + upper.curvature * upper.at * upper.at +
              width.curvature * width.at * width.at + 1e-9,
          (lower.curvature * lower.at + upper.curvature * upper.at) * inverses(i);
    }
    return information;
  }

  // How each cut moves with each knot.
  Matrix Hats() const {
    Matrix hats = Matrix::Zero(cuts_.size(), static_cast<Index>(knots_.size()));
    for (Index k = 1; k < hats.cols(); ++k) {
      const double first = cuts_(knots_[k - 1]);
      for (Index j = knots_[k - 1]; j <= knots_[k]; ++j) {
        hats(j, k) = (cuts_(j) - first) / (cuts_(knots_[k]) - first);
        hats(j, k - 1) = 1 - hats(j, k);
      }
    }
    return hats;
  }

  Matrix LogSurvival(const Input& latents, const Indices& outlived) const override {
    const Array inverses = InverseScales(latents.col(1));
    return Matrix::NullaryExpr(
        latents.rows(), static_cast<Index>(outlived.size()), [&](Index i, Index t) {
          if (outlived[t] == 0) return 0.0;
          return -Softplus((cuts_(outlived[t] - 1) - latents(i, 0)) * inverses(i));
        });
  }

  Vector cuts_;  // h at each event time.
  Indices knots_;
};

}  // namespace

Law::Pointer MakeTransformation(const EventTimes& times) {
  return std::make_shared<Transformation>(times);
}

Law::Pointer ReadTransformation(const Archive& archive) {
  return std::make_shared<Transformation>(archive);
}

}  // namespace lsgdr
