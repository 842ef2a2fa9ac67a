#include "learning/link.h"

#include <set>
#include <string>
#include <utility>

#include "linalg/symmetric.h"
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

Observed Observe(const Evaluation& at, const Rows& rows, const Matrix& latent_variances,
                 Index target, Index first, Index count) {
  return {rows.y.col(target), rows.weights, at.latents.middleCols(first, count),
          latent_variances.middleCols(first, count), rows.extras};
}

// The features, shrunk towards the stiff ones and made orthonormal.
Matrix Guide(const Basis& basis, const Matrix& z, const Vector& weights) {
  const Matrix features = weights.cwiseSqrt().asDiagonal() * Centred(basis.Features(z), weights);
  return Cholesky(Gram(features.transpose()), 0.1 * weights.sum()).Whiten(features);
}

}  // namespace

void Evaluation::ChainScores() {
  const Index r = scores.cols();
  gradients.setZero(scores.rows(), slopes.cols() / r);
  for (Index c = 0; c < slopes.cols(); ++c)
    gradients.col(c / r) += slopes.col(c).cwiseProduct(scores.col(c % r));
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
  at.features = basis.Features(z);
  at.latents = Multiply(at.features, coefficients);
  at.slopes = basis.Slopes(z, at.features, coefficients);
  Rescore(at, rows, latent_variances);
  return at;
}

void Link::Rescore(Evaluation& at, const Rows& rows, const Matrix& latent_variances) const {
  const Index r = coefficients.cols();
  at.loss = 0;
  at.scores.resize(rows.count(), r);
  at.conditions.resize(laws.size());
  ForEachLaw(laws, [&](Index t, Index first, Index count) {
    const Observed observed = Observe(at, rows, latent_variances, t, first, count);
    at.loss += laws[t]->Loss(observed, at.scores.middleCols(first, count));
    at.conditions[t] = laws[t]->Conditions(observed);
  });
  at.ChainScores();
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
  ForEachLaw(laws, [&](Index t, Index first, Index count) {
    curvatures.middleCols(first, count) = laws[t]->Curvatures(at.conditions[t]);
  });
  return curvatures;
}

Matrix Link::Information(const Evaluation& at) const {
  const Index k = at.gradients.cols();
  Matrix information = Matrix::Zero(at.latents.rows(), k * k);
  ForEachLaw(laws, [&](Index t, Index first, Index count) {
    Matrix slopes(at.latents.rows(), k * count);
    for (Index a = 0; a < k; ++a) {
      slopes.middleCols(a * count, count) =
          at.slopes.middleCols(a * at.latents.cols() + first, count);
    }
    const Matrix informed = laws[t]->FisherProduct(at.conditions[t], slopes);
    for (Index a = 0; a < k; ++a) {
      for (Index b = 0; b <= a; ++b) {
        for (Index m = 0; m < count; ++m) {
          information.col(a * k + b) +=
              slopes.col(a * count + m).cwiseProduct(informed.col(b * count + m));
        }
        information.col(b * k + a) = information.col(a * k + b);
      }
    }
  });
  return information;
}

Matrix Link::Summaries(const Matrix& latents) const {
  Matrix summaries(latents.rows(), 0);
  ForEachLaw(laws, [&](Index t, Index first, Index count) {
    const Matrix own = laws[t]->Summaries(latents.middleCols(first, count));
    summaries.conservativeResize(Eigen::NoChange, summaries.cols() + own.cols());
    summaries.rightCols(own.cols()) = own;
  });
  return summaries;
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

}  // namespace lsgdr
