#include "lsgdr/tuning.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "linalg/symmetric.h"
#include "lsgdr/sums.h"

namespace lsgdr {
namespace {

constexpr Index kTunedRows = 256;
constexpr Index kMostTasksPerFold = 2;
constexpr Index kColumnsAtOnce = 24;
constexpr Index kInputsAtOnce = 64;

// The sums over each fold's own rows.
std::vector<Archive> SumFolds(const Sample& sample, const Search& search, const Archive& plan,
                              Context& context) {
  const auto folds = static_cast<Index>(search.folds.size());
  const Index parts =
      std::clamp<Index>(sample.count() / (folds * 2 * kTunedRows), 1, kMostTasksPerFold);
  std::vector<Archive> sums(folds * parts);
  context.ParallelFor(folds * parts, [&](Index task) {
    const Indices& rows = search.folds[task % folds];
    const auto count = static_cast<Index>(rows.size());
    const Index end = count * (task / folds + 1) / parts;
    BasisSums adder(plan);
    for (Index first = count * (task / folds) / parts; first < end; first += kTunedRows) {
      context.Progress(static_cast<double>(task) / static_cast<double>(folds * parts));
      const Indices block(rows.begin() + first, rows.begin() + std::min(first + kTunedRows, end));
      adder.Add(
          {{TakeRows(sample.x, block), TakeRows(sample.y, block), TakeRows(sample.weights, block)}},
          sums[task]);
    }
  });
  context.ParallelFor(folds, [&](Index fold) {
    for (Index part = 1; part < parts; ++part)
      Pass::AddArrays(sums[fold], sums[part * folds + fold]);
  });
  sums.resize(folds);
  return sums;
}

// The mean loss on a fold, of inputs x lambdas, for one width.
Matrix HeldOutLosses(const Archive& total, const Archive& fold, const KernelBasis& basis,
                     const Search& search, Index width) {
  Matrix held_gram = ToEigen(GramSum(fold, width));
  const Matrix held_moments = MomentSums(fold, basis, search.sigmas, width);
  const Tridiagonal training(ToEigen(GramSum(total, width)) - held_gram);
  const Matrix sides = held_moments - MomentSums(total, basis, search.sigmas, width);
  const Vector ridges = search.lambdas * std::max(total.Number("weight") - fold.Number("weight"),
                                                  1e-12 * total.Number("weight"));
  // With this half of G, the loss is 2 theta' (half theta + h), at half the cost.
  held_gram.diagonal() /= 2;
  held_gram.triangularView<Eigen::StrictlyUpper>().setZero();
  const Index centres = held_gram.rows();
  Matrix losses(sides.rows(), ridges.size());
  for (Index first = 0; first < sides.rows(); first += kInputsAtOnce) {
    const Index count = std::min(kInputsAtOnce, sides.rows() - first);
    const Matrix theta = training.RidgePath(sides.middleRows(first, count), ridges);
    Matrix slopes(theta.rows(), centres);
    for (Index c = 0; c < centres; c += kColumnsAtOnce) {
      const Index columns = std::min(kColumnsAtOnce, centres - c);
      MultiplyInto(slopes.middleCols(c, columns), theta.rightCols(centres - c),
                   held_gram.block(c, c, centres - c, columns));
    }
    Vector repeated(theta.rows());
    Vector sums = Vector::Zero(theta.rows());
    for (Index c = 0; c < centres; ++c) {
      for (Index l = 0; l < ridges.size(); ++l)
        repeated.segment(l * count, count) = held_moments.col(c).segment(first, count);
      sums += theta.col(c).cwiseProduct(slopes.col(c) + repeated);
    }
    losses.middleRows(first, count) = 2 * Matrix::Map(sums.data(), count, ridges.size());
  }
  return losses / fold.Number("weight");
}

struct Choice {
  Matrix losses;  // inputs x (widths * lambdas).
  Vector sigma, lambda, loss;
};

Choice CrossValidate(const Archive& total, const std::vector<Archive>& folds,
                     const KernelBasis& basis, const Search& search, Context& context) {
  const Index inputs = basis.centres.cols();
  const Index lambdas = search.lambdas.size();
  const Index widths = search.sigmas.size();
  const auto count = static_cast<Index>(folds.size());
  std::vector<Matrix> losses(count, Matrix(inputs, widths * lambdas));
  context.ParallelFor(count * widths, [&](Index task) {
    losses[task / widths].middleCols(task % widths * lambdas, lambdas) =
        HeldOutLosses(total, folds[task / widths], basis, search, task % widths);
  });

  Choice choice{Matrix::Zero(inputs, widths * lambdas), Vector(inputs), Vector(inputs),
                Vector(inputs)};
  for (Index t = 0; t < count; ++t) {
    choice.losses += folds[t].Number("weight") / total.Number("weight") * losses[t];
  }
  for (Index j = 0; j < inputs; ++j) {
    Index best = 0;
    choice.losses.row(j).minCoeff(&best);
    choice.sigma(j) = search.sigmas(best / lambdas);
    choice.lambda(j) = search.lambdas(best % lambdas);
    choice.loss(j) = choice.losses(j, best);
  }
  return choice;
}

// `sums` were taken at the widths `sigmas`, which include every chosen one.
Matrix SolveChosen(const Archive& sums, const Vector& sigmas, const KernelBasis& basis,
                   const Choice& choice, Context& context) {
  const std::vector<WidthGroup> groups = GroupByWidth(choice.sigma);
  Matrix theta(basis.centres.rows(), basis.centres.cols());
  context.ParallelFor(static_cast<Index>(groups.size()), [&](Index g) {
    const Index width = std::find(sigmas.begin(), sigmas.end(), groups[g].sigma) - sigmas.begin();
    const Tridiagonal gram(GramSum(sums, width));
    const Matrix sides = -MomentSums(sums, basis, sigmas, width);
    for (const Index j : groups[g].inputs) {
      theta.col(j) =
          gram.RidgePath(sides.row(j), sums.Number("weight") * choice.lambda.segment(j, 1))
              .transpose();
    }
  });
  return theta;
}

Archive Summarise(const Frame& frame, const Search& search, const Choice& choice) {
  Archive summary;
  summary.Set("sigma", frame.Expand(choice.sigma));
  summary.Set("lambda", frame.Expand(choice.lambda));
  summary.Set("loss", frame.Expand(choice.loss));
  summary.Set("sigma_grid", search.sigmas);
  summary.Set("lambda_grid", search.lambdas);
  summary.Set("losses", frame.Expand(choice.losses));
  return summary;
}

}  // namespace

TunedField FitField(const Data& data, const Sample& sample, const KernelBasis& basis,
                    const Search& search, const GradientField* density, double done,
                    Context& context) {
  context.Stage(sample.whole ? done : done - 0.3);
  const std::vector<Archive> folds =
      SumFolds(sample, search, PlanBasisSums(basis, search.sigmas, density), context);
  Archive total = folds[0];
  for (std::size_t fold = 1; fold < folds.size(); ++fold) Pass::AddArrays(total, folds[fold]);
  const Choice choice = CrossValidate(total, folds, basis, search, context);

  Vector sigmas = search.sigmas;
  if (!sample.whole) {
    context.Stage(done);
    const std::vector<WidthGroup> groups = GroupByWidth(choice.sigma);
    sigmas = Vector::NullaryExpr(static_cast<Index>(groups.size()),
                                 [&](Index g) { return groups[g].sigma; });
    total = SumRows(data, sample, kBasisSums, PlanBasisSums(basis, sigmas, density), context);
  }
  return {GradientField(basis, choice.sigma, SolveChosen(total, sigmas, basis, choice, context)),
          Summarise(sample.frame, search, choice)};
}

}  // namespace lsgdr
