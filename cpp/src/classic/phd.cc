// Principal Hessian directions, in two passes: the linear moments, and then the mean of e z z'.
#include <algorithm>
#include <utility>

#include "classic/moment_tests.h"
#include "classic/responses.h"
#include "linalg/interrupt.h"
#include "lsgdr/classic/moments.h"
#include "runtime/require.h"
#include "target/target_type.h"

namespace lsgdr {
namespace classic {
namespace {

// [1, x, y], with a class as its indicators.
Matrix Joined(const Rows& rows) {
  const Matrix& x = rows.x;
  const Matrix targets = TargetTypeOf(rows.schema()).Outcomes(rows);
  Matrix joined(x.rows(), 1 + x.cols() + targets.cols());
  joined << Vector::Ones(x.rows()), x, targets;
  return joined;
}

class LinearSums {
 public:
  explicit LinearSums(const Archive& /*plan*/) {}

  void Add(const Block& block, Archive& sums) const {
    const Matrix rows = block.weights.cwiseSqrt().asDiagonal() * Joined(block);
    AddLowerGram(sums.Sum("gram", rows.cols(), rows.cols()), rows.transpose());
  }
};

// The sum of e x x' for each column of e = Joined(rows) errors.
class HessianSums {
 public:
  explicit HessianSums(const Archive& plan) : errors_(plan.Array("errors")) {}

  void Add(const Block& block, Archive& sums) const {
    const Index inputs = block.x.cols();
    const Matrix e = block.weights.asDiagonal() * Multiply(Joined(block), errors_);
    Matrix& hessians = sums.Sum("hessians", inputs, inputs * e.cols());
    for (Index c = 0; c < e.cols(); ++c) {
      AddProduct(hessians.middleCols(c * inputs, inputs), block.x.transpose(),
                 e.col(c).asDiagonal() * block.x);
    }
  }

 private:
  const Matrix& errors_;
};

const Pass kLinearSums("classic.linear", Pass::Make<LinearSums>);
const Pass kHessianSums("classic.hessians", Pass::Make<HessianSums>);

// The map from [1, x, y] to centred y, less its linear fit if asked. `gram` is their mean square.
Matrix ErrorMap(const Matrix& gram, const Matrix& whitener, bool residuals) {
  const Index inputs = whitener.rows();
  const Index targets = gram.rows() - 1 - inputs;
  Matrix errors = Matrix::Zero(gram.rows(), targets);
  errors.row(0) = -gram.row(0).tail(targets);
  errors.bottomRows(targets).setIdentity();
  if (residuals) {
    MultiplyInto(errors.middleRows(1, inputs), whitener,
                 Multiply(whitener.transpose(), gram.block(1, 1 + inputs, inputs, targets)), -1);
  }
  return errors;
}

Projection FitPhd(const Data& data, const PhdOptions& options, Context& context) {
  const Method method{"phd", "PHD", kMostMomentFeatures};
  RequireFewTargets(method, data.schema());
  const CleanSample sample = DrawMomentSample(method, data, options, context);
  const Index inputs = sample.x.cols();
  const Index targets = std::max(sample.classes, sample.y.cols());
  RequireMemory(12 * static_cast<double>(targets * inputs * inputs), "y's ", targets,
                " columns or classes with ", inputs, " inputs");
  Archive plan;
  context.Stage(0.4);
  Matrix gram = SumRows(sample.data, sample, kLinearSums, plan, context).Array("gram");
  const double total = gram(0, 0);
  Symmetrise(gram /= total);
  const Whitening whitening(sample, gram.block(1, 1, inputs, inputs));
  const Matrix errors = ErrorMap(gram, whitening.map(), options.residuals);
  plan.Set("errors", errors);
  context.Stage(1);
  const Archive sums = SumRows(sample.data, sample, kHessianSums, std::move(plan), context);
  const auto hessian = [&](Index c, const Matrix& map) -> Matrix {
    context.Check();
    const auto sum = sums.Array("hessians").middleCols(c * inputs, inputs);
    return Multiply(map.transpose(), Multiply(sum, map)) / total;
  };

  // Squaring orders the eigenvalues by size, and keeps several targets from cancelling.
  Matrix pooled = Matrix::Zero(whitening.rank(), whitening.rank());
  for (Index c = 0; c < targets; ++c) pooled += Gram(hessian(c, whitening.map()));
  Spectrum spectrum(pooled / static_cast<double>(targets));
  spectrum.values = spectrum.values.cwiseMax(0).cwiseSqrt();

  const Matrix directions = Multiply(whitening.map(), spectrum.vectors);
  const Matrix u = Multiply(sample.x, directions);
  const Matrix e = Multiply(Joined(sample), errors);
  std::vector<MomentTest> tests(targets, MomentTest(whitening.rank()));
  for (Index c = 0; c < targets; ++c) {
    tests[c].AddSecondMoments(sample.total_effective_rows * TrailingSquares(hessian(c, directions)),
                              TrailingSpread(u, sample.weights.cwiseProduct(e.col(c).cwiseAbs2())),
                              1);
  }
  Archive details;
  const Index components = ChooseByTests(options.components, spectrum.values, tests, details);
  return whitening.Finish(method, spectrum, components, details);
}

}  // namespace
}  // namespace classic

Projection Fit(const Data& data, const PhdOptions& options, const Execution& execution) {
  Context context(execution);
  const Interruptible interruptible(context);
  return classic::FitPhd(data, options, context);
}

}  // namespace lsgdr
