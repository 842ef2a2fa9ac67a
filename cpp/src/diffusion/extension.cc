#include "diffusion/extension.h"

#include <algorithm>
#include <memory>

#include "data/table.h"
#include "linalg/interrupt.h"
#include "model/projection.h"
#include "runtime/require.h"

namespace lsgdr {
namespace diffusion {
namespace {

// Rows further out are beyond every affinity's reach, and their squares must not overflow.
constexpr double kFurthest = 1e50;
// Larger blocks share more of the neighbour search. This many numbers bound their memory.
constexpr Index kBlockValues = Index{1} << 20;

std::optional<GradientLearningModel> ReadLearner(const Archive& model, Index dimensions) {
  if (!model.Has("gradient.kind")) return std::nullopt;
  GradientLearningModel learner(Model(model.Part("gradient.")));
  Require<FormatError>(
      learner.features() == dimensions && ToEigen(learner.Array("output_scales")).minCoeff() > 0,
      "The model's gradients do not match its sites.");
  return learner;
}

Sites ReadSites(const Archive& model, Index dimensions, Index outputs) {
  const Matrix& points = model.Array("sites.points", dimensions);
  Require<FormatError>(
      dimensions > 0 && points.cols() >= 2 && points.cwiseAbs().maxCoeff() <= kFurthest,
      "The model must have at least two sites, of moderate size.");
  return {points, model.Array("sites.gradients", outputs * dimensions, points.cols())};
}

}  // namespace

Matrix Walk::Coordinates(const Links& links, const Affinity& affinity) const {
  Matrix steps = affinity.Exponents(links, affinity.Widenings(links), widenings);
  // Measuring from the closest link keeps a far row's affinities from underflowing.
  steps.rowwise() -= steps.colwise().minCoeff().eval();
  ExpInPlace(steps, -1);
  Matrix coordinates = Matrix::Zero(eigenvectors.rows(), steps.cols());
  for (Index i = 0; i < steps.cols(); ++i) {
    Interruptible::Check();
    double total = 0;
    for (Index e = 0; e < steps.rows(); ++e) {
      const Index site = links.near.points(e, i);
      const double chance = steps(e, i) * arrivals(site);
      coordinates.col(i) += chance * eigenvectors.col(site);
      total += chance;
    }
    coordinates.col(i) /= total;
  }
  return coordinates;
}

Extension::Extension(const Archive& model)
    : frame_(Frame::Read(model)),
      learner_(ReadLearner(model, frame_.scale.size())),
      sites_(ReadSites(model, frame_.scale.size(), learner_ ? learner_->outputs() : 0)),
      index_(sites_.points),
      links_(model.Count("links", 2, sites_.points.cols())),
      difference_(static_cast<Difference>(model.Count("difference", 0, 2))),
      affinity_(model) {
  const Index sites = sites_.points.cols();
  walk_ = {model.Array("sites.widenings", sites, 1), model.Array("sites.arrivals", sites, 1),
           model.Array("sites.eigenvectors", model.Array("eigenvalues").rows(), sites)};
}

void Extension::Transform(const Table& x, MatrixView out) const {
  Execution alone;
  alone.threads = 1;
  Context context(alone);
  const Index block_rows =
      std::max<Index>(16, kBlockValues / (links_ + sites_.points.rows() + sites_.gradients.rows()));
  Matrix block;
  for (Index first = 0; first < x.rows(); first += block_rows) {
    const Indices rows = Range(std::min(block_rows, x.rows() - first), first);
    for (const Index row : rows) RequireFiniteRow(x, row, "X", row);
    Gather(x, rows, frame_.columns, block);
    frame_.Standardise(block);
    const Sites sites =
        MakeSites(block.transpose().cwiseMin(kFurthest).cwiseMax(-kFurthest), learner_, context);
    const Matrix coordinates =
        walk_.Coordinates(Links(sites, sites_, index_, links_, difference_, context), affinity_);
    Require(coordinates.allFinite(), "The coordinates overflow from row ", first, " of X on.");
    for (Index i = 0; i < coordinates.cols(); ++i) {
      for (Index k = 0; k < coordinates.rows(); ++k) out(first + i, k) = coordinates(k, i);
    }
  }
}

}  // namespace diffusion

DiffusionModel::DiffusionModel(const Model& model) : Model(model) {
  RequireKind(archive(), "gradient_diffusion_map");
  eigenvalues_ = ViewOf(archive().Array("eigenvalues", Archive::kAny, 1));
  Require<FormatError>(dimension() > 0, "The model must have at least one coordinate.");
  embedding_ = ViewOf(archive().Array("embedding", Archive::kAny, dimension()));
  archive().Count("converged", 0, 1);
  extension_ = std::make_shared<diffusion::Extension>(archive());
}

void DiffusionModel::Transform(const Table& x, MatrixView out) const {
  RequireShapes(x, features(), out, dimension());
  extension_->Transform(x, out);
}

}  // namespace lsgdr
