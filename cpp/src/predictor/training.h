// The rows that a predictor is fitted to: without wild values, and read in their family.
#pragma once

#include <optional>
#include <vector>

#include "lsgdr/predictor.h"
#include "predictor/problem.h"

namespace lsgdr::predictor {

inline constexpr Index kLeastRows = 5;
inline constexpr Index kMostSampleRows = 32768;
inline constexpr Index kMostGroupedRows = 8192;

// Whether the Gram matrix of the columns, or else of all rows, can be held and factorised.
bool CanHold(const Survey& survey);
SampleOptions SamplingFor(const Data& data, const Survey& survey, std::uint64_t seed);

class Training {
 public:
  // `inputs` is as in AdaptiveOptions.
  Training(const Data& data, TargetFamily family, ConstMatrixView inputs, std::uint64_t seed,
           Context& context);

  // From here on, the rows are seen after these input warps.
  void Warp(const Matrix& warps);

  // If y holds counts or amounts, they have an exposure.
  const Data& data() const { return data_; }
  const Survey& survey() const { return survey_; }
  // With each column in its PriorScale. It is drawn when it is first asked for.
  const Sample& sample();
  // Of the sample's or any other columns of x.
  std::vector<Indices> InputsAmong(const Indices& columns) const;
  const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }

 private:
  void Use(Data data);
  bool PrefersCounts();
  void Read();

  Data data_;
  Indices input_of_column_;
  std::uint64_t seed_;
  Context& context_;
  Survey survey_;
  std::optional<Sample> sample_;
  std::vector<Diagnostic> diagnostics_;
};

}  // namespace lsgdr::predictor
