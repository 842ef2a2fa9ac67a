// Each round scores all inputs in one pass, reads the best of them into memory in a second, and
// there adds them one at a time, since each one found changes the scores of the rest.
#include "screening/screening.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "screening/responses.h"
#include "screening/scores.h"

namespace lsgdr {
namespace {

constexpr Index kMostRounds = 6;
// Each input that is found joins a regression. Any more are kept without being fitted.
constexpr Index kMostFound = 40;
constexpr Index kGuesses = 3;
constexpr Index kCandidates = 40;
constexpr Index kSampleRows = 5000;
// An input is found when fewer noise inputs than this are expected to score as well. A false
// finding costs little, since the caller selects again.
constexpr double kExpectedNoise = 0.3;
// Many weak inputs are kept together, at this false discovery rate.
constexpr double kDiscoveryRate = 0.5;

bool Holds(const Indices& list, Index value) {
  return std::find(list.begin(), list.end(), value) != list.end();
}

Indices PositionsIn(const Indices& ascending, const Indices& values) {
  Indices positions;
  for (const Index value : values) {
    positions.push_back(std::lower_bound(ascending.begin(), ascending.end(), value) -
                        ascending.begin());
  }
  return positions;
}

class Search {
 public:
  Search(const Data& data, const Survey& survey, const ScreeningOptions& options, Context& context)
      : data_(data),
        survey_(survey),
        options_(options),
        context_(context),
        searched_(static_cast<double>(survey.frame.columns.size())),
        threshold_(std::log(kExpectedNoise / searched_)),
        log_p_(Vector::Zero(survey.frame.mean.size())) {}

  // p_any allows for the better of two searches.
  Screening Run() {
    Draw({});
    double evidence = Explore();
    Grow();
    if (static_cast<Index>(found_.size()) <= kGuesses) evidence = std::min(evidence, Guess());
    const Index count =
        std::max({options_.least_kept, Discoveries(), 2 * static_cast<Index>(found_.size())});
    found_.resize(std::min<std::size_t>(found_.size(), options_.most_kept));
    return {Best(std::min(count, options_.most_kept)), log_p_.array().exp(),
            static_cast<Index>(searched_), std::min(1.0, 2 * searched_ * std::exp(evidence))};
  }

 private:
  // Scores all inputs and reads the best. Returns the least log p-value of those not yet found.
  double Explore() {
    const double least = ScoreAll();
    Draw(Best(static_cast<Index>(found_.size()) + kCandidates));
    context_.Progress(1 - std::exp2(-static_cast<double>(++rounds_)));
    // The sample counts copies of a row once, which a pass cannot.
    return sample_.whole ? ScoreSample().minCoeff() : least;
  }

  void Grow() {
    while (AddFromSample() && rounds_ < kMostRounds) Explore();
  }

  // Inputs that act together can each fall short alone. So the next best are taken on trust for a
  // round, and stay if they uncover others.
  double Guess() {
    const Indices found = found_;
    const Vector log_p = log_p_;
    for (const Index column : Best(static_cast<Index>(found.size()) + kGuesses)) {
      if (!Holds(found, column)) found_.push_back(column);
    }
    Draw(Best(0));
    const std::size_t trusted = found_.size();
    const double evidence = Explore();
    Grow();
    if (found_.size() == trusted) {
      found_ = found;
      log_p_ = log_p;
    }
    return evidence;
  }

  // By the rule of Benjamini and Hochberg.
  Index Discoveries() const {
    Vector sorted = log_p_;
    std::sort(sorted.begin(), sorted.end());
    Index count = std::min(sorted.size(), static_cast<Index>(searched_));
    while (count > 0 &&
           std::exp(sorted(count - 1)) > kDiscoveryRate * static_cast<double>(count) / searched_)
      --count;
    return count;
  }

  void Draw(Indices columns) {
    SampleOptions sampling;
    sampling.most_rows = kSampleRows;
    sampling.least_rows = 2;
    sampling.seed = options_.seed;
    sampling.columns = std::move(columns);
    sample_ = DrawSample(data_, survey_, sampling, context_);
  }

  // For blocks that hold these columns of x.
  Archive Plan(const Indices& columns) const {
    Archive plan =
        Responses::Fit(sample_, TakeColumns(sample_.x, PositionsIn(sample_.frame.columns, found_)));
    plan.SetIndices("found", PositionsIn(columns, found_));
    return plan;
  }

  double ScoreAll() {
    const Indices& columns = survey_.frame.columns;
    Archive plan = Plan(columns);
    if (!shapes_) plan.SetCount("with_powers", 1);
    const Archive sums =
        SumRows(data_, survey_.frame, survey_.rows, kScoreSums, std::move(plan), context_);
    if (!shapes_) shapes_.emplace(sums);
    Vector log_p = shapes_->LogPValues(sums);
    for (const Index position : PositionsIn(columns, found_)) log_p(position) = 0;
    Record(columns, log_p);
    return log_p.minCoeff();
  }

  // For the sample's columns, with 0 for those already found.
  Vector ScoreSample() const {
    Archive plan = Plan(sample_.frame.columns);
    plan.SetCount("with_powers", 1);
    Archive sums;
    ScoreSums(plan).Add({sample_}, sums);
    Vector log_p = InputShapes(sums).LogPValues(sums);
    for (const Index position : PositionsIn(sample_.frame.columns, found_)) log_p(position) = 0;
    return log_p;
  }

  // A found input keeps the p-value with which it entered.
  void Record(const Indices& columns, const Vector& log_p) {
    for (Index j = 0; j < log_p.size(); ++j) {
      if (!Holds(found_, columns[j])) log_p_(columns[j]) = log_p(j);
    }
  }

  // Whether any input was found, with room for more.
  bool AddFromSample() {
    const std::size_t before = found_.size();
    while (static_cast<Index>(found_.size()) < std::min(kMostFound, options_.most_kept)) {
      context_.Check();
      const Vector log_p = ScoreSample();
      Index best = 0;
      const bool passes = log_p.minCoeff(&best) < threshold_;
      if (sample_.whole) Record(sample_.frame.columns, log_p);
      if (!passes) return found_.size() > before;
      found_.push_back(sample_.frame.columns[best]);
      log_p_(found_.back()) = std::min(log_p_(found_.back()), log_p(best));
    }
    return false;
  }

  // The found inputs and the best of the others, up to `count` in all, ascending.
  Indices Best(Index count) const {
    Indices order = survey_.frame.columns;
    std::stable_sort(order.begin(), order.end(),
                     [&](Index a, Index b) { return log_p_(a) < log_p_(b); });
    Indices best = found_;
    for (const Index column : order) {
      if (static_cast<Index>(best.size()) >= count) break;
      if (!Holds(found_, column)) best.push_back(column);
    }
    std::sort(best.begin(), best.end());
    return best;
  }

  const Data& data_;
  const Survey& survey_;
  const ScreeningOptions& options_;
  Context& context_;
  double searched_;
  double threshold_;  // Of log p.
  Vector log_p_;      // For every column of x.
  Indices found_;     // Columns of x, in the order of their entry.
  Index rounds_ = 0;
  Sample sample_;
  std::optional<InputShapes> shapes_;
};

}  // namespace

Screening ScreenInputs(const Data& data, const Survey& survey, const ScreeningOptions& options,
                       Context& context) {
  return Search(data, survey, options, context).Run();
}

}  // namespace lsgdr
