#include "adaptive/search.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "adaptive/misfit.h"
#include "adaptive/plane.h"
#include "adaptive/resize.h"
#include "adaptive/selection.h"
#include "adaptive/settle.h"
#include "adaptive/smoother.h"
#include "adaptive/starts.h"
#include "linalg/symmetric.h"
#include "statistics/levels.h"

namespace lsgdr::adaptive {
namespace {

// A link that uses this share of its narrow bumps' freedom is tried with this many times the bumps.
constexpr double kSaturated = 0.7;
constexpr double kRichDensity = 2.5;
// The score for each row of a fit that leaves a fiftieth of the variance.
constexpr double kNoiseless = -4;
constexpr int kMostSelections = 5;
// A link with this many degrees of freedom for each distinct row only lists their values.
constexpr double kLookupShare = 0.4;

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
    ranked.push_back({0, {start.inputs, start.directions.leftCols(k), start.tested, start.needed}});
  }
  RunSmoothers(problem, static_cast<Index>(ranked.size()), [&](Index s) {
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
Candidate FitFrom(const Problem& problem, const Start& start, const Family& family,
                  const BumpShape& shape, double rival) {
  const Index k = start.directions.cols();
  Candidate best = Begin(problem, start.inputs, start.directions, family, shape);
  if (!problem.options.select_inputs) return Polish(problem, std::move(best), rival);
  // The rival's score, and about what dropping inputs could save.
  const auto hope = [&](const Indices& inputs) {
    const Index spare = static_cast<Index>(inputs.size()) - std::max(k, start.needed);
    return rival + kPrior.loading * static_cast<double>(k * std::max<Index>(spare, 0));
  };
  best = Polish(problem, std::move(best), hope(start.inputs));
  Index least_columns = 0;
  for (int round = 0; round < kMostSelections && best.score < hope(best.inputs) + kJitter;
       ++round) {
    const Inference inference(problem, best);
    Candidate next = best;
    next.inputs = SelectInputs(inference, least_columns);
    if (next.inputs == best.inputs || Whitened(problem, next.inputs).rank() < k) break;
    next.directions = inference.Loadings(next.inputs);
    // The selection is free of the scores' jitter, so only a clear loss overrules it.
    const double bar = best.score + kJitter / 4;
    next = Polish(problem, std::move(next), std::min(rival, bar));
    if (next.score <= bar) {
      best = std::move(next);
      continue;
    }
    // Where classes are nearly separable, the quadratic makes light of inputs that are needed.
    const auto kept = static_cast<Index>(next.inputs.size());
    const auto had = static_cast<Index>(best.inputs.size());
    if (next.score < bar + kDecisive || had < kept + 2) break;
    least_columns = kept + (had - kept + 2) / 3;
  }
  return best;
}

// On a grid, almost any direction gives each cell a place of its own, where a supple link can hold
// its value. That fits well, but reduces nothing.
bool IsLookupTable(const Problem& problem, const Candidate& fit) {
  const double freedom = fit.saturation * static_cast<double>(fit.link.basis.size());
  if (static_cast<Index>(fit.inputs.size()) == fit.dimension()) return false;
  Vector codes = Vector::Zero(problem.count());
  double cells = 1;
  for (const Index column : fit.inputs) {
    const Levels levels(problem.x.col(column), problem.weights);
    if (levels.values.size() * levels.values.size() > 2 * problem.count()) return false;
    for (Index i = 0; i < codes.size(); ++i)
      codes(i) += cells * static_cast<double>(levels.of_row[i]);
    const Levels joint(codes, problem.weights);
    cells = static_cast<double>(joint.values.size());
    if (freedom < kLookupShare * cells) return false;
    for (Index i = 0; i < codes.size(); ++i) codes(i) = static_cast<double>(joint.of_row[i]);
  }
  return true;
}

class Searcher {
 public:
  explicit Searcher(Problem& problem)
      : problem_(problem),
        asked_(problem.options.components != kAuto),
        starts_(FindStarts(problem)),
        most_(std::min({starts_[0].directions.cols(), kMostDirections,
                        asked_ ? problem.options.components : kMostDirections})) {
    ListFamilies();
  }

  Findings Run() {
    problem_.context.Progress(0.2);
    FitDimensions(0.5);
    if (Coarsen()) FitDimensions(0.8);
    const Candidate& chosen = Chosen();
    Findings findings{Scores(), chosen, Averaged(chosen), starts_[1].directions};
    findings.scatter.resize(chosen.directions.size(), 0);
    // A fit that is no better than none has no span to settle, and an exact one has one optimum.
    if (chosen.score < 0 && !exact_) Settle(problem_, Alternatives(chosen.dimension()), findings);
    if (NeedsPlane(problem_, chosen.dimension())) IncludeBestPlane(problem_, found_[1], findings);
    return findings;
  }

 private:
  // Ends with so much of the search done.
  void FitDimensions(double share) {
    FitGuess();
    problem_.context.Progress(share - 0.1);
    for (Index k = Reached() - 1; k > 0; --k) {
      const Index best = Best();
      const double saved = MisfitCharge(found_[best].score) * static_cast<double>(best + 1 - k);
      found_[k - 1] = TryShrunk(found_[k], found_[best].score + saved);
    }
    if (Best() + 1 < Reached() && fixed_.empty()) Regrow(Best());
    while (Reached() < most_ && (asked_ || Best() + 1 == Reached())) Grow();
    problem_.context.Progress(share);
  }

  // Returns whether the weights were scaled down for misfit. Only a law that learns the size of the
  // noise is sharpened by it. Without noise, or where the link wants more bumps and every
  // input is a direction, it is the link that falls short. Groups already say which rows repeat
  // each other.
  bool Coarsen() {
    // Several directions can bend to the clumps and hide the misfit, if they gain no more than
    // that.
    const Vector scores = Scores();
    const bool idle = !asked_ && Best() >= 2 && scores(0) < scores(Best()) + kDecisive;
    const Candidate& fit = idle ? found_[0] : Chosen();
    if (!fit.link.AveragesOver(0) || Weak(fit) || fit.score < kNoiseless * problem_.rows() ||
        (shape_.density > 1 && static_cast<Index>(fit.inputs.size()) == fit.dimension()) ||
        !problem_.groups.empty())
      return false;
    const Misfit misfit = MeasureMisfit(problem_, fit);
    exact_ = !misfit.suspected && shape_.density == 1;
    problem_.misfit_effect = misfit.effect;
    if (problem_.misfit_effect == 1) return false;
    problem_.sharp_dimension = Best() + 1;
    problem_.sharp_score = scores(asked_ ? Reached() - 1 : Best()) / problem_.rows();
    usual_ = family_of_[fit.link.LawNames()];
    // A second branch can also gain a little by taking up the misfit.
    if (families_[usual_].last_resort &&
        Fit({fit.inputs, fit.directions}, families_[0], shape_, kNoRival).score < 0.8 * fit.score)
      usual_ = 0;
    problem_.weights /= problem_.misfit_effect;
    // Misfit is a reason for fewer directions, not for fewer inputs. Keep those of each fit as far
    // as the one with the best score, before any charge.
    const auto lower = [](const Candidate& a, const Candidate& b) { return a.score < b.score; };
    const auto last =
        asked_ ? found_.end() - 1 : std::min_element(found_.begin(), found_.end(), lower);
    for (auto at = found_.begin(); at <= last; ++at)
      fixed_.insert(fixed_.end(), at->inputs.begin(), at->inputs.end());
    fixed_ = WithSubstitutes(problem_, fixed_);
    ListFamilies();
    most_ = std::min(most_, Whitened(problem_, fixed_).rank());
    shape_ = {};
    found_.clear();
    tried_.clear();
    return true;
  }

  const Candidate& Chosen() const { return asked_ ? found_.back() : found_[Best()]; }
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
    if (!problem_.has_random_effects()) return;
    const auto unfit = [&](const Family& family) {
      return problem_.has_intercepts && !HasLocations(problem_, family);
    };
    families_.erase(std::remove_if(families_.begin(), families_.end(), unfit), families_.end());
    double least = kNoRival;
    for (const Family& family : families_) least = std::min(least, NullScore(problem_, family));
    problem_.null_score = least;
  }

  void FitGuess() {
    const std::vector<Scored> guesses = Guess(problem_, starts_, most_);
    const Index k = guesses[0].start.directions.cols();
    if (problem_.y.cols() > 1 || !problem_.groups.empty()) {
      const Candidate first = Fit(guesses[0].start, families_[0], shape_, kNoRival);
      problem_.weights /= std::max(1.0, Inference(problem_, first).dispersion);
      ListFamilies();
    }
    found_.resize(k);
    found_.back() = BestFrom(guesses, kNoRival);
    if (problem_.trusted.size() > 0) {
      Candidate other =
          Try(LineStart(problem_, found_.back().directions, k), 0, found_.back().score);
      if (other.score < found_.back().score) found_.back() = std::move(other), usual_ = 0;
    }
    Enrich(found_.back());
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
    Candidate larger =
        BestFrom(Ranked(problem_, starts, k), needed ? kNoRival : rival - MisfitCharge(rival) / 2);
    if (larger.score < rival) {
      // The win may be owed to a better optimum for the earlier directions.
      Candidate again = TryShrunk(larger, larger.score + MisfitCharge(larger.score));
      if (again.score < rival) found_.back() = std::move(again);
    }
    found_.push_back(std::move(larger));
    if (found_.back().score < rival) Enrich(found_.back());
  }

  // The guess may have had a poor last direction where one input was missing.
  void Regrow(Index smaller) {
    for (const Start& start : WithOneMoreInput(problem_, found_[smaller])) {
      Candidate larger = TryStart(start, found_[smaller].score);
      Enrich(larger);
      if (larger.score < found_[smaller + 1].score) found_[smaller + 1] = std::move(larger);
    }
  }

  // A link that uses up its bumps leaves signal that would pass for noise, as in a simulator's
  // runs. If more bumps then gain much, all later fits get them.
  void Enrich(Candidate& last) {
    if (shape_.density > 1 || last.saturation < kSaturated) return;
    const BumpShape rich{{}, kRichDensity};
    Candidate richer = Fit({last.inputs, last.directions}, last.family, rich, last.score);
    if (richer.score > last.score - kJitter - MisfitCharge(last.score)) return;
    shape_ = rich;
    last = std::move(richer);
    tried_.push_back({last.score, {last.inputs, last.directions}});
  }

  Candidate Fit(const Start& start, const Family& family, const BumpShape& shape,
                double rival) const {
    if (fixed_.empty()) return FitFrom(problem_, start, family, shape, rival);
    return Polish(problem_, Begin(problem_, fixed_, start.directions, family, shape), rival);
  }

  Candidate Try(const Start& start, Index family, double rival) {
    Candidate candidate = Fit(start, families_[family], shape_, rival);
    tried_.push_back({candidate.score, {candidate.inputs, candidate.directions}});
    family_of_[candidate.link.LawNames()] = family;
    return candidate;
  }

  // Under the usual family and one more.
  Candidate TryBoth(const Start& start, Index family, double rival) {
    Candidate best = Try(start, usual_, rival);
    if (family == usual_) return best;
    Candidate other = Try(start, family, std::min(rival, best.score));
    return other.score < best.score ? other : best;
  }

  // Under the larger fit's own law too, or its last direction would be credited with that law's
  // gain.
  Candidate TryShrunk(const Candidate& larger, double rival) {
    Candidate smaller =
        TryBoth(Shrunk(problem_, larger), family_of_[larger.link.LawNames()], rival);
    if (IsLookupTable(problem_, smaller)) smaller.score = std::max(smaller.score, 0.0);
    return smaller;
  }

  // Another law may have become the usual one only because a tested start's input was missing.
  Candidate TryStart(const Start& start, double rival) {
    return TryBoth(start, start.tested ? 0 : usual_, rival);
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
      // Starts that grew from one fit differ in the last direction alone, so a smaller gap tells.
      const double gap = next.start.needed > 0 ? kJitter : kDecisive;
      if (next.score > ranked[0].score + gap && !Weak(best) && !next.start.tested) continue;
      Candidate candidate = TryStart(next.start, std::min(rival, best.score));
      if (candidate.score < best.score) best = std::move(candidate);
    }
    const bool promising = best.score < rival + (close_race_ ? kJitter : 0);
    // Weakened evidence would choose a law by chance, and with it other directions.
    return promising && fixed_.empty() ? Race(std::move(best), rival) : best;
  }

  Candidate Race(Candidate best, double rival) {
    const double usual_score = best.score;
    const Start start{best.inputs, best.directions};
    Index winner = usual_;
    close_race_ = false;
    const bool shaped = !Weak(best) && ResidualsKeepTheirShape(problem_, best);
    for (Index f = 0; f < static_cast<Index>(families_.size()); ++f) {
      if (f == usual_ || (families_[f].last_resort && !close_race_)) continue;
      if (shaped && !HasLocations(problem_, families_[f])) continue;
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

  // Other directions from which k could be fitted, the likeliest first.
  std::vector<Matrix> Alternatives(Index k) const {
    std::vector<Scored> ranked = tried_;
    std::stable_sort(ranked.begin(), ranked.end(),
                     [](const Scored& a, const Scored& b) { return a.score < b.score; });
    for (const Start& start : starts_) ranked.push_back({0, start});
    std::vector<Matrix> alternatives;
    for (const Scored& next : ranked) {
      if (next.start.directions.cols() >= k) alternatives.push_back(next.start.directions);
    }
    return alternatives;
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
  std::map<std::string, Index> family_of_;  // By the names of its laws.
  Index usual_ = 0;
  BumpShape shape_;
  Indices fixed_;                 // If there are any, every fit has just these inputs.
  bool close_race_ = false;       // Whether another family came near the usual one last time.
  bool exact_ = false;            // Whether the fit is strong, and shows no hint of misfit.
  std::vector<Candidate> found_;  // The best with 1, 2, ... directions.
  std::vector<Scored> tried_;
};

}  // namespace

double MisfitCharge(double score) {
  return std::clamp(-kPrior.misfit_share * score, 0.0, kPrior.most_misfit);
}

Findings Search(Problem& problem) { return Searcher(problem).Run(); }

}  // namespace lsgdr::adaptive
