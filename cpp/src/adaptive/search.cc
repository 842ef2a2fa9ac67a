#include "adaptive/search.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "adaptive/averaging.h"
#include "adaptive/misfit.h"
#include "adaptive/plane.h"
#include "adaptive/resize.h"
#include "adaptive/selection.h"
#include "adaptive/smoother.h"
#include "adaptive/starts.h"

namespace lsgdr::adaptive {
namespace {

// The score for each row of a fit that leaves a fiftieth of the variance.
constexpr double kNoiseless = -4;
// A link that uses this share of its narrow bumps' freedom is tried with this many times the bumps.
constexpr double kSaturated = 0.7;
constexpr double kRichDensity = 2.5;
// Starts that explain all but this much of each other's variance lead to the same optimum.
constexpr double kSameStart = 0.15;
// The smoother's guess looks this many directions beyond its best.
constexpr Index kLookAhead = 2;

struct RankedStart {
  double score;
  Start start;
};

// The variance of the projections on `first` that those on `second` do not explain.
double Distance(const Problem& problem, const Matrix& first, const Matrix& second) {
  return static_cast<double>(first.cols()) -
         Multiply(first.transpose(), Multiply(problem.covariance, second)).squaredNorm();
}

// The starts that have k directions, the most promising first.
std::vector<RankedStart> Ranked(const Problem& problem, const std::vector<Start>& starts, Index k) {
  std::vector<RankedStart> ranked;
  for (const Start& start : starts) {
    if (start.directions.cols() < k) continue;
    ranked.push_back({0, start});
    ranked.back().start.directions = start.directions.leftCols(k);
  }
  RunSmoothers(problem, static_cast<Index>(ranked.size()), [&](Index s) {
    // Rounded, so that starts with the same span keep their order.
    ranked[s].score = std::round(QuickScore(problem, ranked[s].start));
  });
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](const RankedStart& a, const RankedStart& b) { return a.score < b.score; });
  return ranked;
}

// The starts at the number of directions that the smoother prefers.
std::vector<RankedStart> Guess(const Problem& problem, const std::vector<Start>& starts,
                               Index most) {
  std::vector<RankedStart> best = Ranked(problem, starts, 1);
  for (Index k = 2; k <= most && k <= best[0].start.directions.cols() + kLookAhead; ++k) {
    std::vector<RankedStart> ranked = Ranked(problem, starts, k);
    if (ranked[0].score > best[0].score + kDecisive) break;
    if (ranked[0].score < best[0].score) best = std::move(ranked);
  }
  return best;
}

// The prior under which few inputs matter, as SearchDimensions takes it.
class SparsePrior {
 public:
  explicit SparsePrior(Problem& problem)
      : problem_(problem),
        asked_(problem.options.components),
        starts_(FindStarts(problem)),
        most_(std::min({starts_[0].directions.cols(), kMostDirections,
                        asked_ == kAuto ? kMostDirections : asked_})) {
    ListFamilies();
  }

  Findings Search() {
    Context& context = problem_.context;
    context.Progress(0.2);
    Path<Candidate> path = SearchDimensions(*this, asked_, most_, context, 0.5);
    const Misfit misfit = MisfitOf(path.Chosen(asked_));
    if (misfit.effect > 1) {
      Temper(path, misfit.effect);
      path = SearchDimensions(*this, asked_, most_, context, 0.8);
    }
    std::vector<Vector> gains;
    gains.reserve(path.fits.size());
    for (const Candidate& fit : path.fits) gains.push_back(SetGains(problem_, fit));
    const Candidate& chosen = path.Chosen(asked_);
    Findings findings{{path.Scores(), GapErrors(problem_, gains, path.Best()), trace_},
                      chosen,
                      chosen.directions,
                      starts_[1].directions,
                      Matrix(chosen.directions.size(), 0)};
    // A fit that is no better than none has no span to average, and an exact one has one optimum.
    if (chosen.score < 0 && (misfit.suspected || shape_.density > 1))
      AverageSpans(problem_, starts_, findings);
    if (NeedsPlane(problem_, chosen.dimension()))
      IncludeBestPlane(problem_, path.fits[1], findings);
    return findings;
  }

  Candidate First() {
    const std::vector<RankedStart> guesses = Guess(problem_, starts_, most_);
    const Index k = guesses[0].start.directions.cols();
    if (problem_.y.cols() > 1 || !problem_.groups.empty()) {
      const Candidate pilot = Fit(guesses[0].start, 0, shape_, kNoRival);
      problem_.weights /= std::max(1.0, Inference(problem_, pilot).dispersion);
      ListFamilies();
    }
    Candidate best = BestOf(guesses, kNoRival);
    if (problem_.trusted.size() > 0 &&
        Improve(best, Fit(LineStart(problem_, best.directions, k), 0, shape_, best.score)))
      family_ = 0;
    TryMoreBumps(best);
    if (!IsWeak(problem_, best)) return best;
    local_ = LocalStarts(problem_);
    Improve(best, BestOf(Ranked(problem_, local_, k), best.score));
    return best;
  }

  Candidate Smaller(const Candidate& fit, double rival) {
    Start start = Shrunk(problem_, fit);
    // An input that was not worth a loading in each of more directions may be worth fewer. Where
    // most inputs are in use, it costs little to select again from all.
    if (2 * static_cast<Index>(fit.inputs.size()) > problem_.inputs())
      start.inputs = Range(problem_.inputs());
    return Fit(start, family_, shape_, rival);
  }

  Candidate Larger(const Candidate& fit, double rival) {
    std::vector<Start> starts = Grown(problem_, fit);
    if (rival == kNoRival || starts.empty() || IsWeak(problem_, fit)) {
      starts.insert(starts.end(), starts_.begin(), starts_.end());
      starts.insert(starts.end(), local_.begin(), local_.end());
    }
    // Half of the charge, so that a near miss is still scored fairly.
    Candidate larger =
        BestOf(Ranked(problem_, starts, fit.dimension() + 1), rival - MisfitCharge(rival) / 2);
    if (larger.score < fit.score) TryMoreBumps(larger);
    return larger;
  }

 private:
  static bool Improve(Candidate& best, Candidate other) {
    if (!(other.score < best.score)) return false;
    best = std::move(other);
    return true;
  }

  Candidate Fit(const Start& start, Index family, const BumpShape& shape, double rival) {
    const Indices& inputs = fixed_.empty() ? start.inputs : fixed_;
    Candidate fit = Begin(problem_, inputs, start.directions, families_[family], shape);
    fit = fixed_.empty() ? PolishAndSelect(problem_, std::move(fit), start.needed, rival)
                         : Polish(problem_, std::move(fit), rival);
    trace_ += TraceLine(start.name, fit, static_cast<Index>(fit.inputs.size()), fit.score);
    return fit;
  }

  // Tries the present family from each start that leads somewhere new, and then the other families.
  Candidate BestOf(const std::vector<RankedStart>& ranked, double rival) {
    Candidate best;
    std::vector<Matrix> reached;
    for (const auto& [score, start] : ranked) {
      const auto near = [&, &from = start.directions](const Matrix& directions) {
        return Distance(problem_, from, directions) < kSameStart;
      };
      // The smoother flatters the starts that it led to, so it is trusted on strong signals only.
      const bool hopeless =
          score > ranked[0].score + kDecisive && !IsWeak(problem_, best) && !start.tested;
      if (hopeless || std::any_of(reached.begin(), reached.end(), near)) continue;
      Candidate fit = Fit(start, family_, shape_, std::min(rival, best.score));
      reached.push_back(fit.directions);
      Improve(best, std::move(fit));
    }
    // Tempered evidence would choose a law by chance, and with it other directions.
    if (best.score < rival && fixed_.empty()) TryOtherFamilies(best);
    return best;
  }

  void TryOtherFamilies(Candidate& best) {
    const Start start{"other law", best.inputs, best.directions};
    const Index tried = family_;
    const double contested_below = best.score + 2 * kDecisive;
    const bool shaped = !IsWeak(problem_, best) && ResidualsKeepTheirShape(problem_, best);
    bool contested = false;
    for (Index f = 0; f < static_cast<Index>(families_.size()); ++f) {
      if (f == tried || (families_[f].last_resort && !contested)) continue;
      if (shaped && !HasLocations(problem_, families_[f])) continue;
      Candidate fit = Fit(start, f, shape_, best.score);
      contested = contested || fit.score < contested_below;
      if (Improve(best, std::move(fit))) family_ = f;
    }
  }

  // A link that uses up its bumps leaves signal that would pass for noise, as in a simulator's
  // runs. If more bumps then gain much, all later fits get them.
  void TryMoreBumps(Candidate& fit) {
    if (shape_.density > 1 || fit.saturation < kSaturated) return;
    const BumpShape rich{{}, kRichDensity};
    Candidate richer = Fit({"more bumps", fit.inputs, fit.directions}, family_, rich, fit.score);
    if (richer.score > fit.score - kScoreNoise - MisfitCharge(fit.score)) return;
    shape_ = rich;
    fit = std::move(richer);
  }

  // With random effects, also sets the score that the fits are measured from.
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

  // Only a law that learns the size of the noise is sharpened by misfit. Without noise, or where
  // the link wants more bumps and every input is a direction, it is the link that falls short.
  // Groups already say which rows repeat each other.
  Misfit MisfitOf(const Candidate& fit) const {
    if (!fit.link.AveragesOver(0) || IsWeak(problem_, fit) ||
        fit.score < kNoiseless * problem_.rows() || !problem_.groups.empty() ||
        (shape_.density > 1 && static_cast<Index>(fit.inputs.size()) == fit.dimension()))
      return {};
    return MeasureMisfit(problem_, fit);
  }

  // Divides the weights by the effect of misfit. That is a reason for fewer directions, not for
  // fewer inputs, so later fits keep those of each fit as far as the best before any charge.
  void Temper(const Path<Candidate>& path, double effect) {
    const std::vector<Candidate>& fits = path.fits;
    problem_.untempered_score =
        path.Scores()(path.Chosen(asked_).dimension() - 1) / problem_.rows();
    problem_.misfit_effect = effect;
    problem_.weights /= effect;
    const auto lower = [](const Candidate& a, const Candidate& b) { return a.score < b.score; };
    const auto last =
        asked_ == kAuto ? std::min_element(fits.begin(), fits.end(), lower) : fits.end() - 1;
    for (auto fit = fits.begin(); fit <= last; ++fit)
      fixed_.insert(fixed_.end(), fit->inputs.begin(), fit->inputs.end());
    fixed_ = problem_.support.WholeInputs(fixed_);
    most_ = std::min(most_, Whitened(problem_, fixed_).rank());
    shape_ = {};
    ListFamilies();
  }

  Problem& problem_;
  Index asked_;
  std::vector<Start> starts_;
  std::vector<Start> local_;
  Index most_;
  std::vector<Family> families_;
  Index family_ = 0;  // That of the best fit so far,
  BumpShape shape_;   // and the shape of its bumps.
  Indices fixed_;     // If there are any, every fit has just these inputs.
  std::string trace_;
};

}  // namespace

Findings Search(Problem& problem) { return SparsePrior(problem).Search(); }

}  // namespace lsgdr::adaptive
