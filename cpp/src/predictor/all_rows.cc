#include "predictor/all_rows.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "linalg/triangular.h"

namespace lsgdr::predictor {
namespace {

constexpr Index kRefittedCentres = 128;
constexpr Index kRowsAtOnce = 64;

std::string Prefix(std::size_t term) { return "term" + std::to_string(term) + "."; }

class ResidualSums {
 public:
  explicit ResidualSums(const Archive& plan) : plan_(plan), offsets_(plan.Array("offsets")) {
    while (plan.Has(Prefix(terms_.size()) + "weights")) {
      terms_.push_back(
          Term::Read(plan.Part(Prefix(terms_.size())), plan.Count("inputs"), offsets_.size()));
    }
  }

  void Add(const Block& block, Archive& sums) const {
    const Matrix targets = EncodeTargets(block, offsets_);
    AddProduct(sums.Sum("targets", targets.cols()), targets.transpose(), block.weights);
    sums.Sum("weight", 1)(0) += block.weights.sum();
    for (std::size_t t = 0; t < terms_.size(); ++t) {
      const Matrix& whitener = plan_.Array(Prefix(t) + "whitener");
      const Index size = whitener.rows();
      for (Index first = 0; first < targets.rows(); first += kRowsAtOnce) {
        const Index count = std::min(kRowsAtOnce, targets.rows() - first);
        const Matrix features = terms_[t].Features(block.x.middleRows(first, count).transpose());
        const Vector roots = block.weights.segment(first, count).cwiseSqrt();
        const Matrix residuals =
            targets.middleRows(first, count) - Multiply(features.transpose(), terms_[t].weights);
        Matrix white = MultiplyLower(whitener, features.topRows(size));
        white.array().rowwise() *= roots.array().transpose();
        AddLowerGram(sums.Sum(Prefix(t) + "gram", size, size), white);
        AddProduct(sums.Sum(Prefix(t) + "moments", size, targets.cols()), white,
                   roots.asDiagonal() * residuals);
      }
    }
  }

 private:
  const Archive& plan_;
  Vector offsets_;
  std::vector<Term> terms_;
};

const Pass kResidualSums("predictor.residuals", Pass::Make<ResidualSums>);

void Refit(FittedTerm& fitted, const Matrix& gram, const Matrix& moments, double growth) {
  const Index size = gram.rows();
  std::map<double, Cholesky> factors;
  for (Index t = 0; t < moments.cols(); ++t) {
    const double penalty = growth * fitted.penalties(t);
    if (factors.count(penalty) == 0) factors.emplace(penalty, FactorSafely(gram, penalty));
    const Matrix step = factors.at(penalty).Solve(moments.col(t) -
                                                  penalty * fitted.white_weights.col(t).head(size));
    fitted.term.weights.col(t).head(size) +=
        Multiply(fitted.whitener.topLeftCorner(size, size).transpose(), step);
  }
}

}  // namespace

Vector FitAllRows(const Data& data, const Problem& problem, const std::vector<FittedTerm*>& terms) {
  Archive plan;
  plan.Set("offsets", problem.offsets);
  plan.SetCount("inputs", problem.sample.x.cols());
  for (std::size_t t = 0; t < terms.size(); ++t) {
    const Term& term = terms[t]->term;
    const Index size = std::min(term.features(), term.plain_features() + kRefittedCentres);
    plan.SetPart(Prefix(t), term.ToArchive());
    plan.Set(Prefix(t) + "whitener", terms[t]->whitener.topLeftCorner(size, size));
  }
  const Archive sums =
      SumRows(data, problem.sample, kResidualSums, std::move(plan), problem.context);
  // More rows of the same groups say little that is new, so the penalty for each row is kept.
  const double growth = problem.has_groups() ? static_cast<double>(problem.sample.total_rows) /
                                                   static_cast<double>(problem.sample.count())
                                             : 1;
  for (std::size_t t = 0; t < terms.size(); ++t) {
    Refit(*terms[t], sums.Array(Prefix(t) + "gram"), sums.Array(Prefix(t) + "moments"), growth);
  }
  return sums.Array("targets") / sums.Number("weight");
}

}  // namespace lsgdr::predictor
