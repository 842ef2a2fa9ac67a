// The two ways to fit directions: by selecting inputs, and by shrinking all of their loadings.
#pragma once

#include <memory>
#include <optional>

#include "adaptive/search.h"
#include "dense/search.h"
#include "screening/screening.h"

namespace lsgdr::reduction {

struct Task {
  const Data& data;
  Survey survey;
  std::optional<Screening> screening;
  AdaptiveOptions options;  // Its inputs count copies as one.
  Context& context;
  std::shared_ptr<const Vector> inputs = {};  // What they then point to.
  Diagnostic copies = {};
};

// A way searches when it is made, and keeps a reference to the task.
class Way {
 public:
  explicit Way(const Task& task) : task_(task) {}
  Way(const Way&) = delete;
  Way& operator=(const Way&) = delete;
  virtual ~Way() = default;

  virtual const adaptive::Problem& problem() const = 0;
  // With 1, 2, ... directions.
  virtual const Vector& scores() const = 0;
  // That of the answer plus `charge`, for each row, since the ways may count the rows differently.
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

class SparseWay : public Way {
 public:
  explicit SparseWay(const Task& task);

  const adaptive::Problem& problem() const override { return problem_; }
  const Vector& scores() const override { return findings_.scores; }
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

class DenseWay : public Way {
 public:
  explicit DenseWay(const Task& task);

  // If false, the other members must not be used.
  bool fitted() const { return findings_.scores.size() > 0; }
  bool LeavesRoomForSparse() const;
  const adaptive::Problem& problem() const override { return propagation_.problem(); }
  const Vector& scores() const override { return findings_.scores; }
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
