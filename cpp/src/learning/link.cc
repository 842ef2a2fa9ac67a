#include "learning/link.h"

#include <set>
#include <string>
#include <utility>

#include "learning/inverse_root.h"
#include "learning/row_blocks.h"
#include "statistics/weighted.h"

namespace lsgdr {
namespace {

// Calls visit(target, its first latent, its number of latents).
template <typename Visit>
void ForEachLaw(const std::vector<Law::Pointer>& laws, const Visit& visit) {
  Index first = 0;
  for (Index t = 0; t < static_cast<Index>(laws.size()); ++t) {
    const Index count = laws[t]->latents();
    visit(t, first, count);
    first += count;
  }
}

Matrix SideBySide(const std::vector<Law::Pointer>& laws, Matrix (Law::*values)(const Input&) const,
                  const Matrix& latents) {
  Matrix all(latents.rows(), 0);
  ForEachLaw(laws, [&](Index t, Index first, Index count) {
    const Matrix own = (*laws[t].*values)(latents.middleCols(first, count));
    all.conservativeResize(Eigen::NoChange, all.cols() + own.cols());
    all.rightCols(own.cols()) = own;
  });
  return all;
}

Observed Observe(const Evaluation& at, const Rows& rows, const Matrix& latent_variances,
                 Index target, Index first, Index count) {
  return {rows.y.col(target), rows.weights, at.latents.middleCols(first, count),
          latent_variances.middleCols(first, count), rows.extras};
}

// The features, shrunk towards the stiff ones and made orthonormal.
Matrix Guide(const Basis& basis, const Matrix& z, const Vector& weights) {
  Matrix features = Centred(basis.Features(z), weights);
  const InverseRoot root(WeightedGram(features, weights),
                         Vector::Constant(features.cols(), 0.1 * weights.sum()));
  const Vector roots = weights.cwiseSqrt();
  RowBlocks(z.rows()).ForEach([&](Index first, Index count) {
    features.middleRows(first, count) =
        roots.segment(first, count).asDiagonal() * root.Whiten(features.middleRows(first, count));
  });
  return features;
}

void ChainRows(Evaluation& at, Index first, Index count) {
  const Index r = at.scores.cols();
  auto gradients = at.gradients.middleRows(first, count);
  gradients.setZero();
  for (Index c = 0; c < at.slopes.cols(); ++c) {
    gradients.col(c / r) += at.slopes.col(c)
                                .segment(first, count)
                                .cwiseProduct(at.scores.col(c % r).segment(first, count));
  }
}

}  // namespace

void Evaluation::ChainScores() {
  gradients.resize(scores.rows(), slopes.cols() / scores.cols());
  ChainRows(*this, 0, scores.rows());
}

Link::Link(Basis basis, const Matrix& z, const Rows& rows, const Family& family)
    : basis(std::move(basis)) {
  Matrix guide;
  const auto lazy_guide = [&]() -> const Matrix& {
    if (guide.size() == 0) guide = Guide(this->basis, z, rows.weights);
    return guide;
  };
  Index latents = 0;
  for (Index t = 0; t < rows.y.cols(); ++t) {
    laws.push_back(family.laws[t]({rows, t, z.cols(), lazy_guide}));
    latents += laws[t]->latents();
  }
  coefficients.setZero(this->basis.size(), latents);
}

Archive Link::ToArchive() const {
  Archive archive;
  archive.SetPart("basis.", basis.ToArchive());
  archive.Set("coefficients", coefficients);
  archive.SetCount("targets", static_cast<Index>(laws.size()));
  ForEachLaw(laws, [&](Index t, Index, Index) {
    archive.SetPart(LawPrefix(t), laws[t]->ToArchive());
    archive.SetText(LawPrefix(t) + "name", laws[t]->name());
  });
  return archive;
}

Evaluation Link::Evaluate(const Matrix& z, const Rows& rows, const Matrix& latent_variances) const {
  Evaluation at;
  Place(at, z);
  Rescore(at, rows, latent_variances);
  return at;
}

void Link::Place(Evaluation& at, const Matrix& z) const {
  at.features.resize(z.rows(), basis.size());
  at.latents.resize(z.rows(), coefficients.cols());
  at.slopes.resize(z.rows(), z.cols() * coefficients.cols());
  RowBlocks(z.rows()).ForEach([&](Index first, Index count) {
    const auto features = at.features.middleRows(first, count);
    basis.FeaturesInto(at.features.middleRows(first, count), z.middleRows(first, count));
    MultiplyInto(at.latents.middleRows(first, count), features, coefficients);
    at.slopes.middleRows(first, count) =
        basis.Slopes(z.middleRows(first, count), features, coefficients);
  });
}

void Link::Rescore(Evaluation& at, const Rows& rows, const Matrix& latent_variances) const {
  at.scores.resize(rows.count(), coefficients.cols());
  at.gradients.resize(rows.count(), at.slopes.cols() / coefficients.cols());
  const auto loss = [&](Index row, Index size) {
    const Vector weights = rows.weights.segment(row, size);
    const ExtraColumns extras = rows.ExtrasOf(row, size);
    Matrix sum = Matrix::Zero(1, 1);
    ForEachLaw(laws, [&](Index t, Index first, Index count) {
      sum(0) += laws[t]->Loss(
          {rows.y.col(t).segment(row, size), weights, at.latents.block(row, first, size, count),
           latent_variances.block(row, first, size, count), extras},
          at.scores.block(row, first, size, count));
    });
    ChainRows(at, row, size);
    return sum;
  };
  at.loss = RowBlocks(rows.count()).Sum(loss)(0);
  at.conditions.resize(laws.size());
  ForEachLaw(laws, [&](Index t, Index first, Index count) {
    at.conditions[t] = laws[t]->Conditions(Observe(at, rows, latent_variances, t, first, count));
  });
}

void Link::RefitLaws(const Evaluation& at, const Rows& rows, const Matrix& latent_variances,
                     bool settled) {
  ForEachLaw(laws, [&](Index t, Index first, Index count) {
    laws[t] = laws[t]->Refitted(Observe(at, rows, latent_variances, t, first, count), settled);
  });
}

std::string Link::LawNames() const {
  std::set<std::string> distinct;
  for (const Law::Pointer& law : laws) distinct.insert(law->name());
  std::string names;
  for (const std::string& name : distinct) names.append(names.empty() ? "" : ", ").append(name);
  return names;
}

Matrix Link::Curvatures(const Evaluation& at) const {
  Matrix curvatures(at.latents.rows(), at.latents.cols());
  RowBlocks(at.latents.rows()).ForEach([&](Index row, Index rows) {
    ForEachLaw(laws, [&](Index t, Index first, Index count) {
      curvatures.block(row, first, rows, count) =
          laws[t]->Curvatures(at.conditions[t].middleRows(row, rows));
    });
  });
  return curvatures;
}

Matrix Link::Information(const Evaluation& at) const {
  const Index k = at.gradients.cols();
  Matrix information = Matrix::Zero(at.latents.rows(), k * k);
  RowBlocks(at.latents.rows()).ForEach([&](Index row, Index rows) {
    auto own = information.middleRows(row, rows);
    ForEachLaw(laws, [&](Index t, Index first, Index count) {
      Matrix slopes(rows, k * count);
      for (Index a = 0; a < k; ++a) {
        slopes.middleCols(a * count, count) =
            at.slopes.block(row, a * at.latents.cols() + first, rows, count);
      }
      const Matrix informed =
          laws[t]->FisherProduct(at.conditions[t].middleRows(row, rows), slopes);
      for (Index a = 0; a < k; ++a) {
        for (Index b = 0; b <= a; ++b) {
          for (Index m = 0; m < count; ++m)
            own.col(a * k + b) +=
                slopes.col(a * count + m).cwiseProduct(informed.col(b * count + m));
          own.col(b * k + a) = own.col(a * k + b);
        }
      }
    });
  });
  return information;
}

Matrix Link::Summaries(const Matrix& latents) const {
  return SideBySide(laws, &Law::Summaries, latents);
}

Matrix Link::Predictors(const Matrix& latents) const {
  return SideBySide(laws, &Law::Predictors, latents);
}

bool Link::AveragesOver(Index latent) const {
  for (const Law::Pointer& law : laws) {
    if (latent < law->latents()) return law->AveragesOver(latent);
    latent -= law->latents();
  }
  return false;
}

double Link::ScoreOffset() const {
  double offset = 0;
  for (const Law::Pointer& law : laws) offset += law->ScoreOffset();
  return offset;
}

Vector LogLikelihoods(const Link& link, const Matrix& z, const Rows& rows) {
  const Matrix latents = Multiply(link.basis.Features(z), link.coefficients);
  const Vector one = Vector::Ones(1);
  const Matrix zeros = Matrix::Zero(1, latents.cols());
  Matrix scores = zeros;
  Vector likelihoods = Vector::Zero(rows.count());
  for (Index i = 0; i < rows.count(); ++i) {
    const ExtraColumns extras = rows.ExtrasOf(i, 1);
    ForEachLaw(link.laws, [&](Index t, Index first, Index count) {
      likelihoods(i) -=
          link.laws[t]->Loss({rows.y.col(t).segment(i, 1), one, latents.block(i, first, 1, count),
                              zeros.leftCols(count), extras},
                             scores.leftCols(count));
    });
  }
  return likelihoods;
}

Spectrum SummarySlopes(const Link& link, const Matrix& z, const Vector& weights) {
  constexpr double kSlopeStep = 1e-4;
  const Index k = z.cols();
  const Matrix features = link.basis.Features(z);
  const Matrix latents = Multiply(features, link.coefficients);
  const Matrix slopes = link.basis.Slopes(z, features, link.coefficients);
  const Matrix summaries = link.Summaries(latents);
  const Vector roots = (weights / weights.sum()).cwiseSqrt() / kSlopeStep;
  Matrix changes(summaries.size(), k);
  for (Index a = 0; a < k; ++a) {
    const Matrix moved =
        latents + kSlopeStep * slopes.middleCols(a * latents.cols(), latents.cols());
    changes.col(a) = Matrix(roots.asDiagonal() * (link.Summaries(moved) - summaries)).reshaped();
  }
  return Spectrum(Gram(changes.transpose()));
}

}  // namespace lsgdr
