#include "lsgdr/model.h"

#include <utility>

#include "archive/archive.h"
#include "archive/format.h"
#include "model/ending.h"
#include "model/file.h"
#include "model/migration.h"
#include "runtime/require.h"

namespace lsgdr {

Model::Model(Archive archive)
    : archive_(std::make_shared<const Archive>(std::move(archive))),
      features_(archive_->Count("features", 1, Index{1} << 30)) {
  Require<FormatError>(!kind().empty(), "The model does not say what kind it is.");
  for (const auto& [name, array] : archive_->arrays()) {
    Require<FormatError>(array.size() == 0 || array.allFinite(), "The model's '", name,
                         "' holds NaN or infinity.");
  }
}

Model Model::Load(const std::string& path) {
  try {
    return FromBytes(ReadModelFile(path));
  } catch (const FormatError& error) {
    throw FormatError(Join("Cannot load '", path, "'. ", error.what()));
  }
}

Model Model::FromBytes(std::string_view bytes) {
  Archive stored = Decode(bytes);
  return Model(Migrated(std::move(stored), VersionOf(bytes)));
}

void Model::Save(const std::string& path) const { WriteAtomically(path, ToBytes()); }

std::string Model::ToBytes() const { return Encode(*archive_); }

const std::string& Model::kind() const { return archive_->Text("kind"); }

Ending Model::ending() const {
  const auto text = [&](const char* name) {
    return archive_->Has(name) ? archive_->Text(name) : std::string_view();
  };
  return {!Has("converged") || archive_->Count("converged", 0, 1) == 1, text("law"),
          text("fallbacks")};
}

std::vector<Diagnostic> Model::diagnostics() const { return ReadDiagnostics(*archive_); }

ConstMatrixView Model::Array(std::string_view name) const { return ViewOf(archive_->Array(name)); }

bool Model::Has(std::string_view name) const { return archive_->arrays().count(name) > 0; }

std::string Model::Note(const std::string& key) const {
  const std::string name = "note." + key;
  return archive_->Has(name) ? archive_->Text(name) : std::string();
}

Model Model::WithNote(const std::string& key, std::string text) const {
  Archive noted = *archive_;
  noted.SetText("note." + key, std::move(text));
  return Model(std::move(noted));
}

}  // namespace lsgdr
