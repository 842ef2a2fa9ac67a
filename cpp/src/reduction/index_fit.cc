#include "reduction/index_fit.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "adaptive/all_rows.h"
#include "adaptive/dependence.h"
#include "adaptive/store.h"
#include "dense/all_rows.h"
#include "model/ending.h"
#include "reduction/sparsity.h"
#include "runtime/require.h"
#include "target/stored_link.h"

namespace lsgdr::reduction {
namespace {

// The sparse fit is quick on this many inputs, so it is always tried.
constexpr Index kQuickInputs = 30;

// Takes the covariates out of the sample.
adaptive::Problem ProblemFor(const Task& task, Sample& sample) {
  adaptive::Covariates covariates(sample, adaptive::AdjustedColumns(task.options, sample.frame));
  return {sample, task.options, task.screening ? task.screening->searched : sample.x.cols(),
          task.context, std::move(covariates)};
}

const Indices& Promising(const Task& task) {
  return task.screening ? task.screening->kept : task.survey.frame.columns;
}

dense::Components ComponentsFor(const Task& task) {
  std::vector<dense::Components> choices =
      dense::Decompose(task.data, task.survey, Promising(task), task.options, task.context);
  Require(!choices.empty(),
          "Every column of X is constant in the rows drawn for tuning, but one must vary there. "
          "Fit to fewer rows, chosen so that it varies.");
  return dense::ChooseUnits(std::move(choices));
}

}  // namespace

double IndexFit::Score(double charge) const {
  const bool asked = task_.options.components != kAuto;
  const double own = (asked ? scores().tail(1)(0) : scores().minCoeff()) / problem().rows();
  // Only the sparse fit weakens its evidence for misfit, which must not make it lose.
  return (problem().misfit_effect > 1 ? std::min(own, problem().untempered_score) : own) +
         charge / problem().rows();
}

void IndexFit::Store(Archive& model, double log_p) const {
  const Index asked = task_.options.components;
  model.SetCount("dense", 0);
  if (adaptive::StoreEvidence(model, evidence(), log_p) || asked != kAuto) {
    StoreDirections(model, asked == kAuto ? dimension() : asked);
  } else {
    StoreNoDirections(model);
    adaptive::StoreEnding(model, problem(), {}, 0);
  }
  adaptive::StoreInputs(model, adaptive::InputOfColumn(task_.options));
}

void IndexFit::StoreNoDirections(Archive& model) const {
  const Frame& frame = task_.survey.frame;
  const Matrix none(frame.scale.size(), 0);
  const Vector p_values = task_.screening
                              ? Vector(TakeRows(task_.screening->p_values, frame.columns))
                              : Vector::Ones(none.rows());
  adaptive::StoreEstimate(model, frame, {none, Vector(), {p_values, none}}, 0, std::nullopt);
}

SparseFit::SparseFit(const Task& task)
    : IndexFit(task),
      sample_(task.sample),
      problem_(ProblemFor(task, sample_)),
      findings_(Search(problem_)) {
  if (task.screening) moments_p_ = task.screening->p_any;
  if (sample_.whole || problem_.sample_suffices || adaptive::ShowsDependence(scores().minCoeff()))
    return;
  const adaptive::MomentTest test = TestAllRows(task.data, sample_, problem_);
  moments_p_ = moments_p_.value_or(test.p_value);
  if (scores().minCoeff() < 0 || *moments_p_ >= adaptive::kDependenceLevel) return;
  findings_.chosen = BeginOnAllRows(task.data, sample_, problem_, test.direction);
  findings_.scores.setZero(1);
  // The gap to no directions is then a chi-squared statistic.
  findings_.errors = Eigen::Vector2d(2 * std::sqrt(-2 * std::log(*moments_p_ + 1e-300)), 0);
  findings_.trace += TraceLine("all rows", findings_.chosen, problem_.inputs(), 0);
  findings_.scatter.resize(problem_.inputs(), 0);
}

double SparseFit::LogDependencePValue() const {
  return adaptive::LogDependencePValue(problem_, scores().minCoeff(), moments_p_);
}

void SparseFit::StoreDirections(Archive& model, Index components) const {
  const adaptive::LinearTerms lines(problem_, findings_.chosen);
  const auto [estimate, fit] =
      Conclude(task_.data, sample_, problem_, findings_, lines, components);
  StoreEstimate(model, sample_.frame, estimate, components, task_.screening);
  lines.StoreEffects(model, sample_.frame);
  StoreLink(model, sample_.frame, fit.link, sample_.x, Multiply(problem_.x, fit.directions),
            problem_.weights);
  StoreEnding(model, problem_, fit, components);
}

void SparseFit::StoreNoDirections(Archive& model) const {
  IndexFit::StoreNoDirections(model);
  const adaptive::LinearTerms lines(problem_, {});
  if (!task_.screening) model.Set("p_values", sample_.frame.Expand(lines.p_values(), 1));
  lines.StoreEffects(model, sample_.frame);
}

DenseFit::DenseFit(const Task& task)
    : IndexFit(task),
      components_(ComponentsFor(task)),
      shrinkage_(components_),
      propagation_(shrinkage_, task.options, task.context),
      findings_(dense::Search(propagation_, task.options.components)) {}

bool DenseFit::LeavesRoomForSparse() const {
  const Indices& promising = Promising(task_);
  return static_cast<Index>(promising.size()) <= kQuickInputs ||
         FewInputsCouldCompete(shrinkage_, findings_.chosen, promising);
}

double DenseFit::LogDependencePValue() const {
  return adaptive::LogDependencePValue(problem(), scores().minCoeff(), std::nullopt);
}

void DenseFit::StoreDirections(Archive& model, Index components) const {
  const dense::Fit& fit = findings_.chosen;
  const dense::Posterior posterior = dense::FitAllRows(task_.data, task_.survey, propagation_, fit);
  const adaptive::Estimate estimate = dense::Describe(propagation_, fit, posterior, components);
  adaptive::StoreEstimate(model, components_.frame, estimate, components, std::nullopt);
  // z is affine in x, so the origin and one point along each direction fix it.
  Matrix points = Matrix::Zero(1 + estimate.directions.cols(), estimate.directions.rows());
  points.bottomRows(estimate.directions.cols()) = estimate.directions.transpose();
  StoreLink(model, components_.frame, fit.link.link, points,
            Multiply(points, Multiply(posterior.loadings, fit.mixing)).rowwise() -
                posterior.origin.transpose(),
            Vector::Ones(points.rows()));
  adaptive::StoreEnding(model, problem(), fit.link, components);
  RecordConvergence(model, posterior.converged);
  model.SetCount("dense", 1);
  model.SetNumber("parameters", dense::CountParameters(fit));
}

}  // namespace lsgdr::reduction
