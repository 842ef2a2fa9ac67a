// Chooses the number of curved indices, and whether to curve at all, by held-out likelihood.
#pragma once

#include <memory>
#include <optional>

#include "curves/validation.h"
#include "data/far_rows.h"
#include "lsgdr/adaptive.h"

namespace lsgdr::curves {

struct CurveSearch {
  // `straight` is AdaptiveSDR's model of the same data.
  CurveSearch(const Archive& straight, const Data& data, const AdaptiveOptions& options,
              Context& context);

  CleanSample sample;
  std::unique_ptr<Setting> setting;
  std::optional<IndexModel> model;  // Nothing if straight indices do as well.
  // How much likelier the rows are with 1, 2, ... indices than with the chosen number.
  std::vector<Difference> gains;
};

}  // namespace lsgdr::curves
