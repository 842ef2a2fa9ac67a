#include "data/order.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include "statistics/weighted.h"

namespace lsgdr {
namespace {

using Values = Eigen::Ref<const Matrix>;

// -1 for columns skewed to the left, so that negating a column does not change the order. Only ties
// reach the later columns, so each is measured when it is first asked for.
class Orientations {
 public:
  Orientations(const Values& values, const Vector& weights)
      : values_(values), shares_(weights / weights.sum()), signs_(Vector::Zero(values.cols())) {}

  double operator()(Index j) {
    if (signs_(j) == 0) {
      const Moments moments = WeightedMoments(values_.col(j), shares_);
      const auto standardised =
          (values_.col(j).array() - moments.mean) * (1 / std::max(moments.deviation, 1e-300));
      signs_(j) = (standardised.cube() * shares_.array()).sum() < -1e-6 ? -1 : 1;
    }
    return signs_(j);
  }

 private:
  const Values& values_;
  Vector shares_;
  Vector signs_;
};

// Classes follow each other in the order of their first rows.
void GroupClasses(const Values& values, Indices& rows) {
  std::map<double, Indices> members;
  std::vector<double> codes;
  for (const Index row : rows) {
    Indices& group = members[values(row, 0)];
    if (group.empty()) codes.push_back(values(row, 0));
    group.push_back(row);
  }
  rows.clear();
  for (const double code : codes)
    rows.insert(rows.end(), members[code].begin(), members[code].end());
}

Indices SortRows(const Values& values, const Vector& weights, bool has_classes) {
  Orientations signs(values, weights);
  const Index lead = has_classes && values.cols() > 1 ? 1 : 0;
  // The leading key sits beside the row number, since it settles nearly every comparison.
  std::vector<std::pair<double, Index>> keyed(values.rows());
  for (Index i = 0; i < values.rows(); ++i) {
    keyed[i] = {values.cols() > 0 ? signs(lead) * values(i, lead) : 0.0, i};
  }
  std::sort(keyed.begin(), keyed.end(), [&](const auto& a, const auto& b) {
    if (a.first != b.first) return a.first < b.first;
    for (Index j = lead + 1; j < values.cols(); ++j) {
      const double gap = signs(j) * (values(a.second, j) - values(b.second, j));
      if (gap != 0) return gap < 0;
    }
    if (lead == 1 && values(a.second, 0) != values(b.second, 0))
      return values(a.second, 0) < values(b.second, 0);
    return weights(a.second) < weights(b.second);
  });
  Indices rows(values.rows());
  std::transform(keyed.begin(), keyed.end(), rows.begin(),
                 [](const auto& key) { return key.second; });
  if (has_classes) GroupClasses(values, rows);
  return rows;
}

// Whether, with independent columns, a row would have a twin more than once in a thousand, and so
// often that chance could explain a twentieth of the copies.
bool EqualByChance(const Values& values, const Indices& distinct) {
  const auto count = static_cast<double>(distinct.size());
  const double bar = std::max(1e-3, (1 - count / static_cast<double>(values.rows())) / 20);
  double twins = count;
  for (Index j = 0; j < values.cols() && twins > bar; ++j) {
    Vector column = TakeRows(values.col(j), distinct);
    std::sort(column.begin(), column.end());
    double equal_pairs = 0;
    double run = 0;
    for (Index i = 1; i < column.size(); ++i) {
      run = column(i) == column(i - 1) ? run + 1 : 0;
      equal_pairs += run;
    }
    twins *= (2 * equal_pairs + count) / (count * count);
  }
  return twins > bar;
}

}  // namespace

RowOrder OrderRows(const Values& values, const Vector& weights, bool has_classes,
                   bool merge_copies) {
  Indices rows = SortRows(values, weights, has_classes);
  if (merge_copies) {
    Indices distinct;
    Vector totals = Vector::Zero(values.rows());
    for (const Index row : rows) {
      if (distinct.empty() || values.row(row) != values.row(distinct.back()))
        distinct.push_back(row);
      totals(distinct.back()) += weights(row);
    }
    if (distinct.size() < rows.size() && !EqualByChance(values, distinct)) {
      return {distinct, TakeRows(totals, distinct)};
    }
  }
  return {rows, TakeRows(weights, rows)};
}

}  // namespace lsgdr
