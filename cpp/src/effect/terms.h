// The two estimates of the effect that a model blends, at rows in the caller's units.
#pragma once

#include "lsgdr/predictor.h"
#include "target/stored_link.h"

namespace lsgdr::effect {

// The mean of y, or the chance of its second class.
Vector MeanOf(const Predictor& predictor, const Matrix& x);
// What an outcome model reads: x, and then the treatment.
Matrix WithTreatment(const Matrix& x, const Vector& treatment);
// The outcome model's slope from one treatment to the other.
Vector Contrast(const Predictor& outcome, const Matrix& x, double low, double high);

// The link of a search on residuals, at the rows x.
struct LinkEffect {
  LinkEffect(const Projection& search, const StoredLink& stored, const Matrix& x);

  Vector values;
  // What their errors grow with: the mean square of z, for the link's own error, and the squared
  // slope, for that of the directions.
  Matrix sensitivities;
};

}  // namespace lsgdr::effect
