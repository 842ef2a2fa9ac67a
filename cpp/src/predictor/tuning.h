// Chooses a term's kernel by marginal likelihood, at a cost that does not grow with the rows.
#pragma once

#include <optional>

#include "predictor/descent.h"
#include "predictor/term.h"

namespace lsgdr::predictor {

// Variances are in units of the noise's.
struct Tuning {
  Matrix warps;  // With the learned scales.
  Amplitudes amplitudes;
  double linear = 0;  // The variance of the constant, and of all slopes together.
  // The effective number of parameters that were tuned, for each value of y that tuned them.
  double freedom = 0;
  double nuisance = 0;  // As in Batch.
  bool settled = true;
  Vector scales;           // Those that were learned, one a coordinate.
  Vector widths = {};      // As in Term.
  double first_value = 0;  // The Optimum::value of the first search.
};

// With more coordinates than this, they share one scale.
inline constexpr Index kMostScales = 256;
// Few rows and centres cover a space of up to this many.
inline constexpr Index kFewCoordinates = 4;

// From the best point for these unscaled `warps`, which `values` of y chose.
Tuning TuningAt(const Optimum& optimum, const Matrix& warps, double values);

// `spread` is the prior standard deviation of the logarithms of the coordinates' scales. If it is
// 0, they share one scale and are not warped.
Tuning Tune(const Problem& problem, const Coordinates& coordinates, double spread);

// Likewise, but nothing unless the first search is clearly better than that of `rival` was.
std::optional<Tuning> TuneAgainst(const Problem& problem, const Coordinates& coordinates,
                                  double spread, const Tuning& rival);

// A kernel on Distance::kAxial, starting from the result of Tune for the same coordinates.
Tuning TuneAxial(const Problem& problem, const Coordinates& coordinates, const Tuning& euclidean);

}  // namespace lsgdr::predictor
