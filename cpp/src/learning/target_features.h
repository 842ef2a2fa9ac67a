// Functions of y whose conditional means show its location, spread, shape and edges.
#pragma once

#include "linalg/dense.h"

namespace lsgdr {

inline constexpr double kPi = 3.141592653589793;
inline constexpr Index kDensityKernels = 20;
inline constexpr Index kMostClassGroups = 64;

// The first `count` of seven: y with outliers pulled in, and waves and edges in the rank of y.
Matrix RankFeatures(const Vector& y, const Vector& weights, Index count);

// Of each column, at evenly spaced levels from 0.005 to 0.995.
Matrix TrimmedQuantiles(const Matrix& y);
// The winsorised columns, followed by waves in their ranks. Given the quantiles, each row's depend
// on that row alone, so a pass can compute them.
Matrix QuantileFeatures(const Matrix& quantiles, const Matrix& y, Index waves);

// Gaussian kernels at a grid of y's values, cut down to their principal components. The width is in
// standard deviations of y's rank scores.
Matrix DensityKernels(const Vector& y, const Vector& weights, double width);

// A column for each group of classes. `groups` has an entry for each class.
Matrix Indicators(const Vector& codes, const Indices& groups);
// For each class, its group from 0 on. The rarest of very many classes share one, and classes
// without rows join the first.
Indices GroupClasses(const Vector& codes, Index classes, const Vector& weights);

}  // namespace lsgdr
