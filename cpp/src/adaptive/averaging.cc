#include "adaptive/averaging.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "runtime/random.h"

namespace lsgdr::adaptive {
namespace {

// Distances are Frobenius norms between projectors in the whitened inputs.
constexpr double kNegligibleMove = 0.03;
constexpr double kOtherOptimum = 0.4;
// A move of this many standard errors is of no account either.
constexpr double kNegligibleErrors = 0.4;
// Longer samples get fewer fits: this many rows in all, within the two limits.
constexpr double kRowsInAllFits = 16000;
constexpr Index kLeastFits = 3;
constexpr Index kMostFits = 16;
// A half keeps a trace of the other rows, since weights must be positive.
constexpr double kTilt = 0.99;

struct Draw {
  Matrix directions;  // Orthonormal, in the whitened inputs.
  double score;
};

double Gap(const Matrix& a, const Matrix& b) { return (Gram(a) - Gram(b)).norm(); }

class SpanAverage {
 public:
  SpanAverage(const Problem& problem, Findings& findings)
      : problem_(problem),
        findings_(findings),
        space_(problem, findings.chosen.inputs),
        most_fits_(
            std::clamp(static_cast<Index>(kRowsInAllFits / static_cast<double>(problem.count())),
                       kLeastFits, kMostFits)) {}

  void Run(const std::vector<Start>& starts) {
    const Candidate& chosen = findings_.chosen;
    const Matrix first = space_.Locate(problem_, findings_.averaged);
    draws_.push_back({first, chosen.score});
    // With misfit, the likelihood has long flat valleys, in which a small move proves nothing.
    const double tolerance =
        problem_.misfit_effect > 1
            ? 0
            : std::max(kNegligibleMove, kNegligibleErrors * std::sqrt(2 * chosen.variance));
    const double move = Gap(Refit(first).directions, first);
    if (move > tolerance) TryOtherOptima(starts);
    // Each fit goes on from the better ones so far, which also shakes it out of shallow optima.
    while (move > tolerance && static_cast<Index>(draws_.size()) <= most_fits_ &&
           !Steady(tolerance))
      Refit(Mean());
    Finish();
    if (problem_.misfit_effect > 1) AddHalves();
  }

 private:
  const Draw& Refit(const Matrix& start) {
    Candidate& chosen = findings_.chosen;
    Candidate fit = Polish(problem_,
                           Begin(problem_, chosen.inputs, Multiply(space_.map, start),
                                 chosen.family, chosen.shape, draws_.size()),
                           chosen.score + 4 * kDecisive);
    draws_.push_back({space_.Locate(problem_, fit.directions), fit.score});
    if (fit.score < chosen.score) chosen = std::move(fit);
    return draws_.back();
  }

  // From the starts that lie far from each other, if the sample is short enough to allow it.
  void TryOtherOptima(const std::vector<Start>& starts) {
    std::vector<Matrix> tried{draws_[0].directions};
    const Index k = tried[0].cols();
    for (const Start& other : starts) {
      if (other.directions.cols() < k || 4 * static_cast<Index>(tried.size()) > most_fits_)
        continue;
      const Matrix start = space_.Locate(problem_, other.directions.leftCols(k));
      const auto near = [&](const Matrix& old) { return Gap(old, start) < kOtherOptimum; };
      if (std::any_of(tried.begin(), tried.end(), near)) continue;
      tried.push_back(start);
      Refit(Matrix(Refit(start).directions));
    }
  }

  double Weight(const Draw& draw) const {
    return std::exp((findings_.chosen.score - draw.score) / kDecisive);
  }

  // Of the fits at the best one's optimum, and with its axes.
  Matrix Mean() const {
    const Matrix best = space_.Locate(problem_, findings_.chosen.directions);
    Matrix sum = 1e-9 * Gram(best);
    double recency = 0;  // The later fits have come further along the valley.
    for (const Draw& draw : draws_) {
      if (Gap(draw.directions, best) < kOtherOptimum)
        sum += ++recency * Weight(draw) * Gram(draw.directions);
    }
    return Orthonormalise(Multiply(Gram(Spectrum(sum).vectors.leftCols(best.cols())), best));
  }

  // Whether the last three fits all lie at the mean.
  bool Steady(double tolerance) const {
    const Matrix mean = Mean();
    const auto near = [&](const Draw& draw) { return Gap(draw.directions, mean) < tolerance; };
    return draws_.size() > 3 && std::all_of(draws_.end() - 3, draws_.end(), near);
  }

  void Finish() {
    const Matrix mean = Mean();
    findings_.averaged = Multiply(space_.map, mean);
    findings_.scatter.resize(findings_.averaged.size(), static_cast<Index>(draws_.size()));
    double total = 0;
    for (const Draw& draw : draws_) total += Weight(draw);
    double wander = 0;
    for (Index s = 0; s < findings_.scatter.cols(); ++s) {
      const Draw& draw = draws_[s];
      findings_.scatter.col(s) = std::sqrt(Weight(draw) / total) * Move(mean, draw.directions);
      if (draw.score < findings_.chosen.score + kDecisive)
        wander = std::max(wander, Gap(draw.directions, mean));
    }
    findings_.chosen.wander = wander;
  }

  // In a valley, other rows would move the span further than its curvature says. Fits to halves of
  // the rows show how far. They count half, since the errors already hold the curvature's part.
  void AddHalves() {
    const Candidate& chosen = findings_.chosen;
    const Matrix mean = space_.Locate(problem_, findings_.averaged);
    const Index count = 2 * std::max<Index>(most_fits_ / 5, 1);
    Matrix moves(findings_.scatter.rows(), count);
    Random random(problem_.options.seed, 6);
    Problem half = problem_;
    Array tilts(problem_.count());
    for (Index s = 0; s < count; ++s) {
      for (double& tilt : tilts) tilt = s % 2 == 1 ? -tilt : random.Below(2) == 0 ? -kTilt : kTilt;
      half.weights = problem_.weights.array() * (1 + tilts);
      const Candidate fit = Polish(
          half, Begin(half, chosen.inputs, findings_.averaged, chosen.family, chosen.shape, s),
          kNoRival);
      moves.col(s) = Move(mean, space_.Locate(problem_, fit.directions));
    }
    findings_.scatter.conservativeResize(Eigen::NoChange, findings_.scatter.cols() + count);
    findings_.scatter.rightCols(count) = moves / std::sqrt(2 * static_cast<double>(count));
  }

  // The other span's axes that are nearest to the mean's, less their part within it, as a column of
  // the scatter.
  Vector Move(const Matrix& mean, const Matrix& other) const {
    const Matrix overlap = Multiply(other.transpose(), mean);
    const Matrix turn = Multiply(overlap, SymmetricWhitener(Gram(overlap.transpose())));
    const Matrix aligned = Multiply(other, turn);
    const Matrix move = aligned - Multiply(Gram(mean), aligned);
    return Matrix(Multiply(space_.map, move).transpose()).reshaped();
  }

  static Matrix SymmetricWhitener(const Matrix& square) {
    const Spectrum spectrum(square);
    const Vector scales = spectrum.values.array().max(1e-24).pow(-0.25);
    return Gram(spectrum.vectors * scales.asDiagonal());
  }

  const Problem& problem_;
  Findings& findings_;
  Whitened space_;
  Index most_fits_;
  std::vector<Draw> draws_;
};

}  // namespace

void AverageSpans(const Problem& problem, const std::vector<Start>& starts, Findings& findings) {
  // With as many directions as inputs, the span is exact.
  if (static_cast<Index>(findings.chosen.inputs.size()) > findings.chosen.dimension())
    SpanAverage(problem, findings).Run(starts);
}

}  // namespace lsgdr::adaptive
