#include "adaptive/all_rows.h"

#include <utility>

#include "target/stored_link.h"

namespace lsgdr::adaptive {
namespace {

class LikelihoodSums {
 public:
  explicit LikelihoodSums(const Archive& plan)
      : link_(ReadLink(plan.Part("link."))),
        directions_(plan.Array("directions")),
        fences_(plan.Part("fences.")) {}

  void Add(const Block& block, Archive& sums) const {
    Rows rows = block;
    Matrix& x = rows.x;
    Vector& weights = rows.weights;
    fences_.Apply(x, weights);
    const Matrix& coefficients = link_.coefficients;
    const Evaluation at =
        link_.Evaluate(Multiply(x, directions_), rows, Matrix::Zero(x.rows(), coefficients.cols()));
    sums.Sum("loss", 1)(0) += at.loss;
    sums.Sum("coefficients", coefficients.rows(), coefficients.cols()) +=
        WeightedProduct(at.features, weights, at.scores);
    sums.Sum("directions", directions_.rows(), directions_.cols()) +=
        WeightedProduct(x, weights, at.gradients);
  }

 private:
  Link link_;
  const Matrix& directions_;
  Fences fences_;
};

const Pass kLikelihood("adaptive.likelihood", Pass::Make<LikelihoodSums>);

}  // namespace

Candidate FitAllRows(const Data& data, const Sample& sample, const Problem& problem,
                     Candidate candidate, double ratio) {
  const double scale = ratio * problem.rows() / static_cast<double>(sample.total_rows);
  double left = 0.6;
  const auto sum = [&](const Matrix& directions, const Link& link) {
    left *= 0.7;
    problem.context.Stage(1 - left);
    Archive plan;
    plan.SetPart("link.", link.ToArchive());
    plan.Set("directions", directions);
    plan.SetPart("fences.", problem.fences.ToArchive());
    const Archive sums = SumRows(data, sample, kLikelihood, std::move(plan), problem.context);
    return Totals{scale * sums.Array("loss")(0), scale * sums.Array("coefficients"),
                  scale * sums.Array("directions")};
  };
  candidate.inputs = Range(problem.inputs());
  return PolishOnSums(problem, std::move(candidate), sum, ratio);
}

}  // namespace lsgdr::adaptive
