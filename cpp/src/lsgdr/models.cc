// Using the fitted models.
#include <algorithm>
#include <cmath>

#include "data/blocks.h"
#include "lsgdr/field.h"
#include "lsgdr/log_gradients.h"
#include "model/projection.h"
#include "runtime/require.h"

namespace lsgdr {
namespace {

TuningSummary ReadSummary(const Model& model, const char* kind) {
  const Archive& archive = model.archive();
  RequireKind(archive, kind);
  const auto column = [&](const char* name, Index rows) {
    return ViewOf(archive.Array(name, rows, 1));
  };
  const ConstMatrixView sigmas = column("tuning.sigma_grid", Archive::kAny);
  const ConstMatrixView lambdas = column("tuning.lambda_grid", Archive::kAny);
  const Index features = model.features();
  return {column("tuning.sigma", features),
          column("tuning.lambda", features),
          column("tuning.loss", features),
          sigmas,
          lambdas,
          ViewOf(archive.Array("tuning.losses", features, sigmas.rows * lambdas.rows))};
}

std::shared_ptr<const GradientField> ReadField(const Archive& model, bool conditional) {
  const Frame frame = Frame::Read(model);
  return std::make_shared<GradientField>(model.Part(conditional ? "conditional." : "density."),
                                         frame.scale.size(),
                                         conditional ? frame.y_scale.size() : 0);
}

Index ClassesOf(const Archive& model) { return model.Has("classes") ? model.Count("classes") : 0; }

void FillGradient(const Model& model, const GradientField& field, const Table& x, ConstMatrixView y,
                  MatrixView out) {
  RequireShapes(x, model.features(), out, model.features());
  const Frame frame = Frame::Read(model.archive());
  ForEachBlock({x, y, {}}, frame, ClassesOf(model.archive()), [&](const Block& block) {
    const Matrix values = field.Values(block.x, block.y);
    Require(values.allFinite(), "X or y is so large from row ", block.first_row,
            " on that the gradient overflows.");
    const Matrix gradients =
        frame.Expand(values.transpose().array().colwise() / frame.scale.array());
    for (Index i = 0; i < gradients.cols(); ++i) {
      for (Index j = 0; j < gradients.rows(); ++j) out(block.first_row + i, j) = gradients(j, i);
    }
  });
}

// Minus the mean of g^2 + 2 dg + 2 g r, summed over inputs. LSLDG has no `density` and no last
// term.
double MeanScore(const Model& model, const GradientField& field, const GradientField* density,
                 const Chunk& rows) {
  double loss = 0;
  double weight = 0;
  ForEachBlock(rows, Frame::Read(model.archive()), ClassesOf(model.archive()),
               [&](const Block& block) {
                 Matrix slopes;
                 const Matrix values = field.Values(block.x, block.y, &slopes);
                 if (density) slopes += values.cwiseProduct(density->Values(block.x, block.y));
                 loss += (values.cwiseAbs2() + 2 * slopes).rowwise().sum().dot(block.weights);
                 weight += block.weights.sum();
               });
  Require(weight > 0, "X has no rows whose weight is not zero, but a score needs at least one.");
  Require(std::isfinite(loss / weight),
          "X, y or sample_weight is so large that the score overflows.");
  return -loss / weight;
}

}  // namespace

LsldgModel::LsldgModel(const Model& model) : Model(model), summary_(ReadSummary(model, "lsldg")) {
  density_ = ReadField(archive(), false);
}

void LsldgModel::Gradient(const Table& x, MatrixView out) const {
  FillGradient(*this, *density_, x, {}, out);
}

double LsldgModel::Score(const Table& x, ConstMatrixView weights) const {
  return MeanScore(*this, *density_, nullptr, {x, {}, weights});
}

LslcgModel::LslcgModel(const Model& model) : Model(model), summary_(ReadSummary(model, "lslcg")) {
  density_ = ReadField(archive(), false);
  conditional_ = ReadField(archive(), true);
}

void LslcgModel::Gradient(const Table& x, ConstMatrixView y, MatrixView out) const {
  FillGradient(*this, *conditional_, x, y, out);
}

double LslcgModel::Score(const Table& x, ConstMatrixView y, ConstMatrixView weights) const {
  return MeanScore(*this, *conditional_, density_.get(), {x, y, weights});
}

LsgdrModel::LsgdrModel(const Model& model)
    : Projection(model), summary_(ReadSummary(model, "lsgdr")) {}

}  // namespace lsgdr
