// The log odds of the slices are offsets plus the latents times fixed contrasts.
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "learning/law.h"
#include "learning/prior.h"
#include "learning/softmax.h"
#include "learning/target_features.h"
#include "linalg/symmetric.h"
#include "runtime/require.h"
#include "statistics/levels.h"
#include "statistics/weighted.h"

namespace lsgdr {
namespace {

constexpr Index kMostContrasts = 12;
constexpr Index kMostWaves = 6;
constexpr const char* kClassLogit = "class logit";

// Between values of y, so that ties stay together. Slices are thinner near the edges of y.
Vector PlaceCuts(const Vector& y, const Vector& weights) {
  const Levels levels(y, weights);
  const double count = std::clamp(std::floor(1.501 * std::sqrt(weights.sum())), 2.0, 24.0);
  const auto slice = [&](Index level) {
    const double u = levels.ranks(level);
    return std::floor(count * (u + std::acos(1 - 2 * u) / kPi) / 2 + 1e-7);
  };
  const bool few = static_cast<double>(levels.values.size()) <= count / 2;
  std::vector<double> cuts;
  for (Index l = 1; l < levels.values.size(); ++l) {
    const bool last_chance = cuts.empty() && l + 1 == levels.values.size();
    if (few || last_chance || slice(l) > slice(l - 1))
      cuts.push_back((levels.values(l - 1) + levels.values(l)) / 2);
  }
  return Vector::Map(cuts.data(), static_cast<Index>(cuts.size()));
}

// Smooth functions of the slice's number.
Matrix Waves(Index slices) {
  return Matrix::NullaryExpr(slices, std::min(slices - 1, kMostWaves), [&](Index h, Index m) {
    return std::cos(kPi * static_cast<double>((m + 1) * (2 * h + 1)) /
                    static_cast<double>(2 * slices));
  });
}

class Logit : public Law {
 public:
  // `contrasts` gives the functions of the slice's number among which to look for latents.
  Logit(const char* name, const LawSetting& setting, Vector cuts, Indices groups,
        Matrix (*contrasts)(Index))
      : name_(name), cuts_(std::move(cuts)), groups_(std::move(groups)) {
    const Vector y = setting.rows.y.col(setting.target);
    const Vector& weights = setting.rows.weights;
    offsets_.resize(*std::max_element(groups_.begin(), groups_.end()) + 1);
    const Index count = offsets_.size();
    const Vector totals = Totals(y, weights);
    offsets_ = (totals / totals.sum()).array().log();
    baseline_ = -2 * totals.dot(offsets_);
    log_shares_ = offsets_;

    contrasts_ = Decorrelated(contrasts(count), totals, 1e-9);
    const Matrix products =
        WeightedProduct(TakeRows(contrasts_, SlicesOf(y)), weights.cwiseSqrt(), setting.guide());
    // With many classes, each direction finds some contrast that it seems to predict.
    const Index surplus = std::max<Index>(contrasts_.cols() - kMostWaves, 0);
    baseline_ -= kPrior.surplus_contrast * static_cast<double>(setting.dimension * surplus);
    const Index kept = std::min<Index>(contrasts_.cols(), kMostContrasts);
    contrasts_ = Multiply(contrasts_, Spectrum(Gram(products)).vectors.leftCols(kept));
  }

  explicit Logit(const Archive& archive)
      : name_(archive.Text("name")),
        cuts_(archive.Array("cuts", Archive::kAny, 1)),
        contrasts_(archive.Array("contrasts")),
        offsets_(archive.Array("offsets", contrasts_.rows(), 1)),
        groups_(archive.IndicesBelow("groups", contrasts_.rows())) {
    Require<FormatError>(static_cast<Index>(groups_.size()) == cuts_.size() + 1,
                         "The model's slices do not match their cuts.");
  }

  Archive ToArchive() const override {
    Archive archive;
    archive.Set("cuts", cuts_);
    archive.Set("contrasts", contrasts_);
    archive.Set("offsets", offsets_);
    archive.SetIndices("groups", groups_);
    return archive;
  }

  std::string name() const override { return name_; }
  Index latents() const override { return contrasts_.cols(); }
  double ScoreOffset() const override {
    return kPrior.logit_latent * static_cast<double>(latents()) - baseline_;
  }

  double Loss(const Observed& rows, Output scores) const override {
    const Matrix chances = Chances(rows.latents);
    const Indices slices = SlicesOf(rows.y);
    scores = TakeRows(contrasts_, slices);
    AddProduct(scores, chances, contrasts_, -1);
    const auto own = [&](Index i) { return chances(i, slices[i]); };
    return -Logarithms(Vector::NullaryExpr(chances.rows(), own)).dot(rows.weights);
  }

  Matrix Curvatures(const Input& latents) const override {
    const Matrix chances = Chances(latents);
    return (Multiply(chances, contrasts_.cwiseAbs2()) - Multiply(chances, contrasts_).cwiseAbs2())
        .cwiseMax(1e-9);
  }

  Matrix FisherProduct(const Input& latents, const Matrix& changes) const override {
    const Matrix chances = Chances(latents);
    const Index r = contrasts_.cols();
    Matrix informed(changes.rows(), changes.cols());
    for (Index first = 0; first < changes.cols(); first += r) {
      Matrix moves = Multiply(changes.middleCols(first, r), contrasts_.transpose());
      Vector mean = Vector::Zero(moves.rows());
      for (Index h = 0; h < moves.cols(); ++h) mean += moves.col(h).cwiseProduct(chances.col(h));
      for (Index h = 0; h < moves.cols(); ++h)
        moves.col(h) = (moves.col(h) - mean).cwiseProduct(chances.col(h));
      MultiplyInto(informed.middleCols(first, r), moves, contrasts_);
    }
    return informed;
  }

  Matrix Summaries(const Input& latents) const override {
    Matrix chances = Chances(latents);
    // With two slices, the chance of one says all.
    if (name_ == kClassLogit || cuts_.size() < 2 || cuts_.size() + 1 != chances.cols())
      return chances;
    // A slice stands for its middle, and an outer one is as wide as its neighbour.
    const Index last = cuts_.size() - 1;
    Vector middles(last + 2);
    middles << 1.5 * cuts_(0) - 0.5 * cuts_(1), (cuts_.head(last) + cuts_.tail(last)) / 2,
        1.5 * cuts_(last) - 0.5 * cuts_(last - 1);
    Matrix summaries(latents.rows(), 2);
    summaries.col(0) = Multiply(chances, middles);
    const Vector squares = Multiply(chances, middles.cwiseAbs2());
    summaries.col(1) = (squares - summaries.col(0).cwiseAbs2()).cwiseMax(0).cwiseSqrt();
    return summaries;
  }

  Matrix Predictors(const Input& latents) const override {
    return TakeColumns(
        Multiply(latents, contrasts_.transpose()).rowwise() + (offsets_ - log_shares_).transpose(),
        groups_);
  }

  Pointer Refitted(const Observed& rows, bool /*settled*/) const override {
    auto next = std::make_shared<Logit>(*this);
    const Vector expected = Multiply(rows.weights.transpose(), Chances(rows.latents)).transpose();
    next->offsets_.array() += (Totals(rows.y, rows.weights).array() / expected.array()).log();
    return next;
  }

 private:
  Indices SlicesOf(const Eigen::Ref<const Vector>& y) const {
    Indices slices(y.size());
    // The first cut that is not below y. Rows mostly come in the order of y, so it seldom moves.
    Index above = 0;
    for (Index i = 0; i < y.size(); ++i) {
      while (above > 0 && cuts_(above - 1) >= y(i)) --above;
      while (above < cuts_.size() && cuts_(above) < y(i)) ++above;
      slices[i] = groups_[above];
    }
    return slices;
  }

  Vector Totals(const Eigen::Ref<const Vector>& y, const Vector& weights) const {
    const Indices slices = SlicesOf(y);
    Vector totals = Vector::Constant(offsets_.size(), 1e-9);
    for (Index i = 0; i < y.size(); ++i) totals(slices[i]) += weights(i);
    return totals;
  }

  Matrix Chances(const Input& latents) const {
    Matrix logits = Multiply(latents, contrasts_.transpose());
    for (Index h = 0; h < logits.cols(); ++h) logits.col(h).array() += offsets_(h);
    return Softmax(std::move(logits));
  }

  std::string name_;
  Vector cuts_;
  Matrix contrasts_;
  Vector offsets_;
  Vector log_shares_;  // They are not saved.
  Indices groups_;     // The slice of each interval between cuts.
  double baseline_ = 0;
};

}  // namespace

Law::Pointer MakeSliceLogit(const LawSetting& setting) {
  const Vector cuts = PlaceCuts(setting.rows.y.col(setting.target), setting.rows.weights);
  return std::make_shared<Logit>("slice logit", setting, cuts, Range(cuts.size() + 1), Waves);
}

Law::Pointer MakeClassLogit(const LawSetting& setting) {
  const Rows& rows = setting.rows;
  return std::make_shared<Logit>(
      kClassLogit, setting,
      Vector::LinSpaced(rows.classes - 1, 0.5, static_cast<double>(rows.classes) - 1.5),
      GroupClasses(rows.y.col(0), rows.classes, rows.weights),
      [](Index count) -> Matrix { return Matrix::Identity(count, count); });
}

Law::Pointer ReadLogit(const Archive& archive) { return std::make_shared<Logit>(archive); }

}  // namespace lsgdr
