// The latents are the two branches' locations, the logs of their scales, and the log odds of the
// second branch.
#include <array>
#include <cmath>
#include <utility>

#include "learning/law.h"
#include "learning/prior.h"
#include "learning/softmax.h"

namespace lsgdr {
namespace {

constexpr Index kLatents = 5;
constexpr double kOutlierChance = 0.003;

struct Branch {
  Array locations;
  Array inverses;  // Of the scales.
  Array chances;
};
using Pair = std::array<Branch, 2>;

// The densities of the scaled targets `y`. `shares` receives the part that each branch contributes.
Array Score(const Pair& pair, const Array& y, const Input& latent_variances, Output scores,
            Matrix& shares) {
  shares.resize(y.size(), 2);
  for (Index b = 0; b < 2; ++b) {
    const Array precisions = pair[b].inverses.square();
    scores.col(b) = (y - pair[b].locations) * precisions;
    shares.col(b) =
        ((y - pair[b].locations).square() + latent_variances.col(b).array()) * precisions;
    scores.col(2 + b) = shares.col(b).array() - 1;
  }
  ExpInPlace(shares, -0.5);
  for (Index b = 0; b < 2; ++b) {
    shares.col(b).array() *=
        (1 - kOutlierChance) * 0.3989422804014327 * pair[b].chances * pair[b].inverses;
  }
  const Array densities =
      shares.col(0).array() + shares.col(1).array() + kOutlierChance * Marginal::Outliers(y);
  shares.array().colwise() /= densities;
  scores.leftCols(2).array() *= shares.array();
  scores.middleCols(2, 2).array() *= shares.array();
  scores.col(4) = shares.col(1).array() * pair[0].chances - shares.col(0).array() * pair[1].chances;
  return densities;
}

// Calls visit(scores) so that the sum of the rows' outer products is their Fisher information, by
// Gauss-Hermite quadrature over each branch.
template <typename Visit>
void ForEachNode(const Pair& pair, const Visit& visit) {
  constexpr std::array<std::pair<double, double>, 3> kNodes{
      {{-1.7320508075688772, 1.0 / 6}, {0, 2.0 / 3}, {1.7320508075688772, 1.0 / 6}}};
  const Matrix latent_variances = Matrix::Zero(pair[0].chances.size(), 2);
  Matrix scores(latent_variances.rows(), kLatents);
  Matrix shares;
  for (const Branch& branch : pair) {
    for (const auto& [node, weight] : kNodes) {
      Score(pair, branch.locations + node / branch.inverses, latent_variances, scores, shares);
      const Array roots = (weight * branch.chances).sqrt();
      scores.array().colwise() *= roots;
      visit(scores);
    }
  }
}

class Branches : public Law {
 public:
  explicit Branches(const Marginal& marginal) : marginal_(marginal) {}
  explicit Branches(const Archive& archive)
      : marginal_(archive), log_scales_(archive.Array("log_scales", 2, 1)) {}

  Archive ToArchive() const override {
    Archive archive = marginal_.ToArchive();
    archive.Set("log_scales", log_scales_);
    return archive;
  }

  std::string name() const override { return "two branches"; }
  Index latents() const override { return kLatents; }
  bool AveragesOver(Index latent) const override { return latent < 2; }
  double ScoreOffset() const override { return kPrior.second_branch - marginal_.baseline(); }

  double Loss(const Observed& rows, Output scores) const override {
    Matrix shares;
    return -Logarithms(ScoreRows(rows, scores, shares)).dot(rows.weights);
  }

  Matrix Curvatures(const Input& latents) const override {
    Matrix curvatures = Matrix::Constant(latents.rows(), kLatents, 1e-9);
    ForEachNode(PairAt(latents), [&](const Matrix& scores) { curvatures += scores.cwiseAbs2(); });
    return curvatures;
  }

  Matrix FisherProduct(const Input& latents, const Matrix& changes) const override {
    Matrix informed = Matrix::Zero(changes.rows(), changes.cols());
    ForEachNode(PairAt(latents), [&](const Matrix& scores) {
      for (Index first = 0; first < changes.cols(); first += kLatents) {
        Vector along = Vector::Zero(scores.rows());
        for (Index m = 0; m < kLatents; ++m)
          along += changes.col(first + m).cwiseProduct(scores.col(m));
        informed.middleCols(first, kLatents) += along.asDiagonal() * scores;
      }
    });
    return informed;
  }

  Matrix Summaries(const Input& latents) const override {
    const Pair pair = PairAt(latents);
    const Array means = pair[0].chances * pair[0].locations + pair[1].chances * pair[1].locations;
    Array variances = Array::Zero(means.size());
    for (const Branch& branch : pair)
      variances +=
          branch.chances * ((branch.locations - means).square() + 1 / branch.inverses.square());
    return marginal_.Unscaled(means, variances.sqrt());
  }

  Pointer Refitted(const Observed& rows, bool /*settled*/) const override {
    Matrix scores(rows.y.size(), kLatents);
    Matrix shares;
    ScoreRows(rows, scores, shares);
    auto next = std::make_shared<Branches>(*this);
    for (Index b = 0; b < 2; ++b) {
      next->log_scales_(b) +=
          std::log1p(scores.col(2 + b).dot(rows.weights) / (shares.col(b).dot(rows.weights) + 1)) /
          2;
    }
    return next;
  }

 private:
  // With zero latents the branches sit on either side of the median.
  Pair PairAt(const Input& latents) const {
    const Array odds = InverseScales(latents.col(4));
    const Array second = (1 + odds).inverse();
    return {
        Branch{latents.col(0).array() - 0.8,
               InverseScales((latents.col(2).array() + log_scales_(0)).matrix()), odds * second},
        Branch{latents.col(1).array() + 0.8,
               InverseScales((latents.col(3).array() + log_scales_(1)).matrix()), second}};
  }

  Array ScoreRows(const Observed& rows, const Output& scores, Matrix& shares) const {
    const Matrix latent_variances =
        rows.latent_variances.leftCols(2).array() + marginal_.rounding_variance();
    return Score(PairAt(rows.latents), marginal_.Scaled(rows.y), latent_variances, scores, shares);
  }

  Marginal marginal_;
  Vector log_scales_ = Vector::Constant(2, -0.5);
};

}  // namespace

Law::Pointer MakeBranches(const Marginal& marginal) { return std::make_shared<Branches>(marginal); }

Law::Pointer ReadBranches(const Archive& archive) { return std::make_shared<Branches>(archive); }

}  // namespace lsgdr
