#include "target/censored_law.h"

namespace lsgdr {

Matrix CensoredLaw::Survival(const Input& latents, const Vector& times) const {
  Indices outlived;
  for (const double time : times) outlived.push_back(times_.FateOf(time, false).outlived);
  Matrix chances = LogSurvival(latents, outlived);
  ExpInPlace(chances);
  for (Index t = 0; t < times.size(); ++t) {
    if (times_.Exhausted(times(t))) chances.col(t).setZero();
  }
  return chances;
}

Matrix CensoredLaw::Summaries(const Input& latents) const {
  return Survival(latents, TakeRows(times_.Quantiles(6), {0, 2, 4}));
}

Matrix CensoredLaw::Conditions(const Observed& rows) const {
  Matrix conditions(rows.y.size(), latents() + 2);
  conditions << rows.latents, rows.y, rows.extras.at("event");
  return conditions;
}

}  // namespace lsgdr
