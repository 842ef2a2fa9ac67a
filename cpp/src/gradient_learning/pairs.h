// Which rows the expansion about each row is asked to predict: its partners.
#pragma once

#include "lsgdr/data.h"
#include "neighbours/neighbours.h"

namespace lsgdr::gradient_learning {

// An array over pairs has a column for each row and, in it, an entry for each partner.
class Pairs {
 public:
  // Each row with itself alone.
  static Pairs Own(Index rows);
  // Among the points z, which are in random order. kAuto pairs all with all. Otherwise a row has
  // itself, its nearest `neighbours` within its group of a few thousand, and four more of the
  // group.
  static Pairs Among(const Matrix& z, Index neighbours, Context& context);
  // From each of the queries to all of z.
  static Pairs Between(const Matrix& queries, const Matrix& z);

  Index width() const { return squared_distances_.rows(); }
  const Matrix& squared_distances() const { return squared_distances_; }
  // exp(-squared distance / (2 bandwidth^2)).
  Matrix Closeness(double bandwidth) const;
  // Where a row is among its own partners.
  Index OwnSlot(Index row) const { return complete() ? row : 0; }

  // These three serve the rows from `first` on. `values` has an entry, and `points` a column, for
  // each possible partner.
  void Take(Index first, const Vector& values, Output out) const;
  // out(e, j) = vectors.col(j) . the point of partner e.
  void Dots(Index first, const Matrix& vectors, const Matrix& points, Matrix& out) const;
  // out.col(j) = the sum of scalars(e, j) times the point of partner e.
  void Sums(Index first, const Eigen::Ref<const Matrix>& scalars, const Matrix& points,
            Matrix& out) const;

 private:
  bool complete() const { return partners_.size() == 0; }
  void PairGroup(const Matrix& z, Index first, Index count, Index neighbours, Context& context);

  IndexMatrix partners_;  // Empty if every point is a partner.
  Matrix squared_distances_;
};

// Longer data is split into random groups. The search then takes linear time, and neighbourhoods
// stop shrinking as rows are added, which would leave only noise in their differences of y.
inline constexpr Index kGroupRows = 4096;

}  // namespace lsgdr::gradient_learning
