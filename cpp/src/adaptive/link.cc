#include "adaptive/link.h"

#include <algorithm>
#include <string>

#include "linalg/symmetric.h"

namespace lsgdr::adaptive {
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

std::string LawPrefix(Index target) { return "law" + std::to_string(target) + "."; }

// The features, shrunk towards the stiff ones and made orthonormal.
Matrix Guide(const Basis& basis, const Matrix& z, const Vector& weights) {
  const Matrix features = weights.cwiseSqrt().asDiagonal() * Centred(basis.Features(z), weights);
  return Cholesky(Gram(features.transpose()), 0.1 * weights.sum()).Whiten(features);
}

}  // namespace

std::vector<Family> ListFamilies(const Problem& problem) {
  const Family slices{std::vector<Law::Pointer>(problem.y.cols())};
  Family plain = slices;
  Family warped = slices;
  Family branches{slices.laws, true};
  for (Index t = 0; problem.classes == 0 && t < problem.y.cols(); ++t) {
    const Vector y = problem.y.col(t);
    std::optional<Margin> margin = Margin::Plain(y, problem.weights);
    if (!margin) continue;
    std::optional<Margin> other = Margin::Warped(y, problem.weights);
    if (other) margin->ShareBaseline(*other);
    plain.laws[t] = MakeLocationScale(*margin, y, problem.weights);
    warped.laws[t] = other ? MakeLocationScale(*other, y, problem.weights) : plain.laws[t];
    if (problem.y.cols() == 1) branches.laws[t] = MakeBranches(*margin);
  }
  std::vector<Family> families;
  for (const Family& family : {plain, warped, slices, branches}) {
    const auto same = [&](const Family& listed) { return listed.laws == family.laws; };
    if (std::none_of(families.begin(), families.end(), same)) families.push_back(family);
  }
  return families;
}

Link::Link(const Problem& problem, const Matrix& z, const Family& family)
    : basis(problem, z), laws(family.laws) {
  Matrix guide;
  Index latents = 0;
  for (Index t = 0; t < problem.y.cols(); ++t) {
    if (!laws[t]) {
      if (guide.size() == 0) guide = Guide(basis, z, problem.weights);
      laws[t] = MakeSlices(problem.y.col(t), problem.classes, problem.weights, guide, z.cols());
    }
    latents += laws[t]->latents();
  }
  coefficients.setZero(basis.size(), latents);
}

Link::Link(const Archive& archive)
    : basis(archive.Part("basis.")), coefficients(archive.Array("coefficients", basis.size())) {
  for (Index t = 0; t < archive.Count("targets"); ++t) {
    const Archive law = archive.Part(LawPrefix(t));
    const auto read = law.Has("noise") ? ReadLocationScale : ReadBranches;
    laws.push_back(law.Has("cuts") ? ReadSlices(law) : read(law));
  }
}

Archive Link::ToArchive() const {
  Archive archive;
  archive.SetPart("basis.", basis.ToArchive());
  archive.Set("coefficients", coefficients);
  archive.SetCount("targets", static_cast<Index>(laws.size()));
  ForEachLaw(laws,
             [&](Index t, Index, Index) { archive.SetPart(LawPrefix(t), laws[t]->ToArchive()); });
  return archive;
}

Evaluation Link::Evaluate(const Matrix& z, const Matrix& y, const Vector& weights,
                          const Matrix& doubts) const {
  Evaluation at;
  at.features = basis.Features(z);
  at.latents = Multiply(at.features, coefficients);
  at.slopes = basis.Slopes(z, at.features, coefficients);
  Rescore(at, y, weights, doubts);
  return at;
}

void Link::Rescore(Evaluation& at, const Matrix& y, const Vector& weights,
                   const Matrix& doubts) const {
  const Index r = coefficients.cols();
  at.loss = 0;
  at.scores.resize(y.rows(), r);
  ForEachLaw(laws, [&](Index t, Index first, Index count) {
    at.loss += laws[t]->Loss(
        {y.col(t), weights, at.latents.middleCols(first, count), doubts.middleCols(first, count)},
        at.scores.middleCols(first, count));
  });
  at.gradients.setZero(y.rows(), at.slopes.cols() / r);
  for (Index c = 0; c < at.slopes.cols(); ++c) {
    at.gradients.col(c / r) += at.slopes.col(c).cwiseProduct(at.scores.col(c % r));
  }
}

void Link::Adapt(const Evaluation& at, const Matrix& y, const Vector& weights, const Matrix& doubts,
                 bool settled) {
  ForEachLaw(laws, [&](Index t, Index first, Index count) {
    laws[t] = laws[t]->Adapted(
        {y.col(t), weights, at.latents.middleCols(first, count), doubts.middleCols(first, count)},
        settled);
  });
}

Matrix Link::Curvatures(const Evaluation& at) const {
  Matrix curvatures(at.latents.rows(), at.latents.cols());
  ForEachLaw(laws, [&](Index t, Index first, Index count) {
    curvatures.middleCols(first, count) = laws[t]->Curvatures(at.latents.middleCols(first, count));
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
    const Matrix informed = laws[t]->Inform(at.latents.middleCols(first, count), slopes);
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

bool Link::Heeds(Index latent) const {
  for (const Law::Pointer& law : laws) {
    if (latent < law->latents()) return law->Heeds(latent);
    latent -= law->latents();
  }
  return false;
}

double Link::Offset() const {
  double offset = 0;
  for (const Law::Pointer& law : laws) offset += law->Offset();
  return offset;
}

}  // namespace lsgdr::adaptive
