// Directions under each of the two priors: one selects inputs, and one shrinks all of their
// loadings.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "adaptive/search.h"
#include "dense/search.h"
#include "screening/screening.h"

namespace lsgdr::reduction {

struct Task {
  Data data;  // Without far rows.
  Survey survey;
  AdaptiveOptions options;  // Its inputs count copies as one.
  Context& context;
  std::shared_ptr<const Vector> inputs = {};  // What they then point to.
  std::optional<Screening> screening = {};
  Sample sample = {};  // Of the columns that the screening kept, or else of all.
  std::vector<Diagnostic> notes = {};
};

// A fit searches when it is made, and keeps a reference to the task.
class IndexFit {
 public:
  explicit IndexFit(const Task& task) : task_(task) {}
  IndexFit(const IndexFit&) = delete;
  IndexFit& operator=(const IndexFit&) = delete;
  virtual ~IndexFit() = default;

  virtual const adaptive::Problem& problem() const = 0;
  virtual const adaptive::Evidence& evidence() const = 0;
  const Vector& scores() const { return evidence().scores; }
  // That of the answer plus `charge`, for each row, since the two may count the rows differently.
  double Score(double charge) const;
  virtual double LogDependencePValue() const = 0;
  // The directions, the link and the evidence, with this result of the test for dependence.
  void Store(Archive& model, double log_p) const;

 protected:
  virtual Index dimension() const = 0;
  virtual void StoreDirections(Archive& model, Index components) const = 0;
  virtual void StoreNoDirections(Archive& model) const;

  const Task& task_;
};

class SparseFit : public IndexFit {
 public:
  explicit SparseFit(const Task& task);

  const adaptive::Problem& problem() const override { return problem_; }
  const adaptive::Evidence& evidence() const override { return findings_; }
  double LogDependencePValue() const override;

 private:
  Index dimension() const override { return findings_.chosen.dimension(); }
  void StoreDirections(Archive& model, Index components) const override;
  void StoreNoDirections(Archive& model) const override;

  Sample sample_;
  adaptive::Problem problem_;
  adaptive::Findings findings_;
  std::optional<double> moments_p_;  // Of a test for dependence that has read all rows.
};

class DenseFit : public IndexFit {
 public:
  explicit DenseFit(const Task& task);

  // If false, the other members must not be used.
  bool fitted() const { return findings_.scores.size() > 0; }
  bool LeavesRoomForSparse() const;
  const adaptive::Problem& problem() const override { return propagation_.problem(); }
  const adaptive::Evidence& evidence() const override { return findings_; }
  double LogDependencePValue() const override;

 private:
  Index dimension() const override { return findings_.chosen.dimension(); }
  void StoreDirections(Archive& model, Index components) const override;

  dense::Components components_;
  dense::Shrinkage shrinkage_;
  dense::Propagation propagation_;
  dense::Findings findings_;
};

}  // namespace lsgdr::reduction
