// Each round scores all inputs in one pass, reads the best of them into memory in a second, and
// there adds them one at a time, since each one found changes the scores of the rest.
#include "screening/screening.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "screening/responses.h"
#include "screening/scores.h"
#include "statistics/groups.h"
#include "statistics/importances.h"

namespace lsgdr {
namespace {

constexpr Index kMostRounds = 6;
// Each input that is found joins a regression. Any more are kept without being fitted.
constexpr Index kMostFound = 40;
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

class Screener {
 public:
  Screener(const Data& data, const Survey& survey, const ScreeningOptions& options,
           Context& context)
      : data_(data),
        survey_(survey),
        options_(options),
        context_(context),
        searched_(static_cast<double>(survey.frame.columns.size())),
        threshold_(std::log(kExpectedNoise / searched_)),
        log_p_(Vector::Zero(survey.frame.mean.size())),
        found_(options.given) {}

  // p_any rests on the first round, the only one whose scores owe nothing to a choice of inputs.
  Screening Run() {
    Draw(found_);
    const double evidence = Explore();
    while (AddFromSample() && rounds_ < kMostRounds) Explore();
    const Index count =
        std::max({options_.least_kept, Discoveries(), 2 * static_cast<Index>(found_.size())});
    found_.resize(std::min<std::size_t>(found_.size(), options_.most_kept));
    return {WithWholeInputs(Best(std::min(count, options_.most_kept))), log_p_.array().exp(),
            static_cast<Index>(searched_), std::min(1.0, searched_ * std::exp(evidence))};
  }

 private:
  // Scores all inputs and reads the best. Returns the least log p-value of those not yet found.
  double Explore() {
    const Archive plan = Plan(survey_.frame.columns);
    const Archive sums = SumAll(plan);
    double least = ScoreAll(plan, sums);
    Draw(Best(static_cast<Index>(found_.size()) + kCandidates));
    // Only a sample with columns shows the copies, and how alike a group's rows are.
    if (rounds_ == 0 && (Copies() > 1 || sample_.schema().group)) least = ScoreAll(plan, sums);
    context_.Progress(1 - std::exp2(-static_cast<double>(++rounds_)));
    // The sample counts copies of a row once, which a pass cannot.
    return sample_.whole ? ScoreSample().minCoeff() : least;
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
    sample_shapes_.reset();
  }

  // For blocks that hold these columns of x.
  Archive Plan(const Indices& columns) const {
    Archive plan =
        Responses::Fit(sample_, TakeColumns(sample_.x, PositionsIn(sample_.frame.columns, found_)));
    plan.SetIndices("found", PositionsIn(columns, found_));
    return plan;
  }

  // For the sample's columns, in sums over `ratio` times as many rows as it has.
  Repetition InGroups(const Archive& plan, double ratio) const {
    const Indices groups = GroupsOf(sample_);
    if (groups.empty()) return {};
    const Responses::Values values = Responses(plan).At(
        TakeColumns(sample_.x, PositionsIn(sample_.frame.columns, found_)), sample_);
    Matrix tested(sample_.count(), values.residuals.cols() + values.products.cols());
    tested.leftCols(values.residuals.cols()) = values.residuals;
    tested.rightCols(values.products.cols()) = values.products;
    tested.array().colwise() *= sample_.weights.array();
    const Vector together = GroupSums(tested, groups).colwise().squaredNorm();
    const Vector apart = tested.colwise().squaredNorm();
    return {1, GroupCorrelations(sample_.x, sample_.weights, groups),
            ratio * (together.array() / (apart.array() + 1e-200) - 1).max(0.0)};
  }

  // How many times the rows of a pass outnumber the distinct ones, in effect.
  double Copies() const {
    const double copies = survey_.effective_rows / sample_.effective_rows;
    return sample_.whole && sample_.count() < survey_.rows ? std::max(copies, 1.0) : 1;
  }

  // The first pass over these rows also sets their `shapes`.
  Archive SumScores(const Data& data, const Frame& frame, Index rows, Archive plan,
                    std::unique_ptr<InputShapes>& shapes) {
    if (!shapes) plan.SetCount("with_powers", 1);
    Archive sums = SumRows(data, frame, rows, kScoreSums, std::move(plan), context_);
    if (!shapes) shapes = std::make_unique<InputShapes>(sums);
    return sums;
  }

  Archive SumAll(Archive plan) {
    return SumScores(data_, survey_.frame, survey_.rows, std::move(plan), shapes_);
  }

  double ScoreAll(const Archive& plan, const Archive& sums) {
    const Indices& columns = survey_.frame.columns;
    Repetition repetition = InGroups(plan, sample_.total_effective_rows / sample_.effective_rows);
    repetition.copies = Copies();
    // A pass does not measure how alike each input is in a group, so all count as the sample's
    // most.
    if (sample_.schema().group) {
      const double most = repetition.alike.size() > 0 ? repetition.alike.maxCoeff() : 1;
      repetition.alike.setConstant(static_cast<Index>(columns.size()), most);
    }
    Vector log_p = shapes_->LogPValues(sums, repetition);
    for (const Index position : PositionsIn(columns, found_)) log_p(position) = 0;
    Record(columns, log_p);
    return log_p.minCoeff();
  }

  // For the sample's columns, with 0 for those already found.
  Vector ScoreSample() {
    const Archive plan = Plan(sample_.frame.columns);
    const Data held = sample_.AsData();
    const Archive sums = SumScores(held, IdentityFrame(held.schema()), 0, plan, sample_shapes_);
    Vector log_p = sample_shapes_->LogPValues(sums, InGroups(plan, 1));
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

  Indices WithWholeInputs(Indices kept) const {
    if (options_.inputs.empty()) return kept;
    const Indices& columns = survey_.frame.columns;
    for (const Indices& positions : ColumnsOfInputs(options_.inputs, columns)) {
      Indices missing;
      for (const Index position : positions) {
        if (!Holds(kept, columns[position])) missing.push_back(columns[position]);
      }
      if (missing.size() < positions.size() &&
          static_cast<Index>(kept.size() + missing.size()) <= options_.most_kept)
        kept.insert(kept.end(), missing.begin(), missing.end());
    }
    std::sort(kept.begin(), kept.end());
    return kept;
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
  std::unique_ptr<InputShapes> shapes_;
  std::unique_ptr<InputShapes> sample_shapes_;
};

}  // namespace

Screening ScreenInputs(const Data& data, const Survey& survey, const ScreeningOptions& options,
                       Context& context) {
  return Screener(data, survey, options, context).Run();
}

}  // namespace lsgdr
