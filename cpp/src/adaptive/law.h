// The law of one target, given a few latent values that are functions of the projection.
#pragma once

#include <memory>

#include "adaptive/margin.h"
#include "adaptive/problem.h"
#include "model/archive.h"

namespace lsgdr::adaptive {

using Input = Eigen::Ref<const Matrix>;

// What a law is asked about. `doubts` holds the variances of the estimated latents.
struct Observed {
  Eigen::Ref<const Vector> y;
  const Vector& weights;
  Input latents;
  Input doubts;
};

// Laws are immutable.
class Law {
 public:
  using Pointer = std::shared_ptr<const Law>;

  Law() = default;
  Law(const Law&) = default;
  Law& operator=(const Law&) = delete;
  virtual ~Law() = default;

  virtual Index latents() const = 0;
  // Whether Loss takes the doubt about this latent into account.
  virtual bool Heeds(Index /*latent*/) const { return false; }
  // Minus the weighted log-likelihood. `scores` receives each row's log-likelihood's derivatives.
  virtual double Loss(const Observed& rows, Output scores) const = 0;
  // Each row's Fisher information about its latents times the same row of each group of latents()
  // columns in `changes`.
  virtual Matrix Inform(const Input& latents, const Matrix& changes) const = 0;
  // The diagonal of each row's Fisher information.
  virtual Matrix Curvatures(const Input& latents) const = 0;
  // With its own parameters refitted. They include its shape only once the latents are `settled`.
  virtual Pointer Adapted(const Observed& rows, bool settled) const = 0;
  // To add to twice the loss: a charge for its parameters, less twice the loss of y on its own.
  virtual double Offset() const = 0;
  virtual Archive ToArchive() const = 0;
};

// y = location + scale * noise, where the noise has a learned density.
Law::Pointer MakeLocationScale(const Margin& margin, const Vector& y, const Vector& weights);
Law::Pointer ReadLocationScale(const Archive& archive);

// y comes from one of two Gaussian branches.
Law::Pointer MakeBranches(const Margin& margin);
Law::Pointer ReadBranches(const Archive& archive);

// A multinomial logit for the classes, or for slices of y. `guide` has orthonormal columns, with
// rows multiplied by the roots of the weights; the contrasts that they predict best come first.
// `dimension` is that of z.
Law::Pointer MakeSlices(const Vector& y, Index classes, const Vector& weights, const Matrix& guide,
                        Index dimension);
Law::Pointer ReadSlices(const Archive& archive);

}  // namespace lsgdr::adaptive
