// The fitted link p(y | z) as a model keeps it, under names that start with "link.".
#pragma once

#include "learning/link.h"

namespace lsgdr {

// The inverse of Link::ToArchive. Throws FormatError unless the parts fit each other.
Link ReadLink(const Archive& archive);

// `model` already holds the directions. `link` was fitted to `z`, at rows whose inputs in the
// frame's units are x.
void StoreLink(Archive& model, const Frame& frame, const Link& link, const Matrix& x,
               const Matrix& z, const Vector& weights);
// Likewise from the output of Projection::Transform at those rows.
void StoreLinkOf(Archive& model, const Frame& frame, const Link& link, const Matrix& projections,
                 const Matrix& z, const Vector& weights);

struct StoredLink {
  explicit StoredLink(const Archive& model);

  // The link's z, from the output of Projection::Transform.
  Matrix Locate(const Matrix& projections) const;
  // The link's y, from all columns of the caller's.
  Matrix Standardised(const Matrix& y) const;

  Link link;

 private:
  Matrix mixing_;  // The origin of z, and then a row for each direction.
  Frame frame_;    // Its y side alone.
};

}  // namespace lsgdr
