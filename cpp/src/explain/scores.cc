#include "explain/scores.h"

#include <cmath>
#include <limits>
#include <utility>

#include "lsgdr/survival.h"
#include "predictor/inputs.h"
#include "predictor/mean.h"

namespace lsgdr::explain {
namespace {

class Risk final : public Scores {
 public:
  explicit Risk(const Model& model) : model_(model) {}

  Matrix Values(const Operand& points) const override {
    Matrix risks(points.cols, 1);
    model_.Predict(points.Transposed(), ViewOf(risks));
    return risks;
  }

 private:
  SurvivalModel model_;
};

// Each class's chance if it is not class c, and the logarithm of the sum that they are shares of.
struct Rivals {
  Rivals(Matrix links, Index c) : chances(std::move(links)) {
    chances.col(c).setConstant(std::numeric_limits<double>::lowest());
    log_sums = chances.rowwise().maxCoeff();
    chances.colwise() -= log_sums;
    ExpInPlace(chances);
    for (Index i = 0; i < chances.rows(); ++i) {
      const double sum = chances.row(i).sum();
      chances.row(i) /= sum;
      log_sums(i) += std::log(sum);
    }
  }

  Matrix chances;
  Vector log_sums;
};

// Means, log rates or log odds.
class Prediction final : public Scores {
 public:
  Prediction(const Model& model, const Archive& part)
      : model_(model),
        inputs_(part, model.features(), InputWarps(model_.archive(), model.features())),
        mean_(part, inputs_.count(), model.archive().Count("classes")),
        linked_(mean_.classes() > 0 || part.Has("counts.power")),
        first_class_(mean_.classes() == 2 ? 1 : 0) {}

  Matrix Values(const Operand& points) const override {
    const Matrix x = Standardised(points);
    Matrix values = linked_ ? mean_.Links(x) : mean_.Values(x);
    if (mean_.classes() == 0) return values;
    Matrix odds(values.rows(), values.cols() - first_class_);
    for (Index c = first_class_; c < values.cols(); ++c)
      odds.col(c - first_class_) = values.col(c) - Rivals(values, c).log_sums;
    return odds;
  }

  bool has_gradients() const override { return true; }

  std::vector<Matrix> Gradients(const Operand& points) const override {
    const Matrix x = Standardised(points);
    std::vector<Matrix> own(mean_.outputs());
    for (Index c = 0; c < mean_.outputs(); ++c)
      own[c] = linked_ ? mean_.LinkGradients(x, c) : mean_.Gradients(x, c);
    const Matrix links = mean_.classes() > 0 ? mean_.Links(x) : Matrix();
    const Table table(points.Transposed());
    std::vector<Matrix> gradients;
    for (Index c = first_class_; c < mean_.outputs(); ++c) {
      Matrix slopes = own[c];
      if (mean_.classes() > 0) {
        const Rivals rivals(links, c);
        for (Index k = 0; k < links.cols(); ++k)
          slopes -= own[k] * rivals.chances.col(k).asDiagonal();
      }
      Matrix& raw = gradients.emplace_back(inputs_.ToFeatures(slopes));
      for (Index i = 0; i < raw.cols(); ++i) {
        for (Index j = 0; j < raw.rows(); ++j) raw(j, i) *= inputs_.Slope(table, i, j);
      }
    }
    return gradients;
  }

 private:
  Matrix Standardised(const Operand& points) const {
    Matrix x(inputs_.count(), points.cols);
    Eigen::Map<Matrix> view(x.data(), x.rows(), x.cols());
    inputs_.Read(points.Transposed(), 0, view);
    return x;
  }

  Model model_;  // It holds the warps.
  predictor::Inputs inputs_;
  predictor::Mean mean_;
  bool linked_;
  Index first_class_;
};

}  // namespace

std::unique_ptr<const Scores> Scores::Of(const Model& model) {
  if (model.kind() == "sdr_survival") return std::make_unique<Risk>(model);
  return std::make_unique<Prediction>(model, model.archive().Part("predictor."));
}

}  // namespace lsgdr::explain
