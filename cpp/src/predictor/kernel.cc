#include "predictor/kernel.h"

#include <cmath>
#include <utility>

namespace lsgdr::predictor {
namespace {

template <typename Squares>
auto Softened(const Squares& squared) {
  return squared.array().max(0.0).min(300.0 * 300.0) + kSoftening;
}

// The Matern kernels are this times exp(-r).
template <typename Distances>
auto MaternFactor(const Amplitudes& a, const Distances& r) {
  return a.head(kGaussian).sum() + r * (a(1) + a(2) + r * (a(2) / 3));
}

// Overwrites the distances.
void AddGaussian(Output& out, Output& distances, double amplitude) {
  if (amplitude == 0) return;
  distances = distances.cwiseAbs2();
  ExpInPlace(distances, kGaussianRate);
  out += amplitude * distances;
}

}  // namespace

void KernelInto(Output out, Output squared, const Amplitudes& amplitudes) {
  const Output& r = squared = Softened(squared).sqrt();
  ExpInto(out, r, -1);
  out.array() *= MaternFactor(amplitudes, r.array());
  AddGaussian(out, squared, amplitudes(kGaussian));
}

void SlopeInto(Output out, Output squared, const Amplitudes& amplitudes) {
  const Output& r = squared = Softened(squared).sqrt();
  ExpInto(out, r, -1);
  out.array() *= -amplitudes(2) / 3 * (1 + r.array());
  AddGaussian(out, squared, 2 * kGaussianRate * amplitudes(kGaussian));
}

Profile::Profile(Matrix squared, const Amplitudes& used) {
  if (used(kGaussian) != 0) {
    bells_ = Softened(squared);
    ExpInPlace(bells_, kGaussianRate);
  }
  if (used.head(kGaussian).isZero(0) && used(kGaussian) != 0) return;
  distances_ = Softened(squared).sqrt();
  decays_ = std::move(squared);
  ExpInto(decays_, distances_, -1);
}

Matrix Profile::Derivative(const Amplitudes& a, int order) const {
  const double gaussian = a(kGaussian) * std::pow(2 * kGaussianRate, order);
  if (a.head(kGaussian).isZero(0) && bells_.size() > 0) return gaussian * bells_;
  const auto r = distances_.array();
  const auto decays = decays_.array();
  Matrix out;
  if (order == 0) out = decays * MaternFactor(a, r);
  if (order == 1) out = -decays * (a(0) / r + a(1) + a(2) / 3 * (1 + r));
  if (order == 2) out = a(2) / 3 * decays;
  if (order == 3) out = -a(2) / 3 * decays / r;
  if (gaussian != 0) out += gaussian * bells_;
  return out;
}

}  // namespace lsgdr::predictor
