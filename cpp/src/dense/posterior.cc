#include "dense/posterior.h"

#include <algorithm>
#include <cmath>

#include "adaptive/ranking.h"
#include "statistics/chi_squared.h"

namespace lsgdr::dense {
namespace {

// The variance of each loading of each regression, for moves out of the span of `directions`.
Matrix LoadingVariances(const Components& components, const Fit& fit, const Posterior& posterior,
                        const Matrix& directions) {
  const Matrix spreads = (posterior.priors.array().inverse() + posterior.ratio).inverse().matrix() *
                         posterior.noises.asDiagonal();
  Matrix variances = Matrix::Zero(components.axes.rows(), spreads.cols());
  Vector covered = Vector::Zero(variances.rows());
  const Matrix overlaps = Multiply(directions.transpose(), components.axes);
  for (Index c = 0; c < components.rank(); ++c) {
    const auto axis = components.axes.col(c);
    covered += components.variances(c) * axis.cwiseAbs2();
    AddProduct(variances, (axis - Multiply(directions, overlaps.col(c))).cwiseAbs2(),
               spreads.row(c));
  }
  // The rows say nothing about loadings outside their span, which keep their prior.
  AddProduct(variances, (components.units.cwiseAbs2() - covered).cwiseMax(0),
             OutsideVariances(components, posterior).transpose());
  for (Index s = 0; s < static_cast<Index>(fit.singles.size()); ++s) {
    const Index input = components.singles[fit.singles[s]];
    const Vector move = Vector::Unit(variances.rows(), input) -
                        Multiply(directions, directions.row(input).transpose());
    for (Index a = 0; a < variances.cols(); ++a)
      variances.col(a) +=
          fit.regressions[a].effect_variances(s) / posterior.ratio * move.cwiseAbs2();
  }
  return variances;
}

}  // namespace

Posterior::Posterior(const Components& components, const Fit& fit)
    : coefficients(components.rank(), fit.dimension()),
      priors(components.rank(), fit.dimension()),
      noises(fit.dimension()),
      converged(fit.converged) {
  Matrix effects(static_cast<Index>(fit.singles.size()), fit.dimension());
  for (Index a = 0; a < fit.dimension(); ++a) {
    const Regression& regression = fit.regressions[a];
    coefficients.col(a) = regression.coefficients;
    priors.col(a) = regression.kept.array().max(1e-15) / (1 - regression.kept.array()).max(1e-15);
    noises(a) = regression.noise;
    effects.col(a) = regression.effects;
  }
  loadings = Multiply(components.axes, coefficients);
  Matrix means = Multiply(components.origin.transpose(), coefficients);
  for (Index s = 0; s < effects.rows(); ++s) {
    loadings.row(components.singles[fit.singles[s]]) += effects.row(s);
    means += components.single_values().col(fit.singles[s]).mean() * effects.row(s);
  }
  origin = fit.origin + Multiply(means, fit.mixing).transpose();
}

// As for the smallest component.
Vector OutsideVariances(const Components& components, const Posterior& posterior) {
  const Index last = components.rank() - 1;
  return posterior.priors.row(last).transpose().cwiseProduct(posterior.noises) /
         components.variances(last);
}

Matrix Outside(const Components& components, const Matrix& loadings) {
  const auto inverse = components.units.cwiseInverse().eval();
  const Matrix inside = components.variances.asDiagonal() *
                        Multiply(components.axes.transpose(), inverse.asDiagonal() * loadings);
  return loadings - inverse.asDiagonal() * Multiply(components.axes, inside);
}

adaptive::Estimate Describe(const Propagation& propagation, const Fit& fit,
                            const Posterior& posterior, Index count) {
  const Components& components = propagation.shrinkage().components();
  const adaptive::Problem& problem = propagation.problem();
  const Link& link = fit.link.link;
  const adaptive::Ordering ordering = OrderDirections(problem, link, fit.z);
  const Matrix loadings = Multiply(posterior.loadings, fit.mixing);
  adaptive::Estimate estimate;
  estimate.directions = Orthonormalise(Multiply(loadings, ordering.axes));
  estimate.eigenvalues = ordering.eigenvalues;
  // Shuffling one input of many moves z so little that the first order will do.
  const Spectrum slopes = SummarySlopes(link, fit.z, problem.weights);
  estimate.importances =
      Multiply(Multiply(loadings, slopes.vectors).cwiseAbs2(), slopes.values.cwiseMax(0));
  const Matrix mixing =
      Multiply(fit.mixing, Multiply(Gram(Whitener(Gram(loadings.transpose()), 1e-15)),
                                    InnerProducts(loadings, estimate.directions)));
  estimate.uncertainty.standard_errors =
      Multiply(LoadingVariances(components, fit, posterior, estimate.directions),
               mixing.cwiseAbs2())
          .cwiseSqrt();
  const Matrix variances =
      LoadingVariances(components, fit, posterior, Matrix::Zero(loadings.rows(), 1));
  const Vector walds =
      (posterior.loadings.array().square() / (variances.array() + 1e-300)).rowwise().sum();
  estimate.uncertainty.p_values =
      walds.unaryExpr([&](double wald) { return ChiSquaredTail(wald, fit.dimension()); });
  const Index more = std::min(count, components.rank()) - estimate.directions.cols();
  if (more > 0) {
    Matrix all(loadings.rows(), estimate.directions.cols() + more);
    all << estimate.directions, components.axes.middleCols(estimate.directions.cols(), more);
    estimate.directions = Orthonormalise(std::move(all));
  }
  return estimate;
}

}  // namespace lsgdr::dense
