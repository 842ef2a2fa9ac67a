#include "reduction/leverage.h"

#include "runtime/require.h"
#include "statistics/levels.h"

namespace lsgdr::reduction {
namespace {

// A value is far at this many times the range of the middle 90% of its input's distinct values.
constexpr double kReach = 10;
constexpr Index kTailParts = 20;
// In standard deviations. Without a value this large, none is far.
constexpr double kLeastFarValue = 4;
// More far rows than one in this many are ordinary.
constexpr Index kLeastRarity = 5;

}  // namespace

Data WithoutLeverageRows(const Data& data, const Sample& sample, Context& context,
                         Diagnostic& note) {
  const Schema& schema = data.schema();
  const Frame& frame = sample.frame;
  Matrix limits = Eigen::Vector3d(-1e301, 1e301, 0).replicate(1, schema.features + schema.targets);
  Eigen::ArrayX<bool> far = Eigen::ArrayX<bool>::Zero(sample.count());
  Indices columns;
  for (Index j = 0; j < sample.x.cols(); ++j) {
    const auto column = sample.x.col(j).array();
    if (column.abs().maxCoeff() < kLeastFarValue) continue;
    const Vector values = Levels(column, sample.weights).values;
    const double low = values(values.size() / kTailParts);
    const double high = values(values.size() - 1 - values.size() / kTailParts);
    const Eigen::Array3d own(low - kReach * (high - low), high + kReach * (high - low), low);
    if (values(0) >= own(0) && values(values.size() - 1) <= own(1)) continue;
    far = far || column < own(0) || column > own(1);
    columns.push_back(frame.columns[j]);
    limits.col(frame.columns[j]) = frame.mean(frame.columns[j]) + frame.scale(j) * own;
  }
  if (!far.any() || far.count() > sample.count() / kLeastRarity) return data;
  note = {"far_rows",
          Join("In {columns} some values lie far outside the usual range, so the search for "
               "directions set aside ",
               far.count(), " row(s)."),
          {static_cast<double>(far.count())},
          columns};
  return EditedData(data, schema, RowEdits::kFences, limits, context);
}

}  // namespace lsgdr::reduction
