// Damages the sample models, then opens and uses them. Only lsgdr's own exceptions may come out,
// and the sanitizers watch for the rest. LSGDR_FUZZ_ROUNDS sets the length of the run.
#include <array>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <optional>
#include <set>

#include "archive/format.h"
#include "check.h"
#include "lsgdr/lsgdr.h"

namespace lsgdr::test {
namespace {

constexpr Index kRows = 3;

// Calls one method with a buffer of the width that the model asks for.
template <typename Fill>
void Into(Index rows, Index cols, Fill fill) {
  if (cols > 100000) return;
  Matrix out = Matrix::Zero(rows, cols);
  fill(ViewOf(out));
  CHECK(out.allFinite());
}

// Returns 1 if the model converts to this class and `use` goes through.
template <typename ModelType, typename Use>
int Try(const Model& model, Use use) {
  try {
    use(ModelType(model));
    return 1;
  } catch (const Error&) {
    return 0;
  }
}

void UseGradients(const GradientLearningModel& model, const Table& x) {
  const Index d = model.features();
  Into(kRows, model.outputs() * d, [&](MatrixView out) { model.Gradient(x, out); });
  Into(model.rank(), d, [&](MatrixView out) { model.OuterProductFactor(out); });
  Into(d, d, [&](MatrixView out) { model.DependenceGraph({}, 0.1, out); });
  if (model.classes() > 0) {
    Into(kRows, model.classes(), [&](MatrixView out) { model.PredictProbabilities(x, out); });
    return;
  }
  Into(kRows, model.outputs(), [&](MatrixView out) { model.Predict(x, out); });
  Into(d, d, [&](MatrixView out) { model.InverseRegressionCovariance({}, out); });
}

void UseEffect(const EffectModel& model, const Table& x) {
  Into(1, 2, [&](MatrixView out) { model.AverageInterval(0.9, out); });
  Into(kRows, 1, [&](MatrixView out) { model.HasOverlap(x, out); });
  Into(kRows, 1, [&](MatrixView out) { model.Effect(x, out); });
  Into(kRows, 2, [&](MatrixView out) { model.EffectInterval(x, 0.9, out); });
}

int UsePredictor(const Model& model, const Table& x) {
  Try<Predictor>(model, [&](const Predictor& m) {
    Into(kRows, m.outputs() * m.features(), [&](MatrixView out) { m.Gradient(x, out); });
  });
  Try<Predictor>(model, [&](const Predictor& m) {
    Into(kRows, 2 * m.outputs(), [&](MatrixView out) { m.PredictInterval(x, 0.9, out); });
    Into(kRows, m.outputs(), [&](MatrixView out) { m.PredictDeviation(x, out); });
    const Matrix y = Matrix::Zero(kRows, m.outputs());
    Matrix densities = y;
    m.LogDensity(x, ViewOf(y), ViewOf(densities));
    CHECK(!densities.hasNaN());
  });
  return Try<Predictor>(model, [&](const Predictor& m) {
    Into(kRows, m.outputs(), [&](MatrixView out) { m.Predict(x, out); });
  });
}

void UseTrainingRows(const Model& model, const Table& x) {
  Try<Explainer>(model, [&](const Explainer& m) {
    Into(1, m.outputs() * m.inputs(), [&](MatrixView out) { m.ExplainRow(x, 0, out); });
  });
  Try<Familiarity>(model, [&](const Familiarity& m) {
    Into(kRows, 1, [&](MatrixView out) { m.PValues(x, out); });
    Into(kRows, m.inputs(), [&](MatrixView out) { m.Blame(x, out); });
  });
  Try<Model>(model, [&](const Model& m) { FindFarCell(m, x); });
}

// The number of model classes that accept the bytes.
int OpenAndUse(const std::string& bytes) {
  std::optional<Model> model;
  try {
    model = Model::FromBytes(bytes);
  } catch (const FormatError&) {
    return 0;
  }
  const Matrix rows = NormalMatrix(kRows, std::min<Index>(model->features(), 50), 1);
  const Matrix y = Matrix::Zero(kRows, 1);
  const Table x = ViewOf(rows);
  const auto transform = [&](const auto& m) {
    Into(kRows, m.dimension(), [&](MatrixView out) { m.Transform(x, out); });
  };
  UseTrainingRows(*model, x);
  return Try<Projection>(*model, transform) + Try<LsgdrModel>(*model, transform) +
         Try<AdaptiveModel>(*model, transform) + Try<DiffusionModel>(*model, transform) +
         Try<LsldgModel>(*model, [&](const auto& m) { CHECK(std::isfinite(m.Score(x))); }) +
         Try<LslcgModel>(*model,
                         [&](const auto& m) { CHECK(std::isfinite(m.Score(x, ViewOf(y)))); }) +
         Try<GradientLearningModel>(*model, [&](const auto& m) { UseGradients(m, x); }) +
         Try<SurvivalModel>(*model,
                            [&](const auto& m) {
                              Into(kRows, 1, [&](MatrixView out) { m.Predict(x, out); });
                              Into(kRows, m.event_times().rows, [&](MatrixView out) {
                                m.PredictSurvival(x, m.event_times(), out);
                              });
                            }) +
         Try<EffectModel>(*model, [&](const auto& m) { UseEffect(m, x); }) +
         Try<ActiveSubspaceModel>(*model, transform) + UsePredictor(*model, x);
}

// Drops, reshapes or changes one array, so that the damage gets past the checksum and the parser.
std::string DamageEntry(const Archive& archive, Random& random) {
  constexpr std::array kValues = {0.0, -1.0, 0.5, 1.0, 2.0, 5.0, 1e9, 1e18, 1e300, -1e300, 1e-310};
  const Index victim = random.Below(static_cast<Index>(archive.arrays().size()));
  Archive damaged;
  for (const auto& [name, text] : archive.texts()) damaged.SetText(name, text);
  Index position = 0;
  for (const auto& [name, original] : archive.arrays()) {
    Matrix array = original;
    if (position++ == victim) {
      const Index how = random.Below(5);
      const auto near = [&](Index size) {
        return std::max<Index>(0, random.Below(4) == 0 ? 0 : size + random.Below(3) - 1);
      };
      const double value = kValues[random.Below(kValues.size())];
      if (how == 0) continue;
      if (how == 1) array = Matrix::Ones(near(array.rows()), near(array.cols()));
      if (how == 2) array.setConstant(value);
      if (how > 2 && array.size() > 0) array(random.Below(array.size())) = value;
    }
    damaged.Set(name, array);
  }
  return Encode(damaged);
}

// Changes a few bytes and mends the checksum.
std::string DamageBytes(std::string bytes, Random& random) {
  const std::size_t checked = bytes.size() - sizeof(std::uint32_t);
  for (Index left = 1 + random.Below(4); left > 0; --left) {
    bytes[random.Below(static_cast<Index>(checked))] = static_cast<char>(random.Next());
  }
  const std::uint32_t checksum = Crc32(std::string_view(bytes).substr(0, checked));
  std::memcpy(&bytes[checked], &checksum, sizeof checksum);
  return bytes;
}

TEST(FuzzDamagedModelsAreRefusedOrHarmless) {
  const char* setting = std::getenv("LSGDR_FUZZ_ROUNDS");
  const long rounds = setting ? std::stol(setting) : 100;
  std::set<std::filesystem::path> samples;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(LSGDR_GOLDEN)) {
    if (entry.path().extension() == ".lsgdr") samples.insert(entry.path());
  }
  CHECK(!samples.empty());
  Random random(0);
  for (const auto& path : samples) {
    const std::string bytes = Model::Load(path).ToBytes();
    CHECK(OpenAndUse(bytes) > 0);
    CHECK(OpenAndUse(bytes.substr(0, random.Below(static_cast<Index>(bytes.size())))) == 0);
    for (long round = 0; round < rounds; ++round) {
      std::string damaged = DamageEntry(Decode(bytes), random);
      OpenAndUse(damaged);
      OpenAndUse(DamageEntry(Decode(damaged), random));
      OpenAndUse(DamageBytes(bytes, random));
    }
  }
}

}  // namespace
}  // namespace lsgdr::test
