#include "adaptive/all_rows.h"

#include <cmath>
#include <utility>

#include "runtime/random.h"
#include "target/stored_link.h"

namespace lsgdr::adaptive {
namespace {

// Groups are dealt into this many sets, which are as independent as they are. So the sums stay
// small however many groups there are, and wherever their rows lie.
constexpr Index kGroupSets = 512;

class LikelihoodSums {
 public:
  explicit LikelihoodSums(const Archive& plan)
      : link_(ReadLink(plan.Part("link."))),
        directions_(plan.Array("directions")),
        fences_(plan.Part("fences.")),
        mimicked_(plan.Has("mimicked") ? &plan.Array("mimicked") : nullptr) {}

  void Add(const Block& block, Archive& sums) const {
    Rows rows = block;
    Matrix& x = rows.x;
    Vector& weights = rows.weights;
    fences_.Apply(x, weights);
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
    const Matrix& codes = rows.extras.at("group");
    Indices sets(rows.count());
    for (Index i = 0; i < rows.count(); ++i) {
      const auto code = static_cast<std::uint64_t>(std::fmod(std::abs(codes(i)), 0x1p63));
      sets[i] = Random(code).Below(kGroupSets);
    }
    const Matrix scores = GroupScores(rows.x - Multiply(at.features, *mimicked_),
                                      rows.weights.asDiagonal() * at.gradients, sets);
    sums.Sum("sets", kGroupSets, scores.cols()).topRows(scores.rows()) += scores;
  }

  Link link_;
  const Matrix& directions_;
  Fences fences_;
  const Matrix* mimicked_;  // If there is one, the groups' scores are summed in place of the rest.
};

const Pass kLikelihood("adaptive.likelihood", Pass::Make<LikelihoodSums>);

Archive Plan(const Problem& problem, const Matrix& directions, const Link& link) {
  Archive plan;
  plan.SetPart("link.", link.ToArchive());
  plan.Set("directions", directions);
  plan.SetPart("fences.", problem.fences.ToArchive());
  return plan;
}

// From the weights of a pass to those of the problem.
double WeightScale(const Sample& sample, const Problem& problem, double ratio) {
  return ratio * problem.rows() / static_cast<double>(sample.total_rows);
}

}  // namespace

Candidate FitAllRows(const Data& data, const Sample& sample, const Problem& problem,
                     Candidate candidate, double ratio) {
  const double scale = WeightScale(sample, problem, ratio);
  double left = 0.6;
  const auto sum = [&](const Matrix& directions, const Link& link) {
    left *= 0.7;
    problem.context.Stage(1 - left);
    const Archive sums =
        SumRows(data, sample, kLikelihood, Plan(problem, directions, link), problem.context);
    return Totals{scale * sums.Array("loss")(0), scale * sums.Array("coefficients"),
                  scale * sums.Array("directions")};
  };
  candidate.inputs = Range(problem.inputs());
  return PolishOnSums(problem, std::move(candidate), sum, ratio);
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
