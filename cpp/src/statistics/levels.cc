#include "statistics/levels.h"

#include <algorithm>

namespace lsgdr {

Levels::Levels(const Vector& column, const Vector& weights) : of_row(column.size()) {
  Indices order = Range(column.size());
  // A sample's y already ascends.
  if (!std::is_sorted(column.begin(), column.end()))
    std::stable_sort(order.begin(), order.end(),
                     [&](Index a, Index b) { return column(a) < column(b); });
  values.resize(column.size());
  shares.setZero(column.size());
  Index count = 0;
  for (const Index row : order) {
    if (count == 0 || column(row) > values(count - 1)) values(count++) = column(row);
    shares(count - 1) += weights(row);
    of_row[row] = count - 1;
  }
  values.conservativeResize(count);
  shares.conservativeResize(count);
  shares /= shares.sum();
  ranks.resize(count);
  double below = 0;
  for (Index l = 0; l < count; ++l) {
    ranks(l) = below + shares(l) / 2;
    below += shares(l);
  }
}

double Levels::Quantile(double share) const {
  // Interpolating between ranks keeps the result continuous in the weights.
  const Index above = std::lower_bound(ranks.begin(), ranks.end(), share) - ranks.begin();
  if (above == 0 || above == ranks.size()) return values(std::max<Index>(above - 1, 0));
  const double part = (share - ranks(above - 1)) / (ranks(above) - ranks(above - 1));
  return values(above - 1) + part * (values(above) - values(above - 1));
}

double Levels::Spread() const { return std::max((Quantile(0.9) - Quantile(0.1)) / 2.563, 1e-100); }

}  // namespace lsgdr
