// Columns that describe y, for the methods that regress them on x. Responses are centred.
#pragma once

#include "classic/rows.h"

namespace lsgdr::classic {

// Throws if y has too many columns or classes to give each a response.
void RequireFewTargets(const Method& method, const Schema& schema);

// A Gaussian kernel from the differences themselves: an outlier can make sigma so small beside y
// that GaussianKernel's expansion of the square would leave only rounding.
Matrix ExactKernel(const Eigen::Ref<const Matrix>& y, const Matrix& centres, double sigma);

Matrix MeanResponses(const Rows& rows);
// Gaussian kernels at a grid of each target's values, cut down to their principal components.
// The width is in standard deviations of y's rank scores.
Matrix DensityResponses(const Rows& rows, double width = 1);
// Columns whose inner products are a Gaussian kernel on y, or for classes whether labels agree.
Matrix KernelResponses(const WhitenedData& data, const Rows& rows, double sigma_y,
                       std::uint64_t seed);

}  // namespace lsgdr::classic
