// The search over the number of directions, which sparse and dense loadings share.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "adaptive/polish.h"

namespace lsgdr::adaptive {

// The likelihood fits at most this many directions.
inline constexpr Index kMostDirections = 12;

// What a search says of each number of directions.
struct Evidence {
  // With 1, 2, ... directions: up to as many as the options ask for, or else to one more than is
  // best. Empty if no direction could be fitted.
  Vector scores;
  // The standard errors of the gaps to the lowest of them, from that with no directions on.
  Vector errors;
  std::string trace;  // As AdaptiveSummary has it.
};

// A line of the trace.
std::string TraceLine(const char* start, const Candidate& fit, Index inputs, double score);

// What each direction after the first pays, if the best score is `score`.
double MisfitCharge(double score);
// The scores with those charges. A fit that failed, and so has no score, is ranked last.
Vector Charged(Vector scores);

// Twice the log score of the fit less that of y alone, summed over each of some fixed and
// independent sets of rows.
Vector SetGains(const Problem& problem, const Candidate& fit);
// Evidence::errors, from those of each fit. A fit that failed has none.
Vector GapErrors(const Problem& problem, const std::vector<Vector>& gains, Index best);

// The best fit with 1, 2, ... directions.
template <typename Fit>
struct Path {
  Index size() const { return static_cast<Index>(fits.size()); }
  Vector Scores() const {
    return Charged(Vector::NullaryExpr(size(), [&](Index i) { return fits[i].score; }));
  }
  Index Best() const {
    Index best = 0;
    Scores().minCoeff(&best);
    return best;
  }
  // With as many directions as were asked for, or else as is best.
  const Fit& Chosen(Index asked) const { return asked == kAuto ? fits[Best()] : fits.back(); }

  std::vector<Fit> fits;
};

// From a first fit, drops directions down to one, and then adds them for as long as that gains, up
// to `most`. The prior on the loadings does the fitting:
//   First(), with as many directions as it expects;
//   Smaller(fit, rival) and Larger(fit, rival), with one fewer or more. They may give up once it
//   is plain that they will not beat the score `rival`.
template <typename Prior>
auto SearchDimensions(Prior& prior, Index asked, Index most, Context& context, double progress) {
  auto first = prior.First();
  Path<decltype(first)> path;
  if (first.score == kNoRival) return path;
  auto& fits = path.fits;
  fits.resize(first.dimension());
  fits.back() = std::move(first);
  context.Progress(progress - 0.1);

  for (Index k = path.size() - 1; k > 0 && fits[k].score < kNoRival; --k) {
    const Index best = path.Best();
    const double saved = MisfitCharge(fits[best].score) * static_cast<double>(best + 1 - k);
    fits[k - 1] = prior.Smaller(fits[k], fits[best].score + saved);
  }
  while (path.size() < most && (asked != kAuto || path.Best() + 1 == path.size())) {
    const bool needed = asked != kAuto && path.size() + 1 == most;
    auto larger = prior.Larger(fits.back(), needed ? kNoRival : fits.back().score);
    if (larger.score == kNoRival) break;
    if (larger.score < fits.back().score) {
      // The gain may be owed to a better optimum for the earlier directions.
      auto again = prior.Smaller(larger, larger.score + MisfitCharge(larger.score));
      if (again.score < fits.back().score) fits.back() = std::move(again);
    }
    fits.push_back(std::move(larger));
  }
  context.Progress(progress);
  return path;
}

}  // namespace lsgdr::adaptive
