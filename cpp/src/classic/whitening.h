// The first and the last step of every classic method: to whitened x, and back from it.
#pragma once

#include <string>
#include <vector>

#include "data/far_rows.h"
#include "linalg/symmetric.h"
#include "lsgdr/classic/options.h"

namespace lsgdr::classic {

struct Method {
  const char* kind;
  const char* name;  // As messages spell it.
  Index most_features;
};

// Checks what all methods require before any row is read, and draws at most `most_rows`.
CleanSample CheckAndSample(const Method& method, const Data& data, const ClassicOptions& options,
                           Index most_rows, Context& context);

class Whitening {
 public:
  // `covariance` is that of the sample's columns, over all of the data.
  Whitening(const CleanSample& sample, const Matrix& covariance);

  // z = x map() has the identity as its covariance.
  const Matrix& map() const { return map_; }
  Index rank() const { return map_.cols(); }

  // The model with the leading `components` directions of z, and the arrays in `details`.
  Projection Finish(const Method& method, const Spectrum& spectrum, Index components,
                    const Archive& details) const;

 private:
  Diagnostic NoteCollinear(const Matrix& directions) const;

  Frame frame_;
  Matrix map_;
  bool truncated_;
  std::vector<Diagnostic> notes_;
};

}  // namespace lsgdr::classic
