// What every method needs to store directions and to apply a model to new rows.
#pragma once

#include "archive/archive.h"
#include "data/frame.h"
#include "lsgdr/model.h"

namespace lsgdr {

// Throws unless `components` is kAuto or from 1 to `features`.
void RequireComponents(Index components, Index features);

// Scales each column to unit length, with its largest entry positive.
Matrix NormaliseDirections(Matrix directions);

// Stores what a Projection reads. `directions` has a column for each direction and, like
// `importances`, a row for each of the frame's columns, in its standardised units. They are
// normalised and put in the caller's units. If `components` is more than there are, which
// constant or collinear inputs can cause, zero directions follow. Eigenvalues are padded with
// zeros to one a feature, and importances are scaled to sum to 1.
void SetProjection(Archive& model, const Frame& frame, const Matrix& directions, Index components,
                   const Vector& eigenvalues, const Vector& importances);

// Throws unless x has `features` columns and `out` has x's rows and `columns` columns.
void RequireShapes(const Table& x, Index features, ConstMatrixView out, Index columns);

// out = (x[first : first + out.rows] - mean) map', with `map` of out.cols x features. Allocates
// nothing, gives each row the same bits alone as in a batch, and throws if a row is not finite.
void ProjectRows(const Table& x, Index first, ConstMatrixView mean, ConstMatrixView map,
                 MatrixView out);

}  // namespace lsgdr
