// Fits one gradient field, choosing each input's width and penalty by cross-validation.
#pragma once

#include <vector>

#include "data/sample.h"
#include "lsgdr/field.h"

namespace lsgdr {

struct Search {
  Vector sigmas;  // Decreasing.
  Vector lambdas;
  std::vector<Indices> folds;
};

struct TunedField {
  GradientField field;
  // The entries of a TuningSummary, under their names.
  Archive summary;
};

// Tunes on the sample and estimates from all of the data. It ends at the share `done` of the fit.
TunedField FitField(const Data& data, const Sample& sample, const KernelBasis& basis,
                    const Search& search, const GradientField* density, double done,
                    Context& context);

}  // namespace lsgdr
