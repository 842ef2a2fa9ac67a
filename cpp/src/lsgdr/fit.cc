// The three fits, each of which continues the one before.
#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "data/far_rows.h"
#include "linalg/interrupt.h"
#include "linalg/symmetric.h"
#include "lsgdr/log_gradients.h"
#include "lsgdr/tuning.h"
#include "model/ending.h"
#include "model/projection.h"
#include "runtime/require.h"
#include "selection/folds.h"

namespace lsgdr {
namespace {

constexpr Index kPenalties = 10;

// The ends of a default grid, before they are scaled to the data.
struct Widths {
  double widest;
  double narrowest;
};
// Near-Gaussian inputs have linear gradients, which wide kernels fit best.
constexpr Widths kDensityWidths{4, 1};
constexpr Widths kConditionalWidths{2, 1};
// On its own, the density is worth the time that resolving its modes takes.
constexpr Widths kLsldgWidths{4, 0.35};

void CheckGrid(const char* name, const std::vector<double>& grid) {
  Require(grid.size() <= 1000, name, " has ", grid.size(), " values, but may have at most 1000.");
  for (const double value : grid) {
    Require(value >= 1e-12 && value <= 1e12, name, " holds ", value,
            ", but must hold values from 1e-12 to 1e12.");
  }
}

CleanSample CheckAndSample(const Data& data, const LsldgOptions& options, Context& context) {
  Require(options.centres >= 1, "n_centers is ", options.centres, ", but must be at least 1.");
  Require(options.folds >= 2, "n_folds is ", options.folds, ", but must be at least 2.");
  Require(options.tuning_rows >= options.folds, "tuning_rows is ", options.tuning_rows,
          ", but must be at least n_folds, ", options.folds, ".");
  CheckGrid("sigma_grid", options.sigmas);
  CheckGrid("lambda_grid", options.lambdas);
  SampleOptions sampling;
  sampling.most_rows = options.tuning_rows;
  sampling.least_rows = options.folds;
  sampling.seed = options.seed;
  return DrawCleanSample(data, sampling, context);
}

Vector Descending(std::vector<double> values) {
  std::sort(values.begin(), values.end(), std::greater<>());
  return Vector::Map(values.data(), std::unique(values.begin(), values.end()) - values.begin());
}

// Distances grow as the root of the number of inputs. More rows support narrower kernels, at the
// normal-reference rate, and smaller penalties. Wider grids only let the choice follow noise.
Search PlanSearch(const Sample& sample, const LsldgOptions& options, const Widths& widths,
                  const std::vector<Indices>& held_out) {
  Search search{Descending(options.sigmas), Descending(options.lambdas), held_out};
  const auto inputs = static_cast<double>(sample.x.cols());
  if (options.sigmas.empty()) {
    const double narrowest = widths.narrowest * std::pow(sample.effective_rows, -1 / (inputs + 4));
    const auto steps = static_cast<Index>(2 * std::log2(widths.widest / narrowest));
    search.sigmas = Vector::NullaryExpr(steps + 1, [&](Index s) {
      return widths.widest * std::sqrt(inputs) * std::exp2(-0.5 * static_cast<double>(s));
    });
  }
  if (options.lambdas.empty()) {
    search.lambdas = LogGrid(30, 1 / sample.effective_rows, kPenalties);
  }

  const auto centres = static_cast<double>(std::min(options.centres, sample.count()));
  const auto folds = static_cast<double>(options.folds);
  const auto lambdas = static_cast<double>(search.lambdas.size());
  RequireMemory(static_cast<double>(search.sigmas.size()) * (folds + 2) *
                    (4 * centres * (centres + inputs) + inputs * lambdas),
                "n_centers=", options.centres, " with ", options.folds, " folds, ",
                search.sigmas.size(), " widths and ", inputs, " inputs");
  return search;
}

// What the fits share. Both fields use the same centres and folds.
class Stages {
 public:
  Stages(const Data& data, const LsldgOptions& options, Context& context)
      : options_(options), context_(context), sample_(CheckAndSample(data, options, context)) {
    Random random(options.seed);
    folds_ = MakeFolds(sample_.count(), options.folds, random);
    centres_ = PickCentres(sample_.weights, options.centres, random);
  }

  const CleanSample& sample() const { return sample_; }

  Archive StartModel(const char* kind) const {
    Archive model = NewModel(kind, sample_.data.schema().features);
    Record(model, sample_.note);
    return model;
  }

  TunedField FitDensity(const Widths& widths, double done) {
    const KernelBasis basis{TakeRows(sample_.x, centres_), Matrix(centres_.size(), 0)};
    return FitField(sample_.data, sample_, basis, PlanSearch(sample_, options_, widths, folds_),
                    nullptr, done, context_);
  }

  TunedField FitConditional(const GradientField& density, double sigma_y, double done) {
    if (sigma_y == 0) sigma_y = MedianDistance(sample_.y);
    if (sample_.classes > 0) sigma_y = 0;
    const KernelBasis basis{TakeRows(sample_.x, centres_), TakeRows(sample_.y, centres_), sigma_y};
    TunedField tuned = FitField(sample_.data, sample_, basis,
                                PlanSearch(sample_, options_, kConditionalWidths, folds_), &density,
                                done, context_);
    tuned.summary.SetNumber("sigma_y", sigma_y);
    return tuned;
  }

 private:
  const LsldgOptions& options_;
  Context& context_;
  CleanSample sample_;
  std::vector<Indices> folds_;
  Indices centres_;
};

void CheckConditional(const Data& data, const LslcgOptions& options) {
  RequireTarget(data);
  Require(options.sigma_y == 0 || (options.sigma_y >= 1e-6 && options.sigma_y <= 1e12),
          "sigma_y is ", options.sigma_y,
          ", but must be from 1e-6 to 1e12, or left to its default.");
}

class OuterProductSums {
 public:
  explicit OuterProductSums(const Archive& plan)
      : field_(plan, plan.Array("centres").cols(), Archive::kAny) {}

  void Add(const Block& block, Archive& sums) const {
    const Matrix gradients =
        block.weights.cwiseSqrt().asDiagonal() * field_.Values(block.x, block.y);
    AddLowerGram(sums.Sum("outer", block.x.cols(), block.x.cols()), gradients.transpose());
  }

 private:
  GradientField field_;
};

const Pass kOuterProduct("lsgdr.outer_product", Pass::Make<OuterProductSums>);

// The largest ratio between successive eigenvalues, with a floor that hides ratios of noise.
Index ChooseDimension(const Vector& eigenvalues) {
  const Index size = eigenvalues.size();
  Vector floored = Vector::Constant(size + 1, 0.02 * eigenvalues(0) + 1e-300);
  floored.head(size) += eigenvalues;
  Index best = 0;
  floored.head(size).cwiseQuotient(floored.tail(size)).maxCoeff(&best);
  return best + 1;
}

}  // namespace

LsldgModel Fit(const Data& data, const LsldgOptions& options, const Execution& execution) {
  Require(data.schema().targets == 0, "y has ", data.schema().targets,
          " columns, but LSLDG takes no y.");
  Context context(execution);
  const Interruptible interruptible(context);
  Stages stages(data, options, context);
  const TunedField density = stages.FitDensity(kLsldgWidths, 1);
  Archive model = stages.StartModel("lsldg");
  stages.sample().frame.Write(model);
  model.SetPart("density.", density.field.ToArchive());
  model.SetPart("tuning.", density.summary);
  return LsldgModel(Model(std::move(model)));
}

LslcgModel Fit(const Data& data, const LslcgOptions& options, const Execution& execution) {
  CheckConditional(data, options);
  Context context(execution);
  const Interruptible interruptible(context);
  Stages stages(data, options, context);
  const TunedField density = stages.FitDensity(kDensityWidths, 0.45);
  const TunedField conditional = stages.FitConditional(density.field, options.sigma_y, 1);
  Archive model = stages.StartModel("lslcg");
  stages.sample().frame.Write(model);
  model.SetCount("classes", data.schema().classes);
  model.SetPart("density.", density.field.ToArchive());
  model.SetPart("conditional.", conditional.field.ToArchive());
  model.SetPart("tuning.", conditional.summary);
  return LslcgModel(Model(std::move(model)));
}

LsgdrModel Fit(const Data& data, const LsgdrOptions& options, const Execution& execution) {
  CheckConditional(data, options);
  const Index features = data.schema().features;
  RequireComponents(options.components, features);
  Require(features <= 2000, "X has ", features,
          " columns, but LSGDR takes at most 2000. Use AdaptiveSDR for wide data.");
  Context context(execution);
  const Interruptible interruptible(context);
  Stages stages(data, options, context);
  const TunedField conditional =
      stages.FitConditional(stages.FitDensity(kDensityWidths, 0.4).field, options.sigma_y, 0.9);

  context.Stage(1);
  const CleanSample& sample = stages.sample();
  const Matrix outer =
      SumRows(sample.data, sample, kOuterProduct, conditional.field.ToArchive(), context)
          .Array("outer") /
      static_cast<double>(sample.total_rows);
  const Spectrum spectrum(outer);
  const Vector eigenvalues = spectrum.values.cwiseMax(0);
  Archive model = stages.StartModel("lsgdr");
  SetProjection(model, sample.frame, spectrum.vectors,
                options.components == kAuto ? ChooseDimension(eigenvalues) : options.components,
                eigenvalues, outer.diagonal());
  model.SetPart("tuning.", conditional.summary);
  return LsgdrModel(Model(std::move(model)));
}

}  // namespace lsgdr
