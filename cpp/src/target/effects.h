// The effect of a treatment as a target, in the R-learner's form (Nie and Wager 2021):
//   y = effect(z) * treatment + noise,
// where y and the extra "treatment" are what x leaves unexplained of an outcome and a treatment.
#pragma once

#include "target/target_type.h"

namespace lsgdr {

const TargetType& EffectsType();

// Its one latent is the effect.
inline constexpr const char* kEffectLaw = "treatment effect";
Law::Pointer ReadEffectLaw(const Archive& archive);

}  // namespace lsgdr
