// Time is cut into periods. In each, a row's hazard is the baseline's
// times exp(latents . contrasts). The first contrast is constant, which alone would be Cox's model.
// The others let an effect fade, grow or turn.
#include <algorithm>
#include <cmath>

#include "learning/prior.h"
#include "linalg/symmetric.h"
#include "runtime/require.h"
#include "target/censored_law.h"

namespace lsgdr {
namespace {

constexpr Index kMostPeriods = 20;
constexpr double kLeastPeriodEvents = 8;
constexpr Index kContrasts = 4;
constexpr double kMostLogRatio = 40;

// Orthonormal over the events: a constant, and functions of the share u of the events' chance that
// has passed. The effect on a Weibull shape is linear in log u, and on a cured share in log(1 - u).
Matrix Contrasts(const EventTimes& times, const Indices& starts) {
  const Vector passed = EventTimes::RunningTotals(times.Chances().head(times.size()));
  const Vector events = EventTimes::RunningTotals(times.events());
  const auto periods = static_cast<Index>(starts.size()) - 1;
  Matrix columns(periods, kContrasts);
  Vector roots(periods);
  for (Index p = 0; p < periods; ++p) {
    const double middle = (passed(starts[p]) + passed(starts[p + 1])) / 2;
    const double u = std::clamp(middle / passed(times.size()), 1e-3, 1 - 1e-3);
    roots(p) = std::sqrt((events(starts[p + 1]) - events(starts[p])) / events(times.size()) + 1e-6);
    columns.row(p) << 1, std::log(u / (1 - u)), std::log(u * (1 - u)), u;
  }
  return roots.cwiseInverse().asDiagonal() *
         Orthonormalise(roots.asDiagonal() * columns.leftCols(std::min(periods, kContrasts)));
}

class Hazard : public CensoredLaw {
 public:
  Hazard(const EventTimes& times, Index dimension)
      : CensoredLaw(times),
        starts_(times.Runs(kMostPeriods, kLeastPeriodEvents)),
        offsets_(Vector::Zero(static_cast<Index>(starts_.size()) - 1)),
        contrasts_(Contrasts(times, starts_)),
        cumulative_(times.Cumulative()) {
    // Against a location and a scale. Any direction finds a third latent that it seems to move.
    charge_ = (kPrior.logit_latent + kPrior.surplus_contrast * static_cast<double>(dimension)) *
              static_cast<double>(std::max<Index>(contrasts_.cols() - 2, 0));
  }

  explicit Hazard(const Archive& archive)
      : CensoredLaw(EventTimes(archive)),
        starts_(archive.IndicesBelow("starts", times().size() + 1)),
        offsets_(archive.Array("offsets", Archive::kAny, 1)),
        contrasts_(archive.Array("contrasts", offsets_.size())),
        cumulative_(times().Cumulative()) {
    Require<FormatError>(static_cast<Index>(starts_.size()) == offsets_.size() + 1 &&
                             contrasts_.size() > 0 && starts_.front() == 0 &&
                             starts_.back() == times().size() &&
                             std::is_sorted(starts_.begin(), starts_.end()),
                         "The model's periods must cover its event times in order.");
  }

  Archive ToArchive() const override {
    Archive archive = times().ToArchive();
    archive.SetIndices("starts", starts_);
    archive.Set("offsets", offsets_);
    archive.Set("contrasts", contrasts_);
    return archive;
  }

  std::string name() const override { return kHazardLaw; }
  Index latents() const override { return contrasts_.cols(); }
  double ScoreOffset() const override { return charge_ - times().baseline(); }

  double Loss(const Observed& rows, Output scores) const override {
    Vector losses = Vector::Zero(rows.y.size());
    const Matrix pulls = Exposures(Conditions(rows), [&](Index row, Index /*period*/, double last) {
      losses(row) = Rate(last) - std::log(-std::expm1(-last));
      return -Rate(last);
    });
    MultiplyInto(scores, pulls, contrasts_, -1);
    return rows.weights.dot(losses + pulls.rowwise().sum());
  }

  Matrix Curvatures(const Input& conditions) const override {
    return Multiply(PeriodCurvatures(conditions), contrasts_.cwiseAbs2()).cwiseMax(1e-9);
  }

  Matrix FisherProduct(const Input& conditions, const Matrix& changes) const override {
    const Matrix curvatures = PeriodCurvatures(conditions);
    Matrix products(changes.rows(), changes.cols());
    for (Index first = 0; first < changes.cols(); first += latents()) {
      const Matrix ratios = Multiply(changes.middleCols(first, latents()), contrasts_.transpose());
      MultiplyInto(products.middleCols(first, latents()), ratios.cwiseProduct(curvatures),
                   contrasts_);
    }
    return products;
  }

  // Scales each period's baseline by its observed events over its expected ones.
  Pointer Refitted(const Observed& rows, bool /*settled*/) const override {
    Vector observed = Vector::Zero(offsets_.size());
    const Matrix exposures = Exposures(Conditions(rows), [&](Index row, Index period, double last) {
      observed(period) += rows.weights(row) * (last + Rate(last));
      return last;
    });
    const Vector expected = Multiply(exposures.transpose(), rows.weights);
    auto next = std::make_shared<Hazard>(*this);
    next->offsets_.array() += ((observed.array() + 1e-9) / (expected.array() + 1e-9)).log();
    return next;
  }

 private:
  // The derivative of log(1 - exp(-hazard)) with respect to log hazard.
  static double Rate(double hazard) { return hazard / std::expm1(std::min(hazard, 700.0)); }

  // Of each row's hazard to the Kaplan-Meier estimate's, in each period.
  Matrix Ratios(const Input& latents) const {
    Matrix ratios = Multiply(latents, contrasts_.transpose()).rowwise() + offsets_.transpose();
    ratios = ratios.cwiseMax(-kMostLogRatio).cwiseMin(kMostLogRatio);
    ExpInPlace(ratios);
    return ratios;
  }

  // The part of the Kaplan-Meier estimate's cumulative hazard that falls in a period.
  double Within(Index period, Index outlived) const {
    return cumulative_(std::clamp(outlived, starts_[period], starts_[period + 1])) -
           cumulative_(starts_[period]);
  }

  // The hazard that each row outlived in each period. Where it failed, there is added
  // failure(row, period, the hazard of its last interval).
  template <typename Failure>
  Matrix Exposures(const Input& conditions, const Failure& failure) const {
    Matrix exposures = Ratios(conditions.leftCols(latents()));
    for (Index i = 0; i < exposures.rows(); ++i) {
      const auto [outlived, failed] = FateOf(conditions, i);
      for (Index p = 0; p < exposures.cols(); ++p) {
        const double ratio = exposures(i, p);
        exposures(i, p) = ratio * Within(p, outlived);
        if (failed && starts_[p] <= outlived && outlived < starts_[p + 1])
          exposures(i, p) += failure(i, p, ratio * times().jumps()(outlived));
      }
    }
    return exposures;
  }

  Matrix PeriodCurvatures(const Input& conditions) const {
    return Exposures(conditions, [](Index /*row*/, Index /*period*/, double last) {
      return std::max(Rate(last) * (Rate(last) + last - 1), 0.0);
    });
  }

  Matrix LogSurvival(const Input& latents, const Indices& outlived) const override {
    return -Multiply(Ratios(latents),
                     Matrix::NullaryExpr(offsets_.size(), static_cast<Index>(outlived.size()),
                                         [&](Index p, Index t) { return Within(p, outlived[t]); }));
  }

  Indices starts_;  // Of the periods, among the event times, and then the end of the last.
  Vector offsets_;
  Matrix contrasts_;
  Vector cumulative_;
  double charge_ = 0;
};

}  // namespace

Law::Pointer MakeHazard(const EventTimes& times, Index dimension) {
  return std::make_shared<Hazard>(times, dimension);
}

Law::Pointer ReadHazard(const Archive& archive) { return std::make_shared<Hazard>(archive); }

}  // namespace lsgdr
