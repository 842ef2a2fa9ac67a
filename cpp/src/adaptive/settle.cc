#include "adaptive/settle.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace lsgdr::adaptive {
namespace {

// Distances are Frobenius norms between projectors in the whitened inputs.
constexpr double kNegligibleMove = 0.03;
constexpr double kOtherOptimum = 0.4;
// Longer samples get fewer fits: this many rows in all, within the two limits.
constexpr double kRowsInAllFits = 16000;
constexpr Index kLeastFits = 3;
constexpr Index kMostFits = 16;
constexpr Index kMostOtherStarts = 3;

struct Draw {
  Matrix directions;  // Orthonormal, in the whitened inputs.
  double score;
};

double Gap(const Matrix& a, const Matrix& b) { return (Gram(a) - Gram(b)).norm(); }

class Settler {
 public:
  Settler(const Problem& problem, Findings& findings)
      : problem_(problem),
        findings_(findings),
        space_(problem, findings.chosen.inputs),
        most_fits_(
            std::clamp(static_cast<Index>(kRowsInAllFits / static_cast<double>(problem.count())),
                       kLeastFits, kMostFits)) {}

  void Run(const std::vector<Matrix>& alternatives) {
    const Candidate& chosen = findings_.chosen;
    const Matrix first = space_.Locate(problem_, findings_.averaged);
    draws_.push_back({first, chosen.score});
    // A move well within the standard errors is of no account.
    // With misfit, the likelihood has long flat valleys, in which a small move proves nothing.
    const double tolerance = problem_.misfit_effect > 1
                                 ? 0
                                 : std::max(kNegligibleMove, 0.4 * std::sqrt(2 * chosen.variance));
    const double move = Gap(Refit(first).directions, first);
    if (move > tolerance) {
      TryOtherStarts(alternatives);
      // Each fit goes on from the better ones so far, which also shakes it out of shallow optima.
      while (static_cast<Index>(draws_.size()) <= most_fits_ && !Steady(tolerance)) Refit(Mean());
    }
    Finish();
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

  void TryOtherStarts(const std::vector<Matrix>& alternatives) {
    std::vector<Matrix> starts{draws_[0].directions};
    for (const Matrix& other : alternatives) {
      if (static_cast<Index>(starts.size()) > std::min(kMostOtherStarts, most_fits_ / 4)) return;
      const Matrix start = space_.Locate(problem_, other.leftCols(starts[0].cols()));
      const auto near = [&](const Matrix& old) { return Gap(old, start) < kOtherOptimum; };
      if (std::any_of(starts.begin(), starts.end(), near)) continue;
      starts.push_back(start);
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
      // The other span's axes that are nearest to the mean's, less their part within it.
      const Matrix overlap = Multiply(draw.directions.transpose(), mean);
      const Matrix turn = Multiply(overlap, InverseRoot(Gram(overlap.transpose())));
      const Matrix aligned = Multiply(draw.directions, turn);
      const Matrix move = aligned - Multiply(Gram(mean), aligned);
      findings_.scatter.col(s) = std::sqrt(Weight(draw) / total) *
                                 Matrix(Multiply(space_.map, move).transpose()).reshaped();
      if (draw.score < findings_.chosen.score + kDecisive)
        wander = std::max(wander, Gap(draw.directions, mean));
    }
    findings_.chosen.wander = wander;
  }

  static Matrix InverseRoot(const Matrix& square) {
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

void Settle(const Problem& problem, const std::vector<Matrix>& alternatives, Findings& findings) {
  // With as many directions as inputs, the span is exact.
  if (static_cast<Index>(findings.chosen.inputs.size()) > findings.chosen.dimension())
    Settler(problem, findings).Run(alternatives);
}

}  // namespace lsgdr::adaptive
