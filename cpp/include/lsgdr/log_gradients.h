// LSLDG, LSLCG and LSGDR (Sasaki, Tangkaratt and Sugiyama 2015): least-squares estimates of the
// gradients of log p(x) and log p(y | x), and the directions that the latter span.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "lsgdr/data.h"
#include "lsgdr/model.h"

namespace lsgdr {

// Widths are in standard deviations of the inputs.
struct LsldgOptions {
  Index centres = 100;
  Index folds = 5;
  // Left empty, the grids follow the numbers of rows and columns.
  std::vector<double> sigmas;
  std::vector<double> lambdas;
  // Longer data is tuned on a random sample of this size. The estimate still uses every row.
  Index tuning_rows = 20000;
  std::uint64_t seed = 0;
};

// The type of the options picks the method, so a copy into a base type fits the base's method.
struct LslcgOptions : LsldgOptions {
  // In standard deviations of y. 0 takes the median distance between targets that differ.
  double sigma_y = 0;
};

struct LsgdrOptions : LslcgOptions {
  Index components = kAuto;
};

// What cross-validation saw. Constant inputs have zeros.
struct TuningSummary {
  ConstMatrixView sigma;  // features x 1, as chosen.
  ConstMatrixView lambda;
  ConstMatrixView loss;
  ConstMatrixView sigma_grid;
  ConstMatrixView lambda_grid;
  ConstMatrixView losses;  // features x (sigmas * lambdas), with lambda running fastest.
};

class GradientField;

class LSGDR_EXPORT LsldgModel : public Model {
 public:
  explicit LsldgModel(const Model& model);

  // The gradient of log p(x) in the units of x: x.rows() x features().
  void Gradient(const Table& x, MatrixView out) const;
  // Minus the loss that the fit minimises, summed over the standardised inputs.
  double Score(const Table& x, ConstMatrixView weights = {}) const;
  const TuningSummary& summary() const { return summary_; }

 private:
  std::shared_ptr<const GradientField> density_;
  TuningSummary summary_;
};

class LSGDR_EXPORT LslcgModel : public Model {
 public:
  explicit LslcgModel(const Model& model);

  // The gradient of log p(y | x) with respect to x. y holds numbers or class codes, as in the fit.
  void Gradient(const Table& x, ConstMatrixView y, MatrixView out) const;
  double Score(const Table& x, ConstMatrixView y, ConstMatrixView weights = {}) const;
  const TuningSummary& summary() const { return summary_; }

 private:
  std::shared_ptr<const GradientField> density_;
  std::shared_ptr<const GradientField> conditional_;
  TuningSummary summary_;
};

class LSGDR_EXPORT LsgdrModel : public Projection {
 public:
  explicit LsgdrModel(const Model& model);

  const TuningSummary& summary() const { return summary_; }

 private:
  TuningSummary summary_;
};

// LSLDG needs no y: pass Data(x).
LSGDR_EXPORT LsldgModel Fit(const Data& data, const LsldgOptions& options,
                            const Execution& execution = {});
LSGDR_EXPORT LslcgModel Fit(const Data& data, const LslcgOptions& options,
                            const Execution& execution = {});
LSGDR_EXPORT LsgdrModel Fit(const Data& data, const LsgdrOptions& options,
                            const Execution& execution = {});

}  // namespace lsgdr
