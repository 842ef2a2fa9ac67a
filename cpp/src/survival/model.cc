#include <algorithm>
#include <cmath>
#include <optional>

#include "data/bends.h"
#include "data/table.h"
#include "lsgdr/survival.h"
#include "model/projection.h"
#include "runtime/require.h"
#include "survival/curves.h"

namespace lsgdr {
namespace {

// The risk is a mean over this many quantiles of the event times.
constexpr Index kRiskTimes = 32;
constexpr Index kSurvivalValues = Index{1} << 15;

}  // namespace

struct SurvivalModel::Parts {
  explicit Parts(const Model& model, const Archive& part)
      : frame(Frame::Read(part)),
        inputs(part),
        share(model.archive().Number("reduced_share")),
        risk_times(inputs.times().Quantiles(kRiskTimes)) {
    Require<FormatError>(frame.mean.size() == model.features() &&
                             frame.scale.size() == inputs.inputs() && share >= 0 && share <= 1,
                         "The model's curves do not fit its inputs.");
    std::vector<double> steps = inputs.times().Steps();
    if (share > 0) {
      for (const double time : reduced.emplace(model).times().Steps()) steps.push_back(time);
    }
    std::sort(steps.begin(), steps.end());
    event_times =
        Vector::Map(steps.data(), std::unique(steps.begin(), steps.end()) - steps.begin());
  }

  // Calls write(first row, curves) for each block of rows.
  template <typename Write>
  void ForEachBlock(const Projection& model, const Table& x, const Vector& times,
                    const Write& write) const {
    const Index block =
        std::clamp<Index>(kSurvivalValues / (times.size() + inputs.inputs() + 1), 1, 256);
    for (Index first = 0; first < x.rows(); first += block) {
      const Indices rows = Range(std::min(block, x.rows() - first), first);
      Matrix projections(rows.size(), model.dimension());
      ProjectRows(x, first, model.mean(), model.components(), ViewOf(projections));
      Bends(model.bends()).Add(x, first, ViewOf(projections));
      Matrix values;
      Gather(x, rows, frame.columns, values);
      frame.Standardise(values);
      Matrix curves = inputs.At(values, times);
      if (reduced) curves = (1 - share) * curves + share * reduced->At(projections, times);
      Require(curves.allFinite(), "X is so large, from row ", first,
              " on, that survival overflows.");
      write(first, curves.cwiseMin(1));
    }
  }

  Frame frame;
  survival::InputCurves inputs;
  std::optional<survival::ReducedCurves> reduced;
  double share;
  Vector risk_times;
  Vector event_times;
};

SurvivalModel::SurvivalModel(const Model& model) : Projection(model) {
  RequireKind(archive(), "sdr_survival");
  parts_ = std::make_shared<const Parts>(model, archive().Part("inputs."));
}

double SurvivalModel::reduced_share() const { return parts_->share; }

ConstMatrixView SurvivalModel::event_times() const { return ViewOf(parts_->event_times); }

void SurvivalModel::Predict(const Table& x, MatrixView out) const {
  RequireShapes(x, features(), out, 1);
  parts_->ForEachBlock(*this, x, parts_->risk_times, [&](Index first, const Matrix& curves) {
    for (Index i = 0; i < curves.rows(); ++i) {
      double total = 0;
      for (const double chance : curves.row(i)) total += 1 - chance;
      out(first + i, 0) = total / kRiskTimes;
    }
  });
}

void SurvivalModel::PredictSurvival(const Table& x, ConstMatrixView times, MatrixView out) const {
  RequireTimes(times);
  RequireShapes(x, features(), out, times.rows);
  parts_->ForEachBlock(*this, x, ToEigen(times), [&](Index first, const Matrix& curves) {
    for (Index i = 0; i < curves.rows(); ++i) {
      for (Index t = 0; t < curves.cols(); ++t) out(first + i, t) = curves(i, t);
    }
  });
}

}  // namespace lsgdr
