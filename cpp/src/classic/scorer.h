// Scores directions by how well y can be predicted from them, and so chooses their number.
#pragma once

#include <functional>

#include "classic/rows.h"

namespace lsgdr::classic {

class SubspaceScorer {
 public:
  // Keeps references to `rows` and `context`.
  SubspaceScorer(const Rows& rows, const Matrix& responses, std::uint64_t seed, Context& context);

  // For orthonormal columns. It is 0 if they predict nothing, and lower is better.
  double Score(const Matrix& directions) const;

  // Calls directions(k) for k = 1, 2, ... until two in a row bring no gain that is worth their
  // loadings. Returns the best k, and stores the scores.
  Index ChooseDimension(const std::function<Matrix(Index)>& directions, Archive& details) const;

 private:
  const Rows& rows_;
  Context& context_;
  Matrix responses_;
  Matrix centres_;
};

// The most directions that "auto" finds.
inline constexpr Index kMostChosen = 10;

}  // namespace lsgdr::classic
