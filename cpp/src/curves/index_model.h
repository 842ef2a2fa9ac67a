// y given a link of a few indices, each a sum of one curve for each input.
#pragma once

#include <cstdint>
#include <vector>

#include "curves/link_fit.h"
#include "smooth/additive.h"

namespace lsgdr::curves {

// z = intercepts + x slopes + bends, for standardised x.
struct IndexMap {
  Matrix At(const Matrix& x) const;

  Vector intercepts;
  Matrix slopes;  // A column for each index.
  Matrix bends;   // As Bends reads them.
};

// With weights that sum to the number of independent rows that they are worth.
Rows WithIndependentWeights(Rows rows);

// What all fits to some rows share.
struct Setting {
  Setting(Rows given, std::vector<Indices> inputs, std::uint64_t seed, double caution = 1);

  Rows rows;
  AdditiveDesign design;
  std::uint64_t seed;
  double caution;  // The share of the indices' own error that the link allows for.
};

class IndexModel {
 public:
  // With no index yet. The setting must outlive it.
  IndexModel(const Setting& setting, Family family);

  // Adds the index that best explains the residuals.
  void AddIndex();
  // Keeps the most useful combinations of the indices, one fewer than there are.
  void DropIndex();
  // Takes straight indices with these slopes, a column each, as its first ones.
  void StartFrom(const Matrix& slopes);
  // Fits the curves and the link in turn, until the indices settle.
  void Fit();
  // Fits the link alone, after the rows' weights have changed.
  void RefitLink();

  Index dimension() const { return static_cast<Index>(indices_.size()); }
  const Setting& setting() const { return *setting_; }
  const std::vector<AdditiveFunction>& indices() const { return indices_; }
  const Link& link() const { return link_.link(); }
  const Evaluation& evaluation() const { return link_.at(); }
  Matrix z() const;
  IndexMap Map() const;
  // The degrees of freedom of the curves.
  double freedom() const;
  // The posterior's, at a typical row.
  const Vector& index_variances() const { return index_variances_; }

 private:
  Matrix Residuals() const;
  void PlaceLink();
  // Returns how far the indices moved, in units of the loss.
  double FitCurves(bool retune);

  const Setting* setting_;
  std::vector<AdditiveFunction> indices_;
  LinkFit link_;
  Vector index_variances_;
};

// For indices that are given, with errors of these variances.
Link FitLink(const Rows& rows, const Matrix& z, const Vector& variances, Family family,
             std::uint64_t seed);

// Held to the range of the fitted rows' indices, beyond which a link says nothing.
Matrix Within(Matrix z, const Matrix& fitted);

// The indices as users see them: uncorrelated, of variance 1 and the most useful first.
struct Axes {
  Matrix mixing;
  Vector eigenvalues;
};

Axes AxesOf(const IndexModel& model);

}  // namespace lsgdr::curves
