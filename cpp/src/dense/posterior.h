// The posterior of the loadings of all inputs, from the sample or from all rows.
#pragma once

#include "adaptive/estimate.h"
#include "dense/propagation.h"

namespace lsgdr::dense {

// Column a of each matrix is for the fit's regression a.
struct Posterior {
  Posterior(const Components& components, const Fit& fit);

  Matrix loadings;      // Of the standardised inputs.
  Matrix coefficients;  // Of the components,
  Matrix priors;        // with these prior variances, in units of the noise.
  Vector noises;
  Vector origin;     // z is the standardised inputs times loadings times the mixing, less this.
  double ratio = 1;  // How many times as many rows as the sample has went into it.
  bool converged = true;
};

// The prior variance of a loading outside the components' span, in their units, for each direction.
Vector OutsideVariances(const Components& components, const Posterior& posterior);
// The part of some loadings that is outside that span. Both are in the components' units.
Matrix Outside(const Components& components, const Matrix& loadings);

// With at least `count` directions: leading components follow the fitted ones.
adaptive::Estimate Describe(const Propagation& propagation, const Fit& fit,
                            const Posterior& posterior, Index count);

}  // namespace lsgdr::dense
