// Eigen holds the matrices and does the light elementwise work. Products and exponentials go
// through the functions here, which run the kernels of the processor at hand: Eigen's own would
// be compiled for the baseline instruction set, and are slow to compile as well.
#pragma once

#include <Eigen/Core>
#include <vector>

#include "lsgdr/eigen.h"

namespace lsgdr {

using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;
// A matrix, a vector or a block of either, to be written.
using Output = Eigen::Ref<Matrix>;
using Indices = std::vector<Index>;

// An argument to be read. Matrices, blocks, transposes and views are used in place, and any
// other expression is evaluated.
class Operand : public ConstMatrixView {
 public:
  Operand(ConstMatrixView view) : ConstMatrixView(view) {}

  template <typename Derived>
  Operand(const Eigen::DenseBase<Derived>& dense) {
    ConstMatrixView& view = *this;
    if constexpr ((Derived::Flags & Eigen::DirectAccessBit) != 0) {
      view = ViewOf(dense.derived());
    } else {
      evaluated_ = dense.derived().matrix();
      view = ViewOf(evaluated_);
    }
  }

  Operand(const Operand&) = delete;
  Operand& operator=(const Operand&) = delete;
  ~Operand() = default;

  ConstMatrixView Transposed() const { return {data, cols, rows, col_stride, row_stride}; }

 private:
  Matrix evaluated_;
};

// Products are fastest when `a` has many rows and is not a transpose. Those with an Output
// allocate nothing.
Matrix Multiply(const Operand& a, const Operand& b);
void MultiplyInto(Output out, const Operand& a, const Operand& b, double scale = 1);
void AddProduct(Output out, const Operand& a, const Operand& b, double scale = 1);

// a a', at half the cost of Multiply.
Matrix Gram(const Operand& a);
// Adds a a' to the lower triangle of `out` and spoils the upper one, until Symmetrise.
void AddLowerGram(Output out, const Operand& a);
void Symmetrise(Output lower);

// values = exp(scale * values), with exponents held to [-300, 700].
void ExpInPlace(Output values, double scale = 1);
// out = exp(scale * in), likewise.
void ExpInto(Output out, const Eigen::Ref<const Matrix>& in, double scale);
// out = a * b elementwise for kernel values, which stay at least exp(-300).
void KernelProductInto(Matrix& out, const Matrix& a, const Matrix& b);

// Between the rows of a and the rows of b, which should be centred: a.rows x b.rows.
Matrix SquaredDistances(const Operand& a, const Operand& b);
// exp(-squared distance / (2 sigma^2)).
Matrix GaussianKernel(const Operand& a, const Operand& b, double sigma);

// first, first + 1, ...: `count` of them.
Indices Range(Index count, Index first = 0);

Matrix TakeRows(const Operand& matrix, const Indices& rows);
Matrix TakeColumns(const Operand& matrix, const Indices& columns);

// The middle value, or the mean of the middle two. There must be at least one.
double Median(std::vector<double> values);
// The median distance between rows that differ, of at most 256 evenly spaced ones; 1 if none do.
double MedianDistance(const Operand& points);

}  // namespace lsgdr
