#include "adaptive/search.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "adaptive/resize.h"
#include "adaptive/selection.h"
#include "adaptive/starts.h"
#include "linalg/symmetric.h"

namespace lsgdr::adaptive {
namespace {

// Scores of the same model differ by about this much from one basis or start to another.
constexpr double kJitter = 20;
// A gap in scores that neither that nor further polishing will close.
constexpr double kDecisive = 50;

struct Scored {
  double score;
  Start start;
};

// The variance of the projections on `first` that those on `second` do not explain.
double Distance(const Problem& problem, const Matrix& first, const Matrix& second) {
  return static_cast<double>(first.cols()) -
         Multiply(first.transpose(), Multiply(problem.covariance, second)).squaredNorm();
}

// The starts that have k directions, the most promising first.
std::vector<Scored> Ranked(const Problem& problem, const std::vector<Start>& starts, Index k) {
  std::vector<Scored> ranked;
  for (const Start& start : starts) {
    if (start.directions.cols() < k) continue;
    ranked.push_back({0, {start.inputs, start.directions.leftCols(k)}});
  }
  problem.context.ParallelFor(static_cast<Index>(ranked.size()), [&](Index s) {
    // Rounded, so that starts with the same span keep their order.
    ranked[s].score = std::round(QuickScore(problem, ranked[s].start));
  });
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](const Scored& a, const Scored& b) { return a.score < b.score; });
  return ranked;
}

// The starts at the number of directions that the smoother prefers.
std::vector<Scored> Guess(const Problem& problem, const std::vector<Start>& starts, Index most) {
  std::vector<Scored> best = Ranked(problem, starts, 1);
  for (Index k = 2; k <= most && k <= best[0].start.directions.cols() + 2; ++k) {
    std::vector<Scored> ranked = Ranked(problem, starts, k);
    if (ranked[0].score > best[0].score + kDecisive) break;
    if (ranked[0].score < best[0].score) best = std::move(ranked);
  }
  return best;
}

// Polishes and selects inputs in turn, unless it is plain that the score will not beat `rival`.
Candidate FitFrom(const Problem& problem, const Start& start, const Family& family, double rival) {
  const Index k = start.directions.cols();
  Candidate best = Begin(problem, start.inputs, start.directions, family);
  if (!problem.options.select_inputs) return Polish(problem, std::move(best), rival);
  // About what dropping inputs could save.
  const double savings =
      kPrior.loading * static_cast<double>(k * (static_cast<Index>(start.inputs.size()) - k));
  best = Polish(problem, std::move(best), rival + savings);
  for (int round = 0; round < 3 && best.score < rival + savings + kJitter; ++round) {
    const Inference inference(problem, best);
    Candidate next = best;
    next.inputs = SelectInputs(inference);
    if (next.inputs == best.inputs || Whitened(problem, next.inputs).rank() < k) break;
    next.directions = inference.Loadings(next.inputs);
    // The selection is free of the scores' jitter, so only a clear loss overrules it.
    const double bar = best.score + kJitter / 4;
    next = Polish(problem, std::move(next), std::min(rival, bar));
    if (next.score > bar) break;
    best = std::move(next);
  }
  return best;
}

class Searcher {
 public:
  explicit Searcher(Problem& problem)
      : problem_(problem),
        asked_(problem.options.components != kAuto),
        starts_(FindStarts(problem)),
        most_(std::min({starts_[0].directions.cols(), kMostDirections,
                        asked_ ? problem.options.components : kMostDirections})),
        found_(1) {
    ListFamilies();
  }

  Findings Run() {
    problem_.context.Progress(0.2);
    FitGuess();
    problem_.context.Progress(0.6);
    for (Index k = Reached() - 1; k > 0; --k) {
      found_[k - 1] = Try(Shrunk(problem_, found_[k]), usual_, found_[Best()].score);
    }
    for (double left = 0.2; Reached() < most_ && (asked_ || Best() + 1 == Reached()); left /= 2) {
      Grow();
      problem_.context.Progress(1 - left);
    }
    const Candidate& chosen = asked_ ? found_.back() : found_[Best()];
    Findings findings{Scores(), chosen, Averaged(chosen), starts_[1].directions};
    findings.scatter.resize(chosen.directions.size(), 0);
    return findings;
  }

 private:
  Index Reached() const { return static_cast<Index>(found_.size()); }

  // A direction cannot gain much more than the information about it, whatever the jitter says.
  Vector Scores() const {
    Vector scores(Reached());
    for (Index i = 0; i < scores.size(); ++i) {
      const Candidate& candidate = found_[i];
      const auto loadings = static_cast<double>(candidate.inputs.size()) - static_cast<double>(i);
      const double most_gain = 1.5 * candidate.least_information - 2 * loadings - kPrior.direction;
      const bool follows = i > 0 && found_[i - 1].dimension() > 0;
      scores(i) =
          follows ? std::max(candidate.score, found_[i - 1].score - most_gain) : candidate.score;
    }
    const double misfit = MisfitCharge(scores.minCoeff());
    for (Index i = 1; i < scores.size(); ++i) scores(i) += misfit * static_cast<double>(i);
    return scores;
  }

  Index Best() const {
    Index best = 0;
    Scores().minCoeff(&best);
    return best;
  }

  bool Weak(const Candidate& candidate) const { return candidate.score > -0.4 * problem_.rows(); }

  void ListFamilies() {
    families_ = problem_.target.Families(problem_);
    if (!problem_.has_intercepts) return;
    const auto unfit = [&](const Family& family) { return !HasLocations(problem_, family); };
    families_.erase(std::remove_if(families_.begin(), families_.end(), unfit), families_.end());
    double least = kNoRival;
    for (const Family& family : families_) least = std::min(least, NullScore(problem_, family));
    problem_.null_score = least;
  }

  void FitGuess() {
    const std::vector<Scored> guesses = Guess(problem_, starts_, most_);
    const Index k = guesses[0].start.directions.cols();
    if (problem_.y.cols() > 1 || !problem_.groups.empty()) {
      const Candidate first = FitFrom(problem_, guesses[0].start, families_[0], kNoRival);
      problem_.weights /= std::max(1.0, Inference(problem_, first).dispersion);
      ListFamilies();
    }
    found_.resize(k);
    found_.back() = BestFrom(guesses, kNoRival);
    if (!Weak(found_.back())) return;
    local_ = LocalStarts(problem_);
    Candidate other = BestFrom(Ranked(problem_, local_, k), found_.back().score);
    if (other.score < found_.back().score) found_.back() = std::move(other);
  }

  void Grow() {
    const Index k = Reached() + 1;
    const bool needed = asked_ && k == most_;
    const double rival = found_.back().score;
    std::vector<Start> starts = Grown(problem_, found_.back());
    if (needed || starts.empty() || Weak(found_.back())) {
      starts.insert(starts.end(), starts_.begin(), starts_.end());
      starts.insert(starts.end(), local_.begin(), local_.end());
    }
    Candidate larger = BestFrom(Ranked(problem_, starts, k), needed ? kNoRival : rival);
    if (larger.score < rival) {
      // The win may be owed to a better optimum for the earlier directions.
      Candidate again = Try(Shrunk(problem_, larger), usual_, larger.score);
      if (again.score < rival) found_.back() = std::move(again);
    }
    found_.push_back(std::move(larger));
  }

  Candidate Try(const Start& start, Index family, double rival) {
    Candidate candidate = FitFrom(problem_, start, families_[family], rival);
    tried_.push_back({candidate.score, {candidate.inputs, candidate.directions}});
    return candidate;
  }

  // Tries the usual family from each start that leads somewhere new, and then the other families.
  Candidate BestFrom(const std::vector<Scored>& ranked, double rival) {
    Candidate best;
    const auto earlier = static_cast<Index>(tried_.size());
    for (const Scored& next : ranked) {
      const auto near = [&](const Scored& old) {
        return Distance(problem_, next.start.directions, old.start.directions) < 0.15;
      };
      if (std::any_of(tried_.begin() + earlier, tried_.end(), near)) continue;
      // The smoother flatters the starts that it led to, so trust it on strong signals only.
      if (next.score > ranked[0].score + kDecisive && !Weak(best)) continue;
      Candidate candidate = Try(next.start, usual_, std::min(rival, best.score));
      if (candidate.score < best.score) best = std::move(candidate);
    }
    const bool promising = best.score < rival + (close_race_ ? kJitter : 0);
    return promising ? Race(std::move(best), rival) : best;
  }

  Candidate Race(Candidate best, double rival) {
    const double usual_score = best.score;
    const Start start{best.inputs, best.directions};
    Index winner = usual_;
    close_race_ = false;
    for (Index f = 0; f < static_cast<Index>(families_.size()); ++f) {
      if (f == usual_ || (families_[f].last_resort && !close_race_)) continue;
      Candidate candidate = Try(start, f, best.score);
      close_race_ = close_race_ || candidate.score < usual_score + 2 * kDecisive;
      if (candidate.score < best.score) {
        best = std::move(candidate);
        winner = f;
      }
    }
    if (best.score < std::min(rival, usual_score - 1.5 * kJitter)) usual_ = winner;
    return best;
  }

  Matrix Averaged(const Candidate& chosen) const {
    const Whitened space(problem_, chosen.inputs);
    Matrix mean = Matrix::Zero(space.rank(), space.rank());
    for (const auto& [score, other] : tried_) {
      if (other.directions.cols() != chosen.dimension() ||
          !std::includes(other.inputs.begin(), other.inputs.end(), chosen.inputs.begin(),
                         chosen.inputs.end()))
        continue;
      const double weight = std::exp(std::min(chosen.score - score, 0.0) / kJitter);
      mean += weight * Gram(space.Locate(problem_, other.directions));
    }
    const Matrix projector = Gram(Spectrum(mean).vectors.leftCols(chosen.dimension()));
    return Multiply(space.map,
                    Orthonormalise(Multiply(projector, space.Locate(problem_, chosen.directions))));
  }

  Problem& problem_;
  bool asked_;  // Whether the number of directions is given.
  std::vector<Start> starts_;
  std::vector<Start> local_;
  Index most_;
  std::vector<Family> families_;
  Index usual_ = 0;
  bool close_race_ = false;       // Whether another family came near the usual one last time.
  std::vector<Candidate> found_;  // The best with 1, 2, ... directions.
  std::vector<Scored> tried_;
};

}  // namespace

double MisfitCharge(double score) {
  return std::clamp(-kPrior.misfit_share * score, 0.0, kPrior.most_misfit);
}

Findings Search(Problem& problem) { return Searcher(problem).Run(); }

}  // namespace lsgdr::adaptive
