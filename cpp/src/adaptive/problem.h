// The sample as every step of the search sees it.
#pragma once

#include <cstdint>

#include "adaptive/covariates.h"
#include "adaptive/support.h"
#include "data/sample.h"
#include "lsgdr/adaptive.h"
#include "statistics/weighted.h"
#include "target/target_type.h"

namespace lsgdr::adaptive {

// x is the sample's over `scales`, and the weights sum to the effective number of rows.
//
// What the rows of a group share goes into random intercepts if y has a location that varies within
// the groups, and there are no covariates. If not, the weights are divided by the design effect.
struct Problem : Rows {
  // `searched` counts the inputs that the sample's were screened from.
  Problem(const Sample& sample, const AdaptiveOptions& options, Index searched, Context& context,
          Covariates adjusted = {});

  // The same rows with z for x. Its columns have mean 0 and unit covariance.
  Problem WithWhiteInputs(Matrix z) const;

  Index inputs() const { return x.cols(); }
  double rows() const { return weights.sum(); }
  bool has_random_effects() const { return has_intercepts || !covariates.empty(); }

  Covariates covariates;
  Vector scales;  // The units in which all loadings have the same prior.
  const TargetType& target;
  Indices groups;  // As GroupsOf gives them.
  bool has_intercepts = false;
  // What steps that know nothing of the intercepts must divide the weights by.
  double design_effect = 1;
  // A pass has no random effects. So it cannot adjust for covariates, and with large groups all
  // rows of long data say less than the sample does.
  bool sample_suffices = false;
  // The score of y with random effects and no x. Search sets it, and candidates are measured from
  // it.
  double null_score = 0;
  // If Search divided the weights for misfit: by how much, and each row's score before it did.
  double misfit_effect = 1;
  double untempered_score = 0;
  // As TrustedWeights gives them: empty unless a rare category accounts for far values of y.
  Vector trusted;
  Matrix covariance;
  SupportPrior support;
  Matrix responses;  // Functions of y, less what covariates explain, with unit covariance.
  Indices centres;   // The rows that carry the kernels of the first look.
  const AdaptiveOptions& options;
  Context& context;
};

// Whether the family's laws all have a location that a group's intercept can move.
bool HasLocations(const Problem& problem, const Family& family);

// Some of the inputs, whitened. Collinear ones give fewer columns than there are inputs.
struct Whitened {
  Whitened(const Problem& problem, const Indices& inputs);

  Index rank() const { return x.cols(); }
  // Orthonormal columns here whose projections are nearest to those on `directions`.
  Matrix Locate(const Problem& problem, const Matrix& directions) const;

  Matrix map;  // x = problem.x map. The other inputs' rows are zero.
  Matrix x;
};

}  // namespace lsgdr::adaptive
