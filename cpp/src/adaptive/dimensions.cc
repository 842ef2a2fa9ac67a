#include "adaptive/dimensions.h"

#include <algorithm>
#include <cmath>

#include "runtime/random.h"
#include "runtime/require.h"
#include "statistics/groups.h"

namespace lsgdr::adaptive {
namespace {

// A standard error from this many sets is good to 7%.
constexpr Index kScoredSets = 100;

Indices ScoredSets(const Problem& problem) {
  const Index units = CountGroups(problem.groups, problem.count());
  Indices set_of_unit = Random(0).Permutation(units);
  for (Index& set : set_of_unit) set %= kScoredSets;
  if (problem.groups.empty()) return set_of_unit;
  Indices sets;
  for (const Index group : problem.groups) sets.push_back(set_of_unit[group]);
  return sets;
}

}  // namespace

std::string TraceLine(const char* start, const Candidate& fit, Index inputs, double score) {
  return Join(start, "\t", fit.link.LawNames(), "\t", fit.dimension(), "\t", inputs, "\t",
              std::round(score), "\n");
}

double MisfitCharge(double score) {
  return std::clamp(-kPrior.misfit_share * score, 0.0, kPrior.most_misfit);
}

Vector Charged(Vector scores) {
  const double least = scores.minCoeff();
  const double charge = MisfitCharge(least);
  const double failed =
      std::max(least, 0.0) + charge * static_cast<double>(scores.size()) + kDecisive;
  for (Index i = 0; i < scores.size(); ++i)
    scores(i) = scores(i) < kNoRival ? scores(i) + charge * static_cast<double>(i) : failed;
  return scores;
}

// Laws see y on different scales, so only their gains over y alone can be compared.
Vector SetGains(const Problem& problem, const Candidate& fit) {
  const Matrix z = Multiply(problem.x, fit.directions);
  const Evaluation fitted = fit.EvaluateAt(problem, z);
  Link flat(fit.link.basis, z, problem, fit.family);
  Evaluation alone;
  alone.latents.setZero(problem.count(), flat.coefficients.cols());
  for (const bool settled : {false, true}) flat.RefitLaws(alone, problem, alone.latents, settled);

  const Indices sets = ScoredSets(problem);
  std::vector<Indices> members(CountGroups(sets, problem.count()));
  for (Index i = 0; i < problem.count(); ++i) members[sets[i]].push_back(i);
  const Rows targets{Matrix(problem.count(), 0), problem.y, problem.weights, problem.classes,
                     problem.extras};
  return Vector::NullaryExpr(static_cast<Index>(members.size()), [&](Index set) {
    const Rows rows = targets.Take(members[set]);
    const auto loss = [&](const Link& link, const Matrix& latents, const Matrix& variances) {
      Evaluation at;
      at.latents = TakeRows(latents, members[set]);
      link.Rescore(at, rows, TakeRows(variances, members[set]));
      return at.loss;
    };
    return 2 * (loss(flat, alone.latents, alone.latents) -
                loss(fit.link, fitted.latents, fit.latent_variances));
  });
}

Vector GapErrors(const Problem& problem, const std::vector<Vector>& gains, Index best) {
  const Vector shares = GroupSums(problem.weights, ScoredSets(problem)) / problem.rows();
  const auto sets = static_cast<double>(shares.size());
  const auto error = [&](const Vector& gaps) {
    return (gaps - gaps.sum() * shares).norm() *
           std::sqrt(problem.misfit_effect * sets / (sets - 1));
  };
  return Vector::NullaryExpr(static_cast<Index>(gains.size()) + 1, [&](Index k) {
    return error(k > 0 && gains[k - 1].size() > 0 ? gains[best] - gains[k - 1] : gains[best]);
  });
}

}  // namespace lsgdr::adaptive
