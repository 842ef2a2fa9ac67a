#include "target/target_type.h"

#include "runtime/require.h"

namespace lsgdr {

const TargetType& TargetTypeOf(const Schema& schema) {
  return schema.classes > 0 ? ClassesType() : NumbersType();
}

Law::Pointer ReadLaw(const Archive& archive) {
  const std::string& name = archive.Text("name");
  if (name == "location-scale" || name == "warped location-scale")
    return ReadLocationScale(archive);
  if (name == "slice logit" || name == "class logit") return ReadLogit(archive);
  if (name == "two branches") return ReadBranches(archive);
  throw FormatError(Join("The model's law '", name, "' is unknown to this release."));
}

}  // namespace lsgdr
