#include "adaptive/search.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "adaptive/inference.h"
#include "adaptive/moments.h"
#include "adaptive/starts.h"
#include "data/table.h"
#include "linalg/symmetric.h"

namespace lsgdr::adaptive {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The variance of the whitened projections on `first` that those on `second` do not explain.
double Distance(const Problem& problem, const Matrix& first, const Matrix& second) {
  return static_cast<double>(first.cols()) -
         Multiply(first.transpose(), Multiply(problem.covariance, second)).squaredNorm();
}

class Searcher {
 public:
  explicit Searcher(Problem& problem) : problem_(problem), starts_(FindStarts(problem)) {
    most_ = std::min(starts_[0].directions.cols(), kMostDirections);
    if (problem.options.components != kAuto) most_ = std::min(most_, problem.options.components);
  }

  Findings Run() {
    problem_.context.Progress(0.2);
    const Index guess = GuessDimension();
    std::vector<Candidate> found(guess);
    found.back() = ChooseFamily(guess);
    problem_.context.Progress(0.5);
    for (Index k = guess - 1; k > 0; --k) {
      found[k - 1] = Fit(Shrunk(found[k]), k, found[BestOf(found)].score, kInfinity);
    }
    for (Index k = guess + 1; k <= most_; ++k) {
      problem_.context.Progress(1 - 1.0 / static_cast<double>(k - guess + 2));
      const bool chosen = problem_.options.components != kAuto;
      if (!chosen && BestOf(found) + 2 < k) break;
      std::vector<Start> starts = Grown(found.back());
      starts.insert(starts.end(), starts_.begin(), starts_.end());
      found.push_back(BestFrom(Ranked(starts, k), k, {}, chosen ? kInfinity : found.back().score));
    }
    const Index k = problem_.options.components == kAuto ? BestOf(found) + 1 : most_;
    if (k != guess) found[k - 1] = TryOtherFamily(std::move(found[k - 1]));
    return {std::move(found), starts_[1].directions};
  }

 private:
  struct RankedStart {
    double score;
    Start start;
  };

  // Those that have k directions, the most promising first.
  std::vector<RankedStart> Ranked(const std::vector<Start>& starts, Index k) const {
    std::vector<RankedStart> ranked;
    for (const Start& start : starts) {
      if (start.directions.cols() >= k) ranked.push_back({0, {start.inputs, start.directions.leftCols(k)}});
    }
    problem_.context.ParallelFor(static_cast<Index>(ranked.size()), [&](Index s) {
      ranked[s].score = QuickScore(problem_, ranked[s].start, k);
    });
    std::stable_sort(ranked.begin(), ranked.end(), [](const auto& a, const auto& b) { return a.score < b.score - 1e-6; });
    if (Knob("TRACE", 0)) { std::printf("quick k=%ld:", k); for (auto& r : ranked) std::printf(" %.1f(m=%zu)", r.score, r.start.inputs.size()); std::puts(""); }
    return ranked;
  }

  Index GuessDimension() {
    Index best = 0;
    for (Index k = 1; k <= most_ && k <= best + 2; ++k) {
      std::vector<RankedStart> ranked = Ranked(starts_, k);
      if (k > 1 && ranked[0].score >= guessed_[0].score) continue;
      guessed_ = std::move(ranked);
      best = k;
    }
    return best;
  }

  Candidate ChooseFamily(Index k) {
    Candidate best = Fit(guessed_[0].start, k, kInfinity, kInfinity);
    if (problem_.y.cols() > 1) {
      problem_.weights /= std::max(1.0, Inference(problem_, best).dispersion());
      best = Fit(guessed_[0].start, k, kInfinity, kInfinity);
    }
    best = TryOtherFamily(std::move(best));
    guessed_.erase(guessed_.begin());
    return BestFrom(guessed_, k, std::move(best), kInfinity);
  }

  Candidate TryOtherFamily(Candidate best) {
    if (problem_.classes > 0 || Knob("FAMILY", -1) >= 0) return best;
    const Family before = family_;
    family_ = before == Family::kSlices ? Family::kLocationScale : Family::kSlices;
    Candidate other = Fit({best.inputs, best.directions}, best.dimension(), best.score, best.score);
    if (other.score < best.score) return other;
    family_ = before;
    return best;
  }

  // Polishes the starts that lead somewhere new and are not far behind the first.
  Candidate BestFrom(const std::vector<RankedStart>& ranked, Index k, Candidate best, double rival) const {
    int tries = 0;
    for (const auto& [score, start] : ranked) {
      if (best.score < kInfinity) {
        const double behind = score - ranked[0].score;
        if (tries >= Knob("TRIES", 2) || behind > Knob("BEHIND", 60) || Distance(problem_, start.directions, best.directions) < Knob("NEAR", 0.1)) continue;
      }
      ++tries;
      const double bar = std::min(rival, best.score);
      Candidate candidate = Fit(start, k, bar, bar);
      if (candidate.score < best.score) best = std::move(candidate);
    }
    return best;
  }

  // Polishes and selects inputs in turn.
  Candidate Fit(const Start& start, Index k, double rival, double) const {
    // Dropping every input could save no more than this.
    const double savings = problem_.options.select_inputs ? Knob("SAVE", 4) * static_cast<double>(k * (static_cast<Index>(start.inputs.size()) - k)) : 0;
    Candidate best = Polish(problem_, Begin(problem_, start.inputs, start.directions, family_), rival + savings);
    for (int round = 0; round < 3 && problem_.options.select_inputs && best.score < rival + savings + Knob("SLACK", 20); ++round) {
      const Inference inference(problem_, best);
      Candidate next = best;
      next.inputs = inference.SelectInputs();
      if (next.inputs == best.inputs || Whitened(problem_, next.inputs).rank() < k) break;
      next.directions = inference.Loadings(next.inputs);
      next = Polish(problem_, std::move(next), std::min(rival, best.score + Knob("TRUST", 5)));
      if (next.score > best.score + Knob("TRUST", 5)) break;
      best = std::move(next);
    }
    return best;
  }

  // Without its least informative direction.
  Start Shrunk(const Candidate& candidate) const {
    const Evaluation at = Evaluate(candidate);
    const Matrix axes = Spectrum(WeightedGram(at.gradients, problem_.weights)).vectors;
    return {candidate.inputs, Multiply(candidate.directions, axes.leftCols(axes.cols() - 1))};
  }

  // With one more direction, from the moments of what the candidate leaves unexplained: over all
  // inputs, and over its own and the few that stand out alone.
  std::vector<Start> Grown(const Candidate& candidate) const {
    const Evaluation at = Evaluate(candidate);
    const Matrix scores = at.scores.array() * (candidate.link.Curvatures(at).array() + 1e-3).rsqrt();
    const Matrix residuals = Decorrelated(scores.cwiseMax(-4).cwiseMin(4), problem_.weights, 1e-3);
    if (residuals.cols() == 0) return {};
    std::vector<Indices> sets{Range(problem_.inputs())};
    if (candidate.inputs != sets[0]) {
      const Vector statistics = MarginalStatistics(problem_, residuals);
      const double bar = std::pow(std::sqrt(static_cast<double>(residuals.cols())) + std::sqrt(2 * std::log(static_cast<double>(problem_.inputs()))), 2);
      Indices few;
      for (const Index j : sets[0]) {
        if (statistics(j) > bar || std::binary_search(candidate.inputs.begin(), candidate.inputs.end(), j)) few.push_back(j);
      }
      if (few != sets[0]) sets.push_back(few);
    }
    std::vector<Start> starts;
    for (const Indices& inputs : sets) {
      const Whitened space(problem_, inputs);
      if (space.rank() <= candidate.dimension()) continue;
      Matrix directions(space.rank(), candidate.dimension() + 1);
      const Matrix own = space.Locate(problem_, candidate.directions);
      const Matrix outside = Matrix::Identity(space.rank(), space.rank()) - Gram(own);
      const Matrix moments = MomentMatrix(space.x, residuals, problem_.weights);
      directions << own, Spectrum(Multiply(Multiply(outside, moments), outside)).vectors.col(0);
      starts.push_back({inputs, Multiply(space.map, directions)});
    }
    return starts;
  }

  Evaluation Evaluate(const Candidate& candidate) const {
    return candidate.link.Evaluate(Multiply(problem_.x, candidate.directions), problem_.y, problem_.weights, candidate.doubts);
  }

  Problem& problem_;
  std::vector<Start> starts_;
  std::vector<RankedStart> guessed_;
  Index most_ = 0;
  Family family_ = Knob("FAMILY", 0) > 0 ? Family::kSlices : Family::kLocationScale;
};

}  // namespace

Findings Search(Problem& problem) { return Searcher(problem).Run(); }

Index BestOf(const std::vector<Candidate>& candidates) {
  return std::min_element(candidates.begin(), candidates.end(), [](const auto& a, const auto& b) { return a.score < b.score; }) - candidates.begin();
}

}  // namespace lsgdr::adaptive
