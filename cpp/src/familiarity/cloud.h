// The training rows as a cloud of points: its main axes, and how far out held-out rows lie. Points
// are columns of a model's standardised inputs.
#pragma once

#include "archive/archive.h"

namespace lsgdr::familiarity {

// The prefix of a model's entries about its training rows.
inline constexpr const char* kPrefix = "familiarity.";
// In the caller's units: a row for each feature, with the least and the most of its values.
inline constexpr const char* kRanges = "familiarity.ranges";
inline constexpr Index kMostAxes = 32;

// Squared.
struct Distances {
  double along;  // Hotelling's T^2.
  double off;    // Q.
};

struct Axes {
  static Axes Read(const Archive& part, Index inputs);
  void Write(Archive& part) const;

  // It allocates nothing.
  Distances Of(const double* point) const;

  Vector centre;
  Matrix directions;  // Orthonormal rows.
  Vector variances;
};

// The larger of the two distances, each in its own unit.
double Remoteness(Distances distances, Distances units);

class Cloud {
 public:
  Cloud(const Archive& part, Index inputs);

  double RemotenessOf(const double* point) const { return Remoteness(axes_.Of(point), units_); }
  double PValue(const double* point) const;
  // For each input, the fall in the sum of both distances if it alone took its best value.
  Vector Blame(const double* point) const;

 private:
  Axes axes_;
  Distances units_;
  Vector levels_;  // Of remoteness, ascending.
  Vector tails_;   // The p-value up to each level, and then that just beyond the last.
  Vector curvatures_;
};

// For each input: its least and its most, and what a squared step past each adds to the variance of
// a standardised y.
enum Limit : char { kLeast, kMost, kBelowRate, kAboveRate, kLimitParts };

// How unsure a regressor's mean is at a point beyond its training rows. Its methods allocate
// nothing.
class Extrapolation {
 public:
  struct Reach {
    double beyond = 0;   // The variance from passing the inputs' ranges, for a standardised y.
    double foreign = 0;  // The chance that the fit says nothing of the point.
  };

  Extrapolation(const Archive& part, Index inputs, Index outputs);

  Reach At(const double* point) const;
  // In the units of y squared.
  double Variance(Reach reach, Index output, double mean) const;

 private:
  Cloud cloud_;
  double usual_;  // Nearly all held-out rows are less remote.
  Matrix limits_;
  Matrix targets_;  // A row for each: its mean and its standard deviation.
};

}  // namespace lsgdr::familiarity
