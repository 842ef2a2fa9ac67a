#include "adaptive/estimate.h"

#include <algorithm>
#include <utility>

#include "adaptive/all_rows.h"
#include "adaptive/ranking.h"
#include "adaptive/selection.h"

namespace lsgdr::adaptive {
namespace {

Vector Importances(const Problem& problem, const Link& link, const Indices& columns,
                   const Matrix& loadings) {
  std::vector<Indices> inputs;
  for (const Index input : problem.support.InputsOf(columns))
    inputs.push_back(problem.support.inputs()[input]);
  Vector importances = LinkImportances(link, problem.x, loadings, problem.weights, inputs,
                                       problem.options.seed, problem.context);
  if (problem.misfit_effect == 1) return importances;
  // An input may matter mostly through what the directions leave out.
  const Vector unreduced = UnreducedImportances(problem, inputs);
  return importances / (importances.sum() + 1e-200) + unreduced / (unreduced.sum() + 1e-200);
}

// `loadings` on `columns` are near those of `fit`, whose link has no intercepts.
Estimate Describe(const Inference& inference, const Candidate& fit, const Indices& columns,
                  const Matrix& loadings, const Matrix& scatter) {
  const Problem& problem = inference.problem;
  const Ordering ordering = OrderDirections(problem, fit.link, Multiply(problem.x, fit.directions));
  // Made orthonormal in turn, so that the leading directions keep their span.
  const Matrix scaled = loadings.array().colwise() / problem.fences.scale().array();
  const Matrix to_orthonormal = Whitener(Gram(scaled.transpose()), 0);
  const Matrix from_orthonormal = Multiply(Multiply(scaled, to_orthonormal).transpose(), scaled);
  const Matrix mixing = Multiply(
      to_orthonormal,
      Orthonormalise(Multiply(from_orthonormal, ordering.axes.leftCols(to_orthonormal.cols()))));
  return {Multiply(scaled, mixing), ordering.eigenvalues.head(mixing.cols()),
          Assess(inference, columns, loadings, mixing, scatter),
          Importances(problem, fit.link, columns, loadings)};
}

Conclusion FromAllRows(const Data& data, const Sample& sample, const Problem& problem,
                       const Findings& findings) {
  const Candidate& chosen = findings.chosen;
  Candidate fit = WithoutIntercepts(problem, chosen);
  const double ratio = sample.total_effective_rows / sample.effective_rows;
  if (sample.whole || problem.sample_suffices) {
    return {Describe(Inference(problem, chosen), fit, chosen.inputs, findings.averaged,
                     findings.scatter),
            fit};
  }
  fit = FitAllRows(data, sample, problem, std::move(fit), ratio);
  const Inference inference(problem, fit, DescribeAllRows(data, sample, problem, fit, ratio));
  const Indices inputs = problem.options.select_inputs ? SelectInputs(inference) : fit.inputs;
  return {Describe(inference, fit, inputs, inference.Loadings(inputs), findings.scatter), fit};
}

// Adds directions of the learned metric, for more components than the likelihood fits.
void Extend(Estimate& estimate, const Matrix& metric, Index components) {
  const Index fitted = estimate.directions.cols();
  if (components <= fitted) return;
  Matrix all(metric.rows(), fitted + metric.cols());
  all << estimate.directions, metric;
  all = Orthonormalise(std::move(all));
  Indices kept;
  for (Index c = 0;
       c < all.cols() && static_cast<Index>(kept.size()) < std::min(components, metric.cols());
       ++c) {
    if (!all.col(c).isZero()) kept.push_back(c);
  }
  estimate.directions = TakeColumns(all, kept);
}

}  // namespace

Conclusion Conclude(const Data& data, const Sample& sample, const Problem& problem,
                    const Findings& findings, Index components) {
  Conclusion conclusion = FromAllRows(data, sample, problem, findings);
  Extend(conclusion.estimate, findings.metric.array().colwise() / problem.fences.scale().array(),
         components);
  return conclusion;
}

}  // namespace lsgdr::adaptive
