// Judges curved indices on rows that they have not seen.
#pragma once

#include <memory>
#include <vector>

#include "curves/index_model.h"
#include "runtime/context.h"

namespace lsgdr::curves {

// Unless more are asked for. Each costs as much as all before it, and few tables gain from as many.
inline constexpr Index kMostIndices = 6;
// The standard errors by which one more index must gain.
inline constexpr double kIndexGain = 1;

// A fit without each fold.
struct FoldFits {
  Index dimension() const { return models.front().dimension(); }

  std::vector<IndexModel> models;
  Vector likelihoods;  // The logarithm of each checked row's, from the fit that has not seen it.
};

struct Difference {
  bool Exceeds(double errors) const { return total > errors * error; }

  double total;  // Of the log-likelihood, over as many rows as all are worth.
  double error;
};

class Validation {
 public:
  // `checked` ascends, and `caution` is as in Setting. The arguments must outlive this, and this
  // the fits.
  Validation(const Rows& rows, const Indices& checked, const std::vector<Indices>& inputs,
             Family family, std::uint64_t seed, Context& context, double caution = 1);

  // Whether the target varies without each fold, which all that follows needs.
  bool CanFit() const;
  // The fits with 1, 2, ... indices: as many as `dimension`, or for kAuto until one more has not
  // clearly gained.
  std::vector<FoldFits> Path(Index dimension) const;
  // With one index fewer. Growing can end at a poor optimum, which one more index patches.
  FoldFits Pruned(const FoldFits& fits) const { return Refitted(fits, &IndexModel::DropIndex); }
  // From straight indices with these slopes.
  FoldFits StartedFrom(const Matrix& slopes) const;
  // The held-out likelihoods of straight indices with these slopes, of which only the link is
  // fitted.
  Vector Straight(const Matrix& slopes) const;
  // Likewise if each index gives way to the straight one that is nearest to it.
  Vector Straightened(const FoldFits& fits) const;

  // For each row, from 0 to 1: a weight that falls as the fits that have seen the row make it
  // likelier than the fit that has not. An index would bend to reach such a row, and its picture
  // would then show a separation that new rows lack.
  Vector Credibilities(const FoldFits& fits) const;

  // How much likelier the rows are by the first than by the second.
  Difference Compare(const Vector& first, const Vector& second) const;
  // Calls `values` with each fold's number and rows, and gathers its results for the checked rows.
  Matrix HeldOut(const std::function<Matrix(Index fold, const Rows& unseen)>& values) const;

 private:
  FoldFits Refitted(FoldFits fits, const std::function<void(IndexModel&)>& start) const;
  FoldFits Unfitted() const;

  const Rows& rows_;
  const Indices& checked_;
  Family family_;
  Context& context_;
  std::vector<Indices> folds_;  // Among the checked rows.
  std::vector<std::unique_ptr<Setting>> settings_;
};

}  // namespace lsgdr::curves
