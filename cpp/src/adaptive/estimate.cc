#include "adaptive/estimate.h"

#include <algorithm>
#include <utility>

#include "adaptive/all_rows.h"

namespace lsgdr::adaptive {
namespace {

// The eigenvectors of the mean outer product of the gradient of log p(y | x).
Estimate Describe(const Problem& problem, const Inference& inference, const Indices& inputs,
                  Matrix loadings) {
  loadings.array().colwise() /= problem.fences.scale().array();
  const Matrix to_orthonormal = Whitener(Gram(loadings.transpose()), 0);
  const Matrix from_orthonormal =
      Multiply(Multiply(loadings, to_orthonormal).transpose(), loadings);
  const Spectrum spectrum(
      Multiply(Multiply(from_orthonormal, inference.information()), from_orthonormal.transpose()));
  const Matrix mixing = Multiply(to_orthonormal, spectrum.vectors);
  return {Multiply(loadings, mixing), spectrum.values.cwiseMax(0),
          inference.Assess(inputs, Multiply(loadings, mixing), mixing)};
}

Conclusion FromAllRows(const Data& data, const Sample& sample, const Problem& problem,
                       const Findings& findings) {
  if (sample.whole)
    return {Describe(problem, Inference(problem, findings.chosen), findings.chosen.inputs,
                     findings.averaged),
            findings.chosen};
  const double ratio = sample.total_effective_rows / sample.effective_rows;
  const Candidate candidate = FitAllRows(data, sample, problem, findings.chosen, ratio);
  const Inference inference(problem, candidate, ratio);
  const Indices inputs =
      problem.options.select_inputs ? inference.SelectInputs() : candidate.inputs;
  return {Describe(problem, inference, inputs, inference.Loadings(inputs)), candidate};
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
