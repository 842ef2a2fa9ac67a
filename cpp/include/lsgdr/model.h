// Fitted models. They are immutable: copies share their contents, and any number of threads may
// use one at once.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lsgdr/matrix.h"

namespace lsgdr {

class Archive;

// How a fit ended. The texts are valid while a copy of the model lives.
struct Ending {
  // False if the fit met a cap on its rounds while the answer was still moving.
  bool converged = true;
  // The law of y given the directions that won, such as "location-scale". Empty if there is none.
  std::string_view law;
  // A sentence on each line for what the fit did in place of its usual way.
  std::string_view fallbacks;
};

struct FlaggedCell {
  Index row;
  Index column;    // Of x, or else of y.
  bool in_target;  // Whether it is in y.
  double value;
};

// One thing that a fit did in place of its usual way. docs/diagnostics.md lists the codes.
struct Diagnostic {
  std::string code;
  // In English. "{cells}" and "{columns}" stand for the lists below, which callers name their way.
  std::string sentence;
  std::vector<double> figures = {};
  std::vector<Index> columns = {};  // Of x.
  std::vector<FlaggedCell> cells = {};
};

// A model of any kind. Convert it to use it: Projection(Model::Load(path)).
class LSGDR_EXPORT Model {
 public:
  // These throw FormatError for a truncated, altered or newer model.
  static Model Load(const std::string& path);
  static Model FromBytes(std::string_view bytes);

  // Replaces the file atomically: after a failure the earlier file is as it was.
  void Save(const std::string& path) const;
  std::string ToBytes() const;

  // The method that made it, such as "lsgdr".
  const std::string& kind() const;
  // The number of columns of x.
  Index features() const { return features_; }
  Ending ending() const;
  std::vector<Diagnostic> diagnostics() const;
  // A stored array, valid while a copy of the model lives. Each method's page lists them.
  ConstMatrixView Array(std::string_view name) const;
  bool Has(std::string_view name) const;

  // Free text that is saved with the model. An absent note is empty.
  std::string Note(const std::string& key) const;
  Model WithNote(const std::string& key, std::string text) const;

  // For the library's own use: Archive is not part of the interface.
  explicit Model(Archive archive);
  const Archive& archive() const { return *archive_; }

 private:
  std::shared_ptr<const Archive> archive_;
  Index features_;
};

// A model that holds directions.
class LSGDR_EXPORT Projection : public Model {
 public:
  // Throws FormatError if the model holds none.
  explicit Projection(const Model& model);

  Index dimension() const { return components_.rows; }
  // dimension x features, in the units of x.
  ConstMatrixView components() const { return components_; }
  // features x 1.
  ConstMatrixView mean() const { return mean_; }
  // One column, in decreasing order.
  ConstMatrixView eigenvalues() const { return Array("eigenvalues"); }
  // features x 1.
  ConstMatrixView importances() const { return Array("importances"); }
  // Empty unless the fit was asked to warp the inputs. Each row holds a column of x, a knot and the
  // warp's value there. The components and the mean are then those of the warped x.
  ConstMatrixView input_warps() const { return warps_; }
  // Empty unless the directions are curved. Each row holds a column of x, a knot, and what the
  // column adds there to each index beside its linear part.
  ConstMatrixView bends() const { return bends_; }

  // out = (x - mean) components', of x.rows() x dimension, after any warps and plus any bends. It
  // runs on the calling thread, allocates nothing, and throws InvalidArgument if x holds NaN or
  // infinity.
  void Transform(const Table& x, MatrixView out) const;

 private:
  ConstMatrixView components_;
  ConstMatrixView mean_;
  ConstMatrixView warps_;
  ConstMatrixView bends_;
};

}  // namespace lsgdr
