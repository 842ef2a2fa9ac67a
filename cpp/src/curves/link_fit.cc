#include "curves/link_fit.h"

#include <array>
#include <cmath>
#include <utility>

#include "runtime/random.h"

namespace lsgdr::curves {
namespace {

constexpr Index kMostBumps = 100;
// The first guesses at the prior variances, from the link's line to its narrow bumps. They hold as
// firmly as one coefficient would.
constexpr std::array<double, Basis::kGroups - 1> kLinkVariances{1, 0.25, 0.5, 0.125};
constexpr double kLinkFreedom = 1;

PenalisedRegression RegressionOn(const Basis& basis, Index latents) {
  Indices sizes;
  for (Index g = 1; g < Basis::kGroups; ++g) sizes.push_back(basis.Start(g + 1) - basis.Start(g));
  const Vector guesses = Vector::Map(kLinkVariances.data(), kLinkVariances.size());
  return {sizes, guesses.replicate(1, latents), kLinkFreedom};
}

}  // namespace

LinkFit::LinkFit(const Rows& rows, Family family, std::uint64_t seed)
    : rows_(&rows), family_(std::move(family)), seed_(seed) {}

void LinkFit::MoveTo(const Matrix& z) {
  link_.Place(at_, z);
  link_.Rescore(at_, *rows_, latent_variances_);
}

void LinkFit::Place(const Matrix& z) {
  Basis basis(z, rows_->weights, kMostBumps, seed_);
  const bool grown = link_.basis.dimension() != z.cols();
  if (link_.laws.empty()) {
    link_ = Link(std::move(basis), z, *rows_, family_);
    latent_variances_.setZero(z.rows(), link_.coefficients.cols());
    regression_ = RegressionOn(link_.basis, link_.coefficients.cols());
  } else {
    if (grown || basis.size() != link_.basis.size())
      regression_ = RegressionOn(basis, link_.coefficients.cols());
    regression_.Imitate(basis.Features(z), Curvatures(), at_.latents);
    link_.basis = std::move(basis);
  }
  link_.coefficients = regression_.coefficients;
  MoveTo(z);
  for (int step = 0; grown && step < 2; ++step) Improve(z, Vector(), false);
}

void LinkFit::Improve(const Matrix& z, const Vector& variances, bool settled) {
  // Each row moves by one standard error of each index, with random signs.
  Matrix error;
  if (!variances.isZero(0)) {
    Random random(seed_, 0x51);
    Matrix moves(z.rows(), z.cols());
    for (Index a = 0; a < z.cols(); ++a) {
      const double size = std::sqrt(variances(a));
      for (double& move : moves.col(a)) move = random.Next() % 2 == 0 ? size : -size;
    }
    error = link_.basis.Features(z + moves);
    error = (error - link_.basis.Features(z - moves)) / 2;
  }
  regression_.Measure(at_.features, Curvatures(), error);
  if (settled) regression_.Retune();
  for (Index m = 0; settled && m < latent_variances_.cols(); ++m) {
    if (!link_.AveragesOver(m)) continue;
    latent_variances_.col(m) = regression_.LatentVariances(at_.features, m);
    if (error.size() > 0)
      latent_variances_.col(m) += Multiply(error, link_.coefficients.col(m)).cwiseAbs2();
  }
  regression_.Descend(at_.features, [&](const Matrix& latents, Matrix& scores) {
    at_.latents = latents;
    link_.Rescore(at_, *rows_, latent_variances_);
    scores = rows_->weights.asDiagonal() * at_.scores;
    return at_.loss;
  });
  link_.coefficients = regression_.coefficients;
  link_.Place(at_, z);
  link_.RefitLaws(at_, *rows_, latent_variances_, settled);
  link_.Rescore(at_, *rows_, latent_variances_);
}

}  // namespace lsgdr::curves
