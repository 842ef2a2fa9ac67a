#include "adaptive/selection.h"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "selection/folds.h"
#include "statistics/chi_squared.h"

namespace lsgdr::adaptive {
namespace {

// Selection seldom changes the inputs more than twice.
constexpr int kMostSelections = 5;

// The fitted inputs, and those that might join them.
Indices Pool(const Inference& inference) {
  const Problem& problem = inference.problem;
  const auto count = static_cast<Index>(problem.support.inputs().size());
  if (static_cast<double>(inference.hessian.rows()) < 0.25 * problem.rows()) return Range(count);
  Indices pool = problem.support.InputsOf(inference.fitted);
  const Indices entries = inference.Entries(inference.fitted);
  const Matrix inverse = Cholesky(Submatrix(inference.hessian, entries, entries)).Inverse();
  for (const Index input : OtherRows(count, pool)) {
    const Addition addition(inference.hessian, inference.side, entries, inverse,
                            inference.Entries(problem.support.inputs()[input]));
    if (ChiSquaredTail(Wald(addition.loadings, addition.covariance), addition.loadings.size()) <
        0.02)
      pool.push_back(input);
  }
  return pool;
}

// Backward elimination gives nested sets of inputs.
class Elimination {
 public:
  Elimination(const Inference& inference, Indices pool)
      : inference_(inference), support_(inference.problem.support), pool_(std::move(pool)) {
    Indices entries;
    for (const Index input : pool_) {
      firsts_.push_back(static_cast<Index>(entries.size()));
      const Indices own = inference.Entries(support_.inputs()[input]);
      entries.insert(entries.end(), own.begin(), own.end());
    }
    firsts_.push_back(static_cast<Index>(entries.size()));
    covariance_ = Cholesky(Submatrix(inference.hessian, entries, entries)).Inverse();
    loadings_ = Multiply(covariance_, TakeRows(inference.side, entries));
  }

  // Lowers `least` and sets `best` if one of the sets has a lower cost.
  void Run(bool isolated_first, Index least_columns, double& least, Indices& best) {
    const auto size = static_cast<Index>(pool_.size());
    const double temper = std::max(inference_.dispersion, 1.0);
    Indices order = Range(size);
    Vector lost = Vector::Zero(size + 1);
    std::vector<Vector> sharpness(size);
    for (Index left = size; left > 0; --left) {
      inference_.problem.context.Check();
      // The input that is missed least goes to the end of those that are left.
      const auto rank = [&](Index i) {
        const Index p = order[i];
        return std::pair(isolated_first && !support_.Isolated(pool_[p]),
                         Statistic(p) / static_cast<double>(Size(p)));
      };
      std::pair weakest(rank(0), Index{0});
      for (Index i = 1; i < left; ++i) weakest = std::min(weakest, std::pair(rank(i), i));
      std::swap(order[weakest.second], order[left - 1]);
      lost(left - 1) = lost(left) + Statistic(order[left - 1]) / temper;
      sharpness[left - 1] = Remove(order[left - 1]) / temper;
    }

    // Under a Gaussian prior that shares the directions' lengths among the columns that are kept.
    const Index k = inference_.dimension();
    Array precisions(firsts_.back());
    Index entries = 0;
    Indices inputs;
    for (Index i = 0; i < size; ++i) {
      inputs.push_back(pool_[order[i]]);
      precisions.segment(entries, sharpness[i].size()) = sharpness[i];
      entries += sharpness[i].size();
      const Index columns = entries / k;
      if (columns < std::max(k, least_columns)) continue;
      const Array relative = precisions.head(entries) / static_cast<double>(columns);
      const double cost = lost(i + 1) + ((1 + relative).log() + relative / (1 + relative)).sum() +
                          support_.Cost(inputs);
      if (cost <= least) least = cost, best = inputs;
    }
  }

 private:
  Index Size(Index p) const { return firsts_[p + 1] - firsts_[p]; }
  Matrix Own(Index p) const { return covariance_.block(firsts_[p], firsts_[p], Size(p), Size(p)); }

  double Statistic(Index p) const {
    const Cholesky own(Own(p), 1e-100);
    return own.ok() ? own.Whiten(loadings_.segment(firsts_[p], Size(p)).transpose()).squaredNorm()
                    : 1e100;
  }

  // Returns the eigenvalues of the input's precision times the directions' squared lengths.
  Vector Remove(Index p) {
    const Index k = inference_.dimension();
    const Index size = Size(p);
    Matrix root = Matrix::Zero(size, size);
    const Matrix whitener = Whitener(Own(p), 1e-14);
    root.leftCols(whitener.cols()) = whitener;
    const Matrix reach = Multiply(covariance_.middleCols(firsts_[p], size), root);
    loadings_ -= Multiply(reach, Multiply(root.transpose(), loadings_.segment(firsts_[p], size)));
    AddProduct(covariance_, reach, reach.transpose(), -1);
    const Matrix lengths = Gram(inference_.directions.transpose());
    Matrix scaled(size, size);
    for (Index first = 0; first < size; first += k)
      scaled.middleRows(first, k) = Multiply(lengths, root.middleRows(first, k));
    return Spectrum(Multiply(root.transpose(), scaled)).values.cwiseMax(0);
  }

  const Inference& inference_;
  const SupportPrior& support_;
  Indices pool_;
  Indices firsts_;  // The first entry of each of the pool's inputs, and then the end.
  Matrix covariance_;
  Vector loadings_;
};

}  // namespace

Indices SelectInputs(const Inference& inference, Index least_columns) {
  const SupportPrior& support = inference.problem.support;
  Indices best = Pool(inference);
  Elimination elimination(inference, best);
  double least = std::numeric_limits<double>::infinity();
  if (support.has_strata()) Elimination(elimination).Run(true, least_columns, least, best);
  elimination.Run(false, least_columns, least, best);
  return support.ColumnsOf(best);
}

Candidate PolishAndSelect(const Problem& problem, Candidate best, Index needed, double rival) {
  if (!problem.options.select_inputs) return Polish(problem, std::move(best), rival);
  const Index k = best.dimension();
  // The rival's score, and about what dropping inputs could save.
  const auto hope = [&] {
    const Index spare = static_cast<Index>(best.inputs.size()) - std::max(k, needed);
    return rival + kPrior.loading * static_cast<double>(k * std::max<Index>(spare, 0));
  };
  const double first_hope = hope();
  best = Polish(problem, std::move(best), first_hope);
  Index least_columns = 0;
  for (int round = 0; round < kMostSelections && best.score < hope() + kScoreNoise; ++round) {
    const Inference inference(problem, best);
    Candidate next = best;
    next.inputs = SelectInputs(inference, least_columns);
    if (next.inputs == best.inputs || Whitened(problem, next.inputs).rank() < k) break;
    next.directions = inference.Loadings(next.inputs);
    next = Polish(problem, std::move(next), std::min(rival, best.score));
    if (next.score <= best.score) {
      best = std::move(next);
      continue;
    }
    // Where classes are nearly separable, the quadratic makes light of inputs that are needed. So
    // a third of those that it dropped come back.
    const auto kept = static_cast<Index>(next.inputs.size());
    const auto had = static_cast<Index>(best.inputs.size());
    if (next.score < best.score + kDecisive || had < kept + 2) break;
    least_columns = kept + (had - kept + 2) / 3;
  }
  return best;
}

}  // namespace lsgdr::adaptive
