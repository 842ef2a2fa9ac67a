#include "adaptive/all_rows.h"

#include <utility>

#include "statistics/groups.h"
#include "target/stored_link.h"

namespace lsgdr::adaptive {
namespace {

// Enough for a sandwich that is good to a few percent.
constexpr Index kGroupSets = 512;

class LikelihoodSums {
 public:
  explicit LikelihoodSums(const Archive& plan)
      : link_(ReadLink(plan.Part("link."))),
        directions_(plan.Array("directions")),
        scales_(plan.Array("scales")),
        mimicked_(plan.Has("mimicked") ? &plan.Array("mimicked") : nullptr) {}

  void Add(const Block& block, Archive& sums) const {
    Rows rows = block;
    Matrix& x = rows.x;
    const Vector& weights = rows.weights;
    x.array().rowwise() /= scales_.transpose().array();
    const Matrix& coefficients = link_.coefficients;
    const Evaluation at =
        link_.Evaluate(Multiply(x, directions_), rows, Matrix::Zero(x.rows(), coefficients.cols()));
    if (mimicked_ != nullptr) return AddGroupScores(rows, at, sums);
    sums.Sum("loss", 1)(0) += at.loss;
    sums.Sum("coefficients", coefficients.rows(), coefficients.cols()) +=
        WeightedProduct(at.features, weights, at.scores);
    sums.Sum("directions", directions_.rows(), directions_.cols()) +=
        WeightedProduct(x, weights, at.gradients);
  }

 private:
  void AddGroupScores(const Rows& rows, const Evaluation& at, Archive& sums) const {
    const Indices sets = DealGroups(rows.extras.at("group"), kGroupSets);
    const Matrix scores = GroupScores(rows.x - Multiply(at.features, *mimicked_),
                                      rows.weights.asDiagonal() * at.gradients, sets);
    sums.Sum("sets", kGroupSets, scores.cols()).topRows(scores.rows()) += scores;
  }

  Link link_;
  const Matrix& directions_;
  Vector scales_;
  const Matrix* mimicked_;  // If there is one, the groups' scores are summed in place of the rest.
};

const Pass kLikelihood("adaptive.likelihood", Pass::Make<LikelihoodSums>);

Archive Plan(const Problem& problem, const Matrix& directions, const Link& link) {
  Archive plan;
  plan.SetPart("link.", link.ToArchive());
  plan.Set("directions", directions);
  plan.Set("scales", problem.scales);
  return plan;
}

// From the weights of a pass to those of the problem.
double WeightScale(const Sample& sample, const Problem& problem, double ratio) {
  return ratio * problem.rows() / static_cast<double>(sample.total_rows);
}

Totals SumLikelihoods(const Data& data, const Sample& sample, const Problem& problem,
                      const Matrix& directions, const Link& link, double ratio) {
  const double scale = WeightScale(sample, problem, ratio);
  const Archive sums =
      SumRows(data, sample, kLikelihood, Plan(problem, directions, link), problem.context);
  return {scale * sums.Array("loss")(0), scale * sums.Array("coefficients"),
          scale * sums.Array("directions")};
}

}  // namespace

Candidate FitAllRows(const Data& data, const Sample& sample, const Problem& problem,
                     Candidate candidate, double ratio) {
  double left = 0.6;
  const auto sum = [&](const Matrix& directions, const Link& link) {
    left *= 0.7;
    problem.context.Stage(1 - left);
    return SumLikelihoods(data, sample, problem, directions, link, ratio);
  };
  candidate.inputs = Range(problem.inputs());
  return PolishOnSums(problem, std::move(candidate), sum, ratio);
}

Candidate BeginOnAllRows(const Data& data, const Sample& sample, const Problem& problem,
                         const Vector& direction) {
  const double ratio = sample.total_effective_rows / sample.effective_rows;
  const auto sum = [&](const Matrix& directions, const Link& link) {
    return SumLikelihoods(data, sample, problem, directions, link, ratio);
  };
  return BeginOnSums(problem, direction, sum, ratio);
}

AllRows DescribeAllRows(const Data& data, const Sample& sample, const Problem& problem,
                        const Candidate& candidate, double ratio) {
  return {ratio, [&, ratio](const Matrix& mimicked) -> Matrix {
            Archive plan = Plan(problem, candidate.directions, candidate.link);
            plan.Set("mimicked", mimicked);
            const Archive sums =
                SumRows(data, sample, kLikelihood, std::move(plan), problem.context);
            return WeightScale(sample, problem, ratio) * sums.Array("sets");
          }};
}

}  // namespace lsgdr::adaptive
