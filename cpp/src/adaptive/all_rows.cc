#include "adaptive/all_rows.h"

#include <utility>

#include "data/table.h"

namespace lsgdr::adaptive {
namespace {

class LikelihoodSums {
 public:
  explicit LikelihoodSums(const Archive& plan)
      : link_(plan.Part("link.")),
        directions_(plan.Array("directions")),
        bulk_(plan.Part("bulk.")) {}

  void Add(const Block& block, Archive& sums) const {
    Matrix x = block.x;
    Vector weights = block.weights;
    bulk_.Apply(x, weights);
    const Matrix& coefficients = link_.coefficients;
    const Evaluation at = link_.Evaluate(Multiply(x, directions_), block.y, weights,
                                         Matrix::Zero(x.rows(), coefficients.cols()));
    sums.Sum("loss", 1)(0) += at.loss;
    sums.Sum("coefficients", coefficients.rows(), coefficients.cols()) +=
        WeightedProduct(at.features, weights, at.scores);
    sums.Sum("directions", directions_.rows(), directions_.cols()) +=
        WeightedProduct(x, weights, at.gradients);
  }

 private:
  Link link_;
  const Matrix& directions_;
  Bulk bulk_;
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
    plan.SetPart("bulk.", problem.bulk.ToArchive());
    const Archive sums = SumRows(data, sample, kLikelihood, std::move(plan), problem.context);
    return Totals{scale * sums.Array("loss")(0), scale * sums.Array("coefficients"),
                  scale * sums.Array("directions")};
  };
  candidate.inputs = Range(problem.inputs());
  return PolishOnSums(problem, std::move(candidate), sum, ratio);
}

}  // namespace lsgdr::adaptive
