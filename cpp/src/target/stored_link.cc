#include "target/stored_link.h"

#include "runtime/require.h"
#include "statistics/weighted.h"
#include "target/target_type.h"

namespace lsgdr {

Link ReadLink(const Archive& archive) {
  Link link;
  link.basis = Basis(archive.Part("basis."));
  Index latents = 0;
  for (Index t = 0; t < archive.Count("targets", 1); ++t) {
    link.laws.push_back(ReadLaw(archive.Part(Link::LawPrefix(t))));
    latents += link.laws.back()->latents();
  }
  link.coefficients = archive.Array("coefficients", link.basis.size(), latents);
  return link;
}

// The stored directions are turned, scaled and averaged, so z is found from them by least squares.
void StoreLink(Archive& model, const Frame& frame, const Link& link, const Matrix& x,
               const Matrix& z, const Vector& weights) {
  const Matrix directions =
      TakeColumns(model.Array("components"), frame.columns) * frame.scale.asDiagonal();
  StoreLinkOf(model, frame, link, Multiply(x, directions.transpose()), z, weights);
}

void StoreLinkOf(Archive& model, const Frame& frame, const Link& link, const Matrix& projections,
                 const Matrix& z, const Vector& weights) {
  const Matrix centred = Centred(projections, weights);
  const Matrix slopes = Multiply(Gram(Whitener(WeightedGram(centred, weights), 1e-15)),
                                 WeightedProduct(centred, weights, z));
  Archive part = link.ToArchive();
  part.Sum("mixing", 1 + slopes.rows(), z.cols())
      << Multiply(weights.transpose(), z - Multiply(projections, slopes)) / weights.sum(),
      slopes;
  part.SetIndices("y_columns", frame.y_columns);
  part.Set("y_mean", frame.y_mean);
  part.Set("y_scale", frame.y_scale);
  model.SetPart("link.", part);
  model.SetText("law", link.LawNames());
}

StoredLink::StoredLink(const Archive& model) : link(ReadLink(model.Part("link."))) {
  const auto targets = static_cast<Index>(link.laws.size());
  mixing_ =
      model.Array("link.mixing", 1 + model.Array("components").rows(), link.basis.dimension());
  frame_.y_mean = model.Array("link.y_mean", Archive::kAny, 1);
  frame_.y_scale = model.Array("link.y_scale", targets, 1);
  frame_.y_columns = model.IndicesBelow("link.y_columns", frame_.y_mean.size());
  Require<FormatError>(static_cast<Index>(frame_.y_columns.size()) == targets,
                       "The model's link must have a law for each column of y that varies.");
}

Matrix StoredLink::Locate(const Matrix& projections) const {
  return Multiply(projections, mixing_.bottomRows(projections.cols())).rowwise() + mixing_.row(0);
}

Matrix StoredLink::Standardised(const Matrix& y) const {
  Matrix varying = TakeColumns(y, frame_.y_columns);
  frame_.StandardiseTarget(varying);
  return varying;
}

}  // namespace lsgdr
