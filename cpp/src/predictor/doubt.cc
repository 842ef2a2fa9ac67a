#include "predictor/doubt.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "linalg/triangular.h"
#include "runtime/require.h"

namespace lsgdr::predictor {
namespace {

// Where centres stand for many rows each, the variance is rough in any case, and this many do.
constexpr Index kRoughCentres = 256;
constexpr Index kDoubtColumns = 8;
constexpr Index kDoubtPanel = 96;

// The kernel term with the largest share, if there is one.
const Trial* MainTerm(const Blend& blend) {
  const Trial* main = nullptr;
  for (const Trial& trial : blend.terms) {
    if (trial.role != kLinear && (!main || blend.shares(trial.role) > blend.shares(main->role)))
      main = &trial;
  }
  return main;
}

}  // namespace

Archive Doubt::Plan(const Problem& problem, const Blend& blend) {
  const Sample& sample = problem.sample;
  Archive plan;
  plan.SetNumber("leverage", std::min((1 + blend.freedom) / sample.total_effective_rows, 1.0));
  const Trial* main = MainTerm(blend);
  if (!main) return plan;
  Indices rows = main->fitted.centre_rows;
  const bool exact = static_cast<Index>(rows.size()) == sample.count();
  rows.resize(std::min<std::size_t>(rows.size(), exact ? kMostAutoCentres : kRoughCentres));
  const Vector weights = TakeRows(sample.weights, rows);
  const double noise = std::exp(main->fitted.penalties.array().log().mean());
  plan.SetCount("term", main->role);
  plan.SetNumber("noise", noise);
  plan.Set("centre_noise",
           noise * weights.sum() / static_cast<double>(sample.count()) * weights.cwiseInverse());
  return plan;
}

Doubt::Doubt(const Archive& plan, const Mean& mean) : leverage_(plan.Number("leverage")) {
  if (!plan.Has("term")) return;
  const Term& term = mean.term(static_cast<Role>(plan.Count("term", 0, kRoles - 1)));
  const Vector noises = plan.Array("centre_noise", Archive::kAny, 1);
  noise_ = plan.Number("noise");
  Require<FormatError>(noises.size() > 0 &&
                           noises.size() <= std::min(term.centres(), kMostAutoCentres) &&
                           noises.minCoeff() > 0 && noise_ > 0,
                       "The model must have a positive noise for each of some of its centres.");
  term_ = term.Leading(noises.size());
  Matrix covariance = term_->KernelOfCentres();
  prior_ = covariance(0, 0);
  covariance.diagonal() += noises;
  Require<FormatError>((covariance.array().abs() < 1e200).all(),
                       "The model's kernel is too large.");
  whitener_ = InvertLower(FactorSafely(covariance, 0).factor());
}

double Doubt::Total(ConstMatrixView x, Index column, double explained) const {
  double squares = 0;
  for (Index j = 0; j < x.rows; ++j) squares += x(j, column) * x(j, column);
  return std::max(prior_ - explained, 0.0) / noise_ +
         leverage_ * squares / static_cast<double>(std::max<Index>(x.rows, 1));
}

void Doubt::Write(ConstMatrixView x, double* workspace, double* out) const {
  alignas(64) std::array<double, kMostAutoCentres * kDoubtColumns> kernel_values;
  alignas(64) std::array<double, kDoubtPanel * kDoubtColumns> panel_values;
  const Index centres = whitener_.rows();
  for (Index first = 0; first < x.cols; first += kDoubtColumns) {
    const Index count = std::min(kDoubtColumns, x.cols - first);
    Eigen::Map<Matrix> kernels(kernel_values.data(), centres, count);
    if (term_)
      term_->Kernels({&x(0, first), x.rows, count, x.row_stride, x.col_stride}, workspace, kernels);
    std::array<double, kDoubtColumns> explained{};
    for (Index top = 0; top < centres; top += kDoubtPanel) {
      const Index end = std::min(top + kDoubtPanel, centres);
      Eigen::Map<Matrix> panel(panel_values.data(), end - top, count);
      MultiplyInto(panel, whitener_.block(top, 0, end - top, end), kernels.topRows(end));
      for (Index i = 0; i < count; ++i) explained[i] += panel.col(i).squaredNorm();
    }
    for (Index i = 0; i < count; ++i) out[first + i] = Total(x, first + i, explained[i]);
  }
}

Vector Doubt::HeldOut(const Problem& problem, const Blend& blend) const {
  const Matrix x = TakeRows(problem.sample.x, problem.checked).transpose();
  Vector explained = Vector::Zero(x.cols());
  if (const Trial* main = MainTerm(blend); main && term_) {
    const Matrix white = MultiplyLower(whitener_, term_->Features(x).bottomRows(whitener_.rows()));
    explained = white.colwise().squaredNorm();
    struct Members {
      Indices centres;
      Indices rows;
    };
    std::map<Index, Members> units;
    for (Index c = 0; c < whitener_.rows(); ++c)
      units[problem.unit[main->fitted.centre_rows[c]]].centres.push_back(c);
    for (Index i = 0; i < x.cols(); ++i) units[problem.unit[problem.checked[i]]].rows.push_back(i);
    for (const auto& [unit, members] : units) {
      if (members.centres.empty() || members.rows.empty()) continue;
      const Matrix own = TakeColumns(whitener_, members.centres);
      const Matrix lost = FactorSafely(Gram(own.transpose()), 0)
                              .Whiten(Multiply(TakeColumns(white, members.rows).transpose(), own));
      for (Index i = 0; i < lost.rows(); ++i)
        explained(members.rows[i]) -= lost.row(i).squaredNorm();
    }
  }
  return Vector::NullaryExpr(x.cols(), [&](Index i) { return Total(ViewOf(x), i, explained(i)); });
}

}  // namespace lsgdr::predictor
