#include "target/target_type.h"

#include <utility>

#include "runtime/require.h"
#include "target/censored_law.h"
#include "target/counts.h"
#include "target/effects.h"

namespace lsgdr {

LawMaker Ready(Law::Pointer law) {
  return [law = std::move(law)](const LawSetting& /*setting*/) { return law; };
}

const TargetType& TargetTypeOf(const Schema& schema) {
  if (schema.exposure) return CountsType();
  if (schema.event) return CensoredTimesType();
  if (schema.treatment) return EffectsType();
  return schema.classes > 0 ? ClassesType() : NumbersType();
}

Law::Pointer ReadLaw(const Archive& archive) {
  const std::string& name = archive.Text("name");
  if (name == "location-scale" || name == "warped location-scale")
    return ReadLocationScale(archive);
  if (name == "slice logit" || name == "class logit") return ReadLogit(archive);
  if (name == "two branches") return ReadBranches(archive);
  if (name == kTransformationLaw) return ReadTransformation(archive);
  if (name == kNegativeBinomialLaw || name == kTweedieLaw) return ReadCountLaw(archive);
  if (name == kHazardLaw) return ReadHazard(archive);
  if (name == kEffectLaw) return ReadEffectLaw(archive);
  throw FormatError(Join("The model's law '", name, "' is unknown to this release."));
}

}  // namespace lsgdr
