#include "screening/scores.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "screening/responses.h"

namespace lsgdr {
namespace {

constexpr Index kDegree = 4;
// The kurtosis of a polynomial needs moments of four times its degree.
constexpr Index kPowers = 4 * kDegree + 1;
// The powers of this many inputs stay in the cache.
constexpr Index kInputsAtOnce = 96;

// The columns of "totals", which has a row for each weighted response and product.
enum Total : char { kFirst, kSecond, kThird, kFourth, kTotals };

struct Polynomial {
  std::array<double, kDegree + 1> coefficients{};  // All zero if the input has too few values.
  double skewness = 0;
  double kurtosis = 0;  // Its excess over the normal distribution's.
};

template <typename Left, typename Right>
double MeanProduct(const Left& a, const Right& b, const double* moments) {
  double sum = 0;
  for (std::size_t p = 0; p < a.size(); ++p) {
    for (std::size_t q = 0; q < b.size(); ++q) sum += a[p] * b[q] * moments[p + q];
  }
  return sum;
}

// Gram-Schmidt on the powers. The result is shorter for an input with few values.
std::vector<Polynomial> Polynomials(const double* moments) {
  std::vector<Polynomial> basis(1);
  basis[0].coefficients[0] = 1;
  for (Index degree = 1; degree <= kDegree; ++degree) {
    Polynomial next;
    auto& c = next.coefficients;
    c[degree] = 1;
    for (const Polynomial& earlier : basis) {
      const double overlap = MeanProduct(c, earlier.coefficients, moments);
      for (Index p = 0; p <= kDegree; ++p) c[p] -= overlap * earlier.coefficients[p];
    }
    const double variance = MeanProduct(c, c, moments);
    if (variance <= 1e-5 * moments[2 * degree]) break;
    for (double& value : c) value /= std::sqrt(variance);
    std::array<double, 2 * kDegree + 1> square{};
    for (Index p = 0; p <= kDegree; ++p) {
      for (Index q = 0; q <= kDegree; ++q) square[p + q] += c[p] * c[q];
    }
    next.skewness = MeanProduct(square, c, moments);
    next.kurtosis = MeanProduct(square, square, moments) - 3;
    basis.push_back(next);
  }
  return basis;
}

// The squared z-score of a sum, reduced as in Bennett's inequality where a few rows could make
// it. Without this, rare values in sparse inputs would pass for findings.
double Deviance(double sum, const Polynomial& polynomial, const Matrix& totals, Index response) {
  const double variance = totals(response, kSecond);
  if (variance <= 0) return 0;
  const double z = sum / std::sqrt(variance);
  const double skewness =
      polynomial.skewness * totals(response, kThird) / (variance * std::sqrt(variance));
  const double kurtosis = polynomial.kurtosis * totals(response, kFourth) / (variance * variance);
  const double jump =
      std::max({z > 0 ? skewness : -skewness, 0.7 * std::sqrt(std::max(kurtosis, 0.0)), 1e-4});
  const double u = std::abs(z) * jump;
  return 2 * std::max(0.0, (1 + u) * std::log1p(u) - u) / (jump * jump);
}

// The logarithm of the two-sided p-value of a squared z-score.
double LogTail(double deviance) {
  if (deviance < 900) return std::log(std::erfc(std::sqrt(deviance / 2)));
  return -deviance / 2 - std::log(1.5708 * deviance) / 2;
}

// A weighted Bonferroni bound, which spends most on the first score: a trend in the mean.
double Combine(const std::vector<double>& deviances) {
  if (deviances.empty()) return 0;
  const auto count = static_cast<double>(deviances.size());
  const double largest = *std::max_element(deviances.begin(), deviances.end());
  return std::min(
      {0.0, LogTail(deviances[0]) - std::log(0.4), LogTail(largest) - std::log(0.6 / count)});
}

class ScoreSums {
 public:
  explicit ScoreSums(const Archive& plan) : plan_(plan) {}
  void Add(const Block& block, Archive& sums) const;

 private:
  const Archive& plan_;
};

// Row j of "linear" is for the first power of input j, against the residuals, products and
// controls. "curved" has the higher powers in turn, against the residuals alone.
void ScoreSums::Add(const Block& block, Archive& sums) const {
  const Index inputs = block.x.cols();
  const Responses::Values values =
      Responses(plan_).At(TakeColumns(block.x, plan_.IndicesBelow("found", inputs)), block);
  const Index residuals = values.residuals.cols();
  const Index tested = residuals + values.products.cols();
  Matrix sides(block.x.rows(), tested + values.controls.cols());
  sides.leftCols(residuals) = values.residuals;
  sides.middleCols(residuals, tested - residuals) = values.products;
  sides.rightCols(values.controls.cols()) = values.controls;
  sides.array().colwise() *= block.weights.array();

  sums.Sum("weight", 1)(0) += block.weights.sum();
  Matrix power = sides.leftCols(tested);
  for (Index p = 0; p < kTotals; ++p, power.array() *= sides.leftCols(tested).array()) {
    sums.Sum("totals", tested, kTotals).col(p) += power.colwise().sum().transpose();
  }
  Matrix& linear = sums.Sum("linear", inputs, sides.cols());
  Matrix& curved = sums.Sum("curved", inputs, (kDegree - 1) * residuals);
  Matrix* powers = plan_.Has("with_powers") ? &sums.Sum("powers", inputs, kPowers - 1) : nullptr;
  for (Index first = 0; first < inputs; first += kInputsAtOnce) {
    const Index count = std::min(kInputsAtOnce, inputs - first);
    const Matrix t = Squash(block.x.middleCols(first, count)).transpose();
    power = t;
    AddProduct(linear.middleRows(first, count), t, sides);
    for (Index p = 1; p < (powers ? kPowers : kDegree + 1); ++p) {
      if (p > 1) power.array() *= t.array();
      if (powers) AddProduct(powers->block(first, p - 1, count, 1), power, block.weights);
      if (p > 1 && p <= kDegree) {
        AddProduct(curved.block(first, (p - 2) * residuals, count, residuals), power,
                   sides.leftCols(residuals));
      }
    }
  }
}

}  // namespace

const Pass kScoreSums("screening.scores", Pass::Make<ScoreSums>);

InputShapes::InputShapes(const Archive& sums)
    : moments_(Matrix::Ones(kPowers, sums.Array("powers").rows())) {
  moments_.bottomRows(kPowers - 1) = sums.Array("powers").transpose() / sums.Number("weight");
}

Vector InputShapes::LogPValues(const Archive& sums, const Repetition& repetition) const {
  const Matrix& totals = sums.Array("totals");
  const Matrix& linear = sums.Array("linear");
  const Matrix& curved = sums.Array("curved");
  const Index tested = totals.rows();
  const Index residuals = curved.cols() / (kDegree - 1);
  const double weight = sums.Number("weight");
  Vector log_p(moments_.cols());
  std::vector<double> deviances;
  for (Index j = 0; j < log_p.size(); ++j) {
    const std::vector<Polynomial> basis = Polynomials(&moments_(0, j));
    deviances.clear();
    for (Index degree = 1; degree < static_cast<Index>(basis.size()); ++degree) {
      const auto& c = basis[degree].coefficients;
      // Only the part of an input that the found ones do not explain can vary against a residual.
      const double explained =
          (linear.row(j).tail(linear.cols() - tested) * (c[1] / weight)).squaredNorm();
      const double gain = degree == 1 ? 1 / std::sqrt(std::max(1 - explained, 0.02)) : 1;
      for (Index r = 0; r < (degree == 1 ? tested : residuals); ++r) {
        double sum = c[0] * totals(r, kFirst) + c[1] * linear(j, r);
        for (Index p = 2; p <= degree; ++p) sum += c[p] * curved(j, (p - 2) * residuals + r);
        // As if each row were repeated so many times.
        const double repeats =
            repetition.copies *
            (repetition.alike.size() == 0 ? 1 : 1 + repetition.alike(j) * repetition.excess(r));
        deviances.push_back(Deviance(r < residuals ? gain * sum : sum, basis[degree], totals, r) /
                            repeats);
      }
    }
    log_p(j) = Combine(deviances);
  }
  return log_p;
}

}  // namespace lsgdr
