// The hot loops, as one table of functions over plain pointers for each instruction set.
// Matrices are column-major unless they come with two strides.
#pragma once

#include <cstddef>
#include <cstdint>

namespace lsgdr::kernels {

using Size = std::ptrdiff_t;

// A "padded" matrix has a leading dimension that is a multiple of this, and zeros below its rows.
inline constexpr Size kPadding = 8;
// A product adds its terms in runs of this many.
inline constexpr Size kStripDepth = 128;
// Exponents stop here, so that products of two kernel values are never subnormal and slow.
inline constexpr double kLeastExponent = -300.0;

struct Strided {
  const double* data;
  Size row_stride;
  Size col_stride;
};

// c = scale a b, or c += scale a b, with a of m x k and b of k x n.
struct Product {
  Size m, n, k;
  Strided a, b;
  double* c;
  Size c_stride;
  double scale;
  bool accumulate;
  bool lower_only;  // Entries above the diagonal are then unspecified.
};

// out(i, j) = f(scale in(i, j) + row_term(i) + col_term(j)). Terms may be null, and out may be in.
struct OuterSum {
  Size rows, cols;
  const double* in;
  Size in_stride;
  double scale;
  const double* row_term;
  const double* col_term;
  double* out;
  Size out_stride;
};

// out = (x - mean) map', with x of rows x inputs and map of outputs x inputs.
struct CentredProduct {
  Size rows, inputs, outputs;
  Strided x;
  const double* mean;
  Strided map;
  double* out;
  Size out_row_stride, out_col_stride;
};

// out = x less the weighted mean of each column, with no gaps between its columns. `moments`
// receives three numbers for each: that mean, and the mean square and mean size of what is left.
struct Centring {
  Size rows, cols;
  Strided x;
  const double* shares;
  double* out;
  double* moments;
};

// Long loops call it between their steps, and it may throw.
using Pause = void (*)();

// The points in one leaf of a neighbour tree.
inline constexpr Size kLeafPoints = 64;

// Each of `count` rows has `width` partners among the columns of `points`, which has `dims` rows.
struct Partners {
  Size dims, width, count;
  const Size* columns;  // width x count.
  const double* points;
};

// c += a' diag(weights) b, with a of rows x m and b of rows x n.
struct WeightedDots {
  Size rows, m, n;
  const double* a;
  Size a_stride;
  const double* weights;
  const double* b;
  Size b_stride;
  double* c;
  Size c_stride;
  bool lower_only;  // Entries above the diagonal are then unspecified.
};

// out(i, l) = exp(-precisions(l) |row i of points - row l of centres|^2 / 2).
struct Bumps {
  Size rows, dims, count;
  const double* points;
  const double* centres;
  const double* precisions;
  double* out;
  Size out_stride;
};

inline constexpr int kMostGaussians = 6;

// Values under a mixture of `count` Gaussians and outliers, as in learning/mixture.h.
struct MixtureRows {
  Size rows, count;
  const double *values, *variances, *outliers, *weights;
  const double *log_heights, *means, *precisions;
  double outlier_chance;
  // Either this receives the three lowest moments of each Gaussian's rows about its mean,
  double* moments;
  // or these receive the scores, and the log-likelihood is returned.
  double *location_scores, *scale_scores;
};

// Replaces each squared distance, for r^2 that plus `softening`, by
// exp(-r) (pole / r + constant + linear r + quadratic r^2) + bell exp(bell_rate r^2).
struct Radial {
  Size rows, cols;
  double* values;
  Size stride;
  // If not null, only each column's first entry is written: the results' sum with these weights.
  const double* weights;
  double softening, pole, constant, linear, quadratic, bell, bell_rate;
};

// Each row of a, which is rows x dims, with each column of b, which is dims x cols. Their gap
// along an axis is t + max(width - t, 0)^3 / (3 width^2) - width / 3, for the absolute difference
// t.
struct PointPairs {
  Size rows, cols, dims;
  const double* a;
  Size a_stride;
  Strided b;
  const double* widths;
};

struct Table {
  const char* name;
  void (*multiply)(const Product&);
  void (*exponential)(const OuterSum&);
  void (*positive_part)(const OuterSum&);
  void (*centre)(const Centring&);
  // out = a * b elementwise, floored at exp(kLeastExponent).
  void (*floored_product)(Size count, const double* a, const double* b, double* out);
  // Reduces a padded, fully stored symmetric matrix to Q' a Q = tridiagonal. Q is the product of
  // the reflectors I - v v', which replace the columns of a. `work` holds 3 * stride values.
  void (*tridiagonalise)(Size n, double* a, Size stride, double* diagonal, double* off_diagonal,
                         double* work, Pause);
  // x = x Q, or x = x Q' if transposed, for a padded x of n columns.
  void (*apply_reflectors)(Size n, const double* reflectors, Size stride, bool transposed,
                           double* x, Size x_stride, Pause);
  // Leaves a tridiagonal matrix's eigenvalues in `diagonal` and multiplies the padded x by its
  // eigenvectors. False if it does not converge.
  bool (*diagonalise)(Size n, double* diagonal, double* off_diagonal, double* x, Size x_stride,
                      Pause);
  // Writes the squared distances from `query` to the rows of a kLeafPoints x dims `leaf`. Bit i of
  // the result says whether distance i is at most `bound`.
  std::uint64_t (*leaf_distances)(Size dims, const double* leaf, const double* query, double bound,
                                  double* out);
  // out(e, j) = vectors(:, j) . partner e of j.
  void (*partner_dots)(const Partners&, const double* vectors, double* out);
  // out(:, j) = the sum over e of scalars(e, j) times partner e of j.
  void (*partner_sums)(const Partners&, const double* scalars, double* out);
  // Returns the sum of w log(1 + exp(-y t)) for y = +-1. Half of each term's first derivative
  // replaces t, and half of its second goes to `curvature`.
  double (*logistic_loss)(Size count, const double* y, const double* w, double* t,
                          double* curvature);
  void (*project_centred)(const CentredProduct&);
  void (*logarithm)(const OuterSum&);
  void (*softmax_rows)(Size rows, Size cols, double* logits);
  void (*gaussian_bumps)(const Bumps&);
  double (*mixture)(const MixtureRows&);
  void (*add_weighted_dots)(const WeightedDots&);
  // For a square b of at most kStripDepth rows, with zeros below its diagonal.
  void (*multiply_upper)(const Product&);
  // The padded `stack` holds L L' above an identity, and receives L above the transpose of its
  // inverse. The entries above L's diagonal are unspecified. False if there is no such L.
  bool (*factor_and_invert)(Size n, double* stack, Size stride);
  void (*radial)(const Radial&);
  // out(i, j) = the sum of the gaps along all axes.
  void (*axial_distances)(const PointPairs&, double* out, Size stride);
  // out(j, p) = the sum over i of factors(i, j) times the gap along axis p.
  void (*axial_sums)(const PointPairs&, const double* factors, double* out);
};

extern const Table kBaseline;
extern const Table kAvx2;
extern const Table kAvx512;

// The best table for this processor.
const Table& Active();

}  // namespace lsgdr::kernels
