// The law of one target, given a few latent values that are functions of the projection.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "archive/archive.h"
#include "data/rows.h"
#include "learning/basis.h"
#include "learning/marginal.h"

namespace lsgdr {

// What a law is asked about.
struct Observed {
  Eigen::Ref<const Vector> y;
  const Vector& weights;
  Input latents;
  Input latent_variances;  // The posterior's.
  const ExtraColumns& extras;
};

// Laws are immutable.
class Law {
 public:
  using Pointer = std::shared_ptr<const Law>;

  Law() = default;
  Law(const Law&) = default;
  Law& operator=(const Law&) = delete;
  virtual ~Law() = default;

  // What Model::ending calls it, and what ReadLink knows it by.
  virtual std::string name() const = 0;
  virtual Index latents() const = 0;
  // Whether Loss is averaged over this latent's variance.
  virtual bool AveragesOver(Index /*latent*/) const { return false; }
  // Minus the weighted log-likelihood, of any part of the rows. `scores` receives each row's
  // log-likelihood's derivatives.
  virtual double Loss(const Observed& rows, Output scores) const = 0;
  // What the next two take as each row's `latents`. A law whose information depends on how long a
  // row was watched appends that.
  virtual Matrix Conditions(const Observed& rows) const { return rows.latents; }
  // Each row's Fisher information about its latents times the same row of each group of latents()
  // columns in `changes`.
  virtual Matrix FisherProduct(const Input& latents, const Matrix& changes) const = 0;
  // The diagonal of each row's Fisher information.
  virtual Matrix Curvatures(const Input& latents) const = 0;
  // With its own parameters refitted. They include its shape only once the latents are `settled`.
  virtual Pointer Refitted(const Observed& rows, bool settled) const = 0;
  // To add to twice the loss: a charge for its parameters, less twice the loss of y on its own.
  virtual double ScoreOffset() const = 0;
  // For each row, what a user would read off the law: the mean and the standard deviation of y, or
  // the chances of the classes. Importances and the order of the directions go by these.
  virtual Matrix Summaries(const Input& latents) const { return latents; }
  // What the latents add to the link function of each outcome's mean, such as a class's log odds,
  // over its value without x. It is affine. Only the laws of predictions need it.
  virtual Matrix Predictors(const Input& latents) const { return latents; }
  virtual Archive ToArchive() const = 0;
};

// What a law may depend on when it is first made.
struct LawSetting {
  const Rows& rows;
  Index target;     // The column of y.
  Index dimension;  // Of z.
  // Smooth functions of z: orthonormal columns, with rows multiplied by the roots of the weights.
  std::function<const Matrix&()> guide;
};
using LawMaker = std::function<Law::Pointer(const LawSetting&)>;

// One way to model all columns of y.
struct Family {
  std::vector<LawMaker> laws;  // One for each column.
  bool last_resort = false;    // Worth its cost only if the simpler families disagree.
};

// y = location + scale * noise, where the noise has a learned density.
Law::Pointer MakeLocationScale(const Marginal& marginal, const Vector& y, const Vector& weights);
Law::Pointer ReadLocationScale(const Archive& archive);

// y comes from one of two Gaussian branches.
Law::Pointer MakeBranches(const Marginal& marginal);
Law::Pointer ReadBranches(const Archive& archive);

// A multinomial logit for slices of numbers, or for classes. The contrasts that the guide predicts
// best come first.
Law::Pointer MakeSliceLogit(const LawSetting& setting);
Law::Pointer MakeClassLogit(const LawSetting& setting);
Law::Pointer ReadLogit(const Archive& archive);

}  // namespace lsgdr
