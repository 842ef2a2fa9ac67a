#include "curves/index_model.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "data/bends.h"
#include "linalg/interrupt.h"
#include "statistics/groups.h"
#include "statistics/weighted.h"
#include "target/stored_link.h"
#include "target/target_type.h"

namespace lsgdr::curves {
namespace {

constexpr int kMostRounds = 20;
// The rounds end when the indices move by less than this for each degree of freedom.
constexpr double kSettledMove = 0.01;
// The rows move away from the link's bumps, so those are placed afresh after this many rounds.
constexpr int kRoundsPerPlacing = 6;
constexpr int kStartingSweeps = 4;
constexpr int kMostRetreats = 4;
// Enough for the penalties of a link whose indices stand still.
constexpr int kLinkRounds = 8;
// A start looks at each input through its line and this many polynomials.
constexpr Index kProbedPolynomials = 3;
// In standard deviations, so that a few wild rows do not choose a start.
constexpr double kLargestResidual = 4;

// The combination of the white responses that the inputs explain best, each on its own. An input
// counts by how far it is beyond chance.
Vector MostAdditive(const AdditiveDesign& design, const Vector& weights, const Matrix& responses) {
  const Matrix weighted = weights.asDiagonal() * responses;
  Matrix total = Matrix::Zero(responses.cols(), responses.cols());
  const auto add = [&](const Matrix& gram, const Matrix& products) {
    const Matrix white = Multiply(products.transpose(), Whitener(gram, 1e-8));
    const double beyond = 1 - static_cast<double>(white.size()) / (white.squaredNorm() + 1e-200);
    AddProduct(total, white, white.transpose(), std::max(beyond, 1e-3));
  };
  for (const Indices& input : design.inputs) {
    const Matrix x = Centred(TakeColumns(design.lines.rightCols(design.columns()), input), weights);
    add(WeightedGram(x, weights), Multiply(x.transpose(), weighted));
  }
  for (const AdditiveDesign::Curve& curve : design.curves) {
    const Spline& spline = curve.spline;
    // The first polynomial is much like the line.
    const Index first = Spline::kPlainShapes + 1;
    const Index count = std::min(spline.polynomials(), kProbedPolynomials) - 1;
    Matrix products(count, responses.cols());
    for (Index r = 0; r < responses.cols(); ++r)
      products.col(r) = spline.Products(weighted.col(r)).segment(first, count);
    add(spline.Gram(weights).block(first, first, count, count), products);
  }
  // Rounding must not choose the sign.
  const Vector response = Multiply(responses, Spectrum(total).vectors.col(0));
  return std::copysign(1.0, response(0)) * response;
}

void Standardise(AdditiveFunction& index, const Vector& weights) {
  const Moments moments = WeightedMoments(index.values(), weights / weights.sum());
  index.Rescale(moments.mean, 1 / std::max(moments.deviation, 1e-6));
}

}  // namespace

Rows WithIndependentWeights(Rows rows) {
  rows.weights *= rows.effective() / rows.weights.sum();
  if (const Indices groups = GroupsOf(rows); !groups.empty()) {
    const Matrix features = TargetTypeOf(rows.schema()).Features(rows);
    rows.weights /=
        std::min(DesignEffect(rows.x, features, rows.weights, groups), rows.weights.sum() / 2);
  }
  return rows;
}

Matrix IndexMap::At(const Matrix& x) const {
  Matrix z = Multiply(x, slopes).rowwise() + intercepts.transpose();
  Bends(ViewOf(bends)).Add(ViewOf(x), 0, ViewOf(z));
  return z;
}

Setting::Setting(Rows given, std::vector<Indices> inputs, std::uint64_t seed, double caution)
    : rows(WithIndependentWeights(std::move(given))),
      design(rows.x, rows.weights, std::move(inputs)),
      seed(seed),
      caution(caution) {}

IndexModel::IndexModel(const Setting& setting, Family family)
    : setting_(&setting), link_(setting.rows, std::move(family), setting.seed) {}

Matrix IndexModel::z() const {
  Matrix z(setting_->rows.count(), dimension());
  for (Index a = 0; a < dimension(); ++a) z.col(a) = indices_[a].values();
  return z;
}

double IndexModel::freedom() const {
  double total = 0;
  for (const AdditiveFunction& index : indices_) total += index.freedoms().sum();
  return total;
}

// A new index may act alone, or together with an earlier one.
Matrix IndexModel::Residuals() const {
  const Rows& rows = setting_->rows;
  if (dimension() == 0) return TargetTypeOf(rows.schema()).Features(rows);
  const Matrix scores =
      (evaluation().scores.array() * (link().Curvatures(evaluation()).array() + 1e-3).rsqrt())
          .max(-kLargestResidual)
          .min(kLargestResidual);
  Matrix all(rows.count(), scores.cols() * (1 + dimension()));
  all.leftCols(scores.cols()) = scores;
  for (Index a = 0; a < dimension(); ++a) {
    const Vector index =
        indices_[a].values().cwiseMax(-kLargestResidual / 2).cwiseMin(kLargestResidual / 2);
    all.middleCols((1 + a) * scores.cols(), scores.cols()) = index.asDiagonal() * scores;
  }
  return Decorrelated(std::move(all), rows.weights, 1e-3);
}

void IndexModel::AddIndex() {
  const Vector& weights = setting_->rows.weights;
  const Matrix residuals = Residuals();
  AdditiveFunction index(setting_->design);
  if (residuals.cols() > 0) {
    const Vector response = MostAdditive(setting_->design, weights, residuals);
    for (int sweep = 0; sweep < kStartingSweeps; ++sweep) {
      const Vector left = response - index.values();
      const Vector precisions = weights / (left.cwiseAbs2().dot(weights) / weights.sum() + 1e-6);
      index.Improve(precisions, precisions.cwiseProduct(left), sweep > 0);
    }
  }
  indices_.push_back(std::move(index));
  PlaceLink();
}

void IndexModel::DropIndex() {
  const Matrix mixing = AxesOf(*this).mixing;
  std::vector<AdditiveFunction> kept(dimension() - 1, AdditiveFunction(setting_->design));
  for (Index b = 0; b < std::min(dimension() - 1, mixing.cols()); ++b) {
    for (Index a = 0; a < dimension(); ++a) kept[b].Add(mixing(a, b), indices_[a]);
  }
  indices_ = std::move(kept);
  PlaceLink();
}

void IndexModel::StartFrom(const Matrix& slopes) {
  indices_.assign(slopes.cols(), AdditiveFunction(setting_->design));
  for (Index a = 0; a < dimension(); ++a) indices_[a].SetSlopes(slopes.col(a));
  PlaceLink();
}

void IndexModel::PlaceLink() {
  for (AdditiveFunction& index : indices_) Standardise(index, setting_->rows.weights);
  link_.Place(z());
}

// By Gauss and Newton's approximation, an index at a time.
double IndexModel::FitCurves(bool retune) {
  const Vector& weights = setting_->rows.weights;
  const Index k = dimension();
  const Matrix information = weights.asDiagonal() * link().Information(evaluation());
  Matrix scores = weights.asDiagonal() * evaluation().gradients;
  double before = evaluation().loss;
  double move = 0;
  index_variances_.resize(k);
  for (Index a = 0; a < k; ++a) {
    const Vector curvatures = information.col(a * k + a).cwiseMax(0);
    const Vector change = indices_[a].Improve(curvatures, scores.col(a), retune);
    scores -= change.asDiagonal() * information.middleCols(a * k, k);
    before += indices_[a].Penalty(true);
    move += change.cwiseAbs2().dot(curvatures);
    index_variances_(a) = std::min(indices_[a].freedoms().sum() / (curvatures.sum() + 1e-200), 1.0);
  }
  for (int retreat = 0;; ++retreat) {
    link_.MoveTo(z());
    double after = evaluation().loss;
    for (const AdditiveFunction& index : indices_) after += index.Penalty();
    if (after < before || retreat == kMostRetreats) return move;
    for (AdditiveFunction& index : indices_) index.Retreat();
  }
}

void IndexModel::Fit() {
  for (int round = 1; round <= kMostRounds; ++round) {
    Interruptible::Check();
    const double move = FitCurves(round > 1);
    if (round % kRoundsPerPlacing == 2) PlaceLink();
    link_.Improve(z(), setting_->caution * index_variances_);
    if (round > kRoundsPerPlacing && move < kSettledMove * freedom()) return;
  }
}

void IndexModel::RefitLink() {
  link_.MoveTo(z());
  for (int round = 0; round < kLinkRounds; ++round) link_.Improve(z(), index_variances_);
}

IndexMap IndexModel::Map() const {
  const AdditiveDesign& design = setting_->design;
  Index knots = 0;
  for (const AdditiveDesign::Curve& curve : design.curves) knots += curve.spline.knots().size();
  IndexMap map{Vector(dimension()), Matrix(design.columns(), dimension()),
               Matrix(knots, Bends::kFirstValue + dimension())};
  for (Index a = 0; a < dimension(); ++a) {
    const AdditiveFunction& index = indices_[a];
    map.intercepts(a) = index.coefficients()(0);
    map.slopes.col(a) = index.coefficients().segment(1, design.columns());
    Index row = 0;
    for (const AdditiveDesign::Curve& curve : design.curves) {
      auto own = map.bends.middleRows(row, curve.spline.knots().size());
      own.col(0).setConstant(static_cast<double>(curve.column));
      own.col(1) = curve.spline.knots();
      own.col(Bends::kFirstValue + a) = index.Bend(curve);
      row += own.rows();
    }
  }
  return map;
}

Axes AxesOf(const IndexModel& model) {
  const Vector& weights = model.setting().rows.weights;
  const Matrix z = model.z();
  const Matrix covariance = MeanSquare(Centred(z, weights), weights);
  const Matrix white = Whitener(covariance, 1e-8);
  const Spectrum slopes = SummarySlopes(model.link(), z, weights);
  const Spectrum spectrum(
      Gram(Multiply(Multiply(covariance, white).transpose(),
                    slopes.vectors * slopes.values.cwiseMax(0).cwiseSqrt().asDiagonal())));
  Axes axes{Multiply(white, spectrum.vectors), spectrum.values.cwiseMax(0)};
  // Each index rises with the column that it follows most closely.
  const Matrix products =
      WeightedProduct(model.setting().rows.x, weights, Multiply(z, axes.mixing));
  for (Index a = 0; a < products.cols(); ++a) {
    if (products.col(a).maxCoeff() < -products.col(a).minCoeff()) axes.mixing.col(a) *= -1;
  }
  return axes;
}

Link FitLink(const Rows& rows, const Matrix& z, const Vector& variances, Family family,
             std::uint64_t seed) {
  LinkFit fit(rows, std::move(family), seed);
  fit.Place(z);
  for (int round = 0; round < kLinkRounds; ++round) fit.Improve(z, variances);
  return fit.link();
}

Matrix Within(Matrix z, const Matrix& fitted) {
  for (Index a = 0; a < z.cols(); ++a)
    z.col(a) = z.col(a).cwiseMax(fitted.col(a).minCoeff()).cwiseMin(fitted.col(a).maxCoeff());
  return z;
}

}  // namespace lsgdr::curves
