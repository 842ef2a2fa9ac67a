#include "classic/responses.h"

#include <algorithm>
#include <cmath>

#include "learning/target_features.h"
#include "runtime/require.h"
#include "target/target_type.h"

namespace lsgdr::classic {
namespace {

constexpr Index kMostTargets = 200;
constexpr Index kKernelRank = 100;

}  // namespace

void RequireFewTargets(const Method& method, const Schema& schema) {
  Require(std::max(schema.targets, schema.classes) <= kMostTargets, "y has ",
          std::max(schema.targets, schema.classes), schema.classes > 0 ? " classes" : " columns",
          ", but ", method.name, " takes at most ", kMostTargets, ". Use SIR, SAVE or DR.");
}

Matrix ExactKernel(const Eigen::Ref<const Matrix>& y, const Matrix& centres, double sigma) {
  Matrix kernel(y.rows(), centres.rows());
  for (Index c = 0; c < centres.rows(); ++c) {
    kernel.col(c) = (y.col(0).array() - centres(c, 0)).square();
    for (Index j = 1; j < y.cols(); ++j)
      kernel.col(c).array() += (y.col(j).array() - centres(c, j)).square();
  }
  ExpInPlace(kernel, -0.5 / std::max(sigma * sigma, 1e-300));
  return kernel;
}

Matrix MeanResponses(const Rows& rows) {
  RequireMemory(3 * static_cast<double>(rows.count()) * static_cast<double>(rows.classes), "y's ",
                rows.classes, " classes in ", rows.count(), " rows");
  return Centred(TargetTypeOf(rows.schema()).Outcomes(rows), rows.weights);
}

Matrix DensityResponses(const Rows& rows, double width) {
  if (rows.classes > 0) return MeanResponses(rows);
  RequireMemory(kDensityKernels * static_cast<double>(rows.y.size()), "y's ", rows.y.cols(),
                " column(s) in ", rows.count(), " rows");
  Matrix responses(rows.count(), kDensityKernels * rows.y.cols());
  Index filled = 0;
  for (const auto& target : rows.y.colwise()) {
    const Matrix kernels = DensityKernels(target, rows.weights, width);
    responses.middleCols(filled, kernels.cols()) = kernels;
    filled += kernels.cols();
  }
  return responses.leftCols(filled);
}

Matrix KernelResponses(const WhitenedData& data, const Rows& rows, double sigma_y,
                       std::uint64_t seed) {
  if (rows.classes > 0) return MeanResponses(rows);
  Random random(seed, 2);
  const Rows& tuning = data.tuning;
  const Matrix centres = Thin(tuning, kKernelRank, random).y;
  Matrix map = Whitener(ExactKernel(centres, centres, sigma_y), 1e-8);
  const Matrix features = Multiply(ExactKernel(tuning.y, centres, sigma_y), map);
  map = Multiply(map, MainComponents(Centred(features, tuning.weights), tuning.weights).vectors);
  constexpr Index kBlock = 1024;
  Matrix responses(rows.count(), map.cols());
  for (Index first = 0; first < rows.count(); first += kBlock) {
    const Index size = std::min(kBlock, rows.count() - first);
    MultiplyInto(responses.middleRows(first, size),
                 ExactKernel(rows.y.middleRows(first, size), centres, sigma_y), map);
  }
  return Centred(std::move(responses), rows.weights);
}

}  // namespace lsgdr::classic
