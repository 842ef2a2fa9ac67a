// SIR, SAVE and DR, which differ in the matrix that they make of the slices' moments.
#include <algorithm>
#include <cmath>

#include "classic/moment_tests.h"
#include "classic/slice_moments.h"
#include "linalg/interrupt.h"
#include "lsgdr/classic/moments.h"
#include "runtime/require.h"

namespace lsgdr {
namespace classic {
namespace {

Matrix LessIdentity(Matrix square) {
  square.diagonal().array() -= 1;
  return square;
}

Matrix SirMatrix(const SliceMoments& z) {
  return Gram(z.means * z.shares.cwiseSqrt().asDiagonal());
}

Matrix SaveMatrix(const SliceMoments& z) {
  Matrix sum = Matrix::Zero(z.means.rows(), z.means.rows());
  for (Index h = 0; h < z.shares.size(); ++h) {
    sum += z.shares(h) * Gram(LessIdentity(z.squares[h] - Gram(z.means.col(h))));
  }
  return sum;
}

Matrix DrMatrix(const SliceMoments& z) {
  const Matrix between = SirMatrix(z);
  Matrix sum = Gram(between) + between.trace() * between;
  for (Index h = 0; h < z.shares.size(); ++h) sum += z.shares(h) * Gram(LessIdentity(z.squares[h]));
  return 2 * sum;
}

// Whether the moments along the trailing directions `u` differ between slices. Each of SIR's
// directions uses up one of the contrasts between its slices.
MomentTest TestSlices(const SliceMoments& u, const Vector& spread, double rows,
                      bool uses_contrasts) {
  const Index rank = u.means.rows();
  const Index contrasts = u.shares.size() - 1;
  MomentTest test(rank);
  const Vector between = rows * Multiply(u.means.cwiseAbs2(), u.shares);
  for (Index k = 0; k < rank; ++k) {
    test.statistic(k) = between.tail(rank - k).sum();
    test.freedom(k) = static_cast<double>((rank - k) * (contrasts - (uses_contrasts ? k : 0)));
  }
  if (u.squares.empty()) return test;
  Vector squares = Vector::Zero(rank);
  for (Index h = 0; h <= contrasts; ++h) {
    squares += rows * u.shares(h) * TrailingSquares(LessIdentity(u.squares[h]));
  }
  test.AddSecondMoments(squares, spread, static_cast<double>(contrasts));
  return test;
}

// In the caller's units. Several targets are sliced each on its own, and report none.
Vector ReportedEdges(const Sample& sample, const Matrix& edges) {
  if (sample.classes > 0 || sample.frame.y_mean.size() > 1) return {};
  const Index used = edges.array().isFinite().count();
  return edges.col(0).head(used).array() * sample.frame.y_scale(0) + sample.frame.y_mean(0);
}

Projection FitSliced(const Method& method, Matrix (*candidate)(const SliceMoments&),
                     const Data& data, const ClassicOptions& options, Index slices,
                     const Execution& execution) {
  Require(slices >= 2, "n_slices is ", slices, ", but must be at least 2.");
  const bool with_squares = candidate != SirMatrix;
  Context context(execution);
  const Interruptible interruptible(context);
  const CleanSample sample = DrawMomentSample(method, data, options, context);
  context.Stage(0.9);
  Slicing slicing = SliceData(sample.data, sample, slices, with_squares, context);
  const Whitening whitening(sample, slicing.covariance);
  Matrix pooled = Matrix::Zero(whitening.rank(), whitening.rank());
  for (SliceMoments& moments : slicing.targets) {
    moments = moments.Mapped(whitening.map(), context);
    pooled += candidate(moments) / static_cast<double>(slicing.targets.size());
  }
  context.Stage(1);
  const Spectrum spectrum(pooled);

  const Vector spread =
      with_squares ? TrailingSpread(Multiply(sample.x, Multiply(whitening.map(), spectrum.vectors)),
                                    sample.weights)
                   : Vector();
  std::vector<MomentTest> tests;
  tests.reserve(slicing.targets.size());
  for (const SliceMoments& moments : slicing.targets) {
    tests.push_back(TestSlices(moments.Mapped(spectrum.vectors, context), spread,
                               sample.total_effective_rows,
                               !with_squares && slicing.targets.size() == 1));
  }
  Archive details;
  details.Set("slice_edges", ReportedEdges(sample, slicing.edges));
  const Index components = ChooseByTests(options.components, spectrum.values, tests, details);
  return whitening.Finish(method, spectrum, components, details);
}

}  // namespace
}  // namespace classic

Projection Fit(const Data& data, const SirOptions& options, const Execution& execution) {
  return classic::FitSliced({"sir", "SIR", classic::kMostMomentFeatures}, classic::SirMatrix, data,
                            options, options.slices, execution);
}

Projection Fit(const Data& data, const SaveOptions& options, const Execution& execution) {
  return classic::FitSliced({"save", "SAVE", classic::kMostMomentFeatures}, classic::SaveMatrix,
                            data, options, options.slices, execution);
}

Projection Fit(const Data& data, const DrOptions& options, const Execution& execution) {
  return classic::FitSliced({"dr", "DR", classic::kMostMomentFeatures}, classic::DrMatrix, data,
                            options, options.slices, execution);
}

}  // namespace lsgdr
