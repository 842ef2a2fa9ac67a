#include "curves/search.h"

#include <algorithm>
#include <utility>

#include "curves/fit.h"
#include "model/ending.h"
#include "runtime/require.h"
#include "statistics/groups.h"
#include "statistics/importances.h"
#include "target/target_type.h"

namespace lsgdr::curves {
namespace {

// So many held-out rows tell the fits apart as finely as matters.
constexpr Index kMostCheckedRows = 3000;
// A fold needs rows to fit to.
constexpr Index kLeastCurvedRows = 20;
// In standard errors. Straight directions are easier to read and have sharper tests, so curves must
// win clearly.
constexpr double kStraightFitGain = 1;
constexpr double kBendingGain = 2;

CleanSample DrawForCurves(const Data& data, const AdaptiveOptions& options, Context& context) {
  Survey survey = SurveyData(data, 2, context, IdentityFrame(data.schema()).extras);
  const Index columns = survey.frame.scale.size();
  Require(columns <= kMostColumns, "X has ", columns,
          " columns that vary, but curves and warps take at most ", kMostColumns,
          ". Use directions='linear', or select inputs first.");
  SampleOptions sampling;
  sampling.most_rows = options.tuning_rows;
  sampling.seed = options.seed;
  return DrawCleanSample(data, survey, sampling, context, FarSearch::kInputs);
}

// The number of each column's input. Copies count as one, as they did for the straight directions.
Indices InputsWithCopies(const Archive& straight, const AdaptiveOptions& options) {
  Indices numbers = Range(straight.Count("features"));
  for (Index j = 0; j < options.inputs.rows * options.inputs.cols; ++j)
    numbers[j] = static_cast<Index>(options.inputs(j));
  for (const Diagnostic& note : ReadDiagnostics(straight)) {
    if (note.code != "copies") continue;
    const Indices before = numbers;
    for (std::size_t c = 0; c < note.columns.size(); ++c) {
      for (std::size_t j = 0; j < before.size(); ++j) {
        if (before[j] == before[note.columns[c]]) numbers[j] = static_cast<Index>(note.figures[c]);
      }
    }
  }
  return numbers;
}

// The one that the straight directions chose.
Family FamilyNamed(const std::string& law, const Rows& rows) {
  const std::vector<Family> families = TargetTypeOf(rows.schema()).Families(rows);
  const Matrix z = rows.x.leftCols(1);
  for (const Family& family : families) {
    if (Link(Basis(z, rows.weights, 1, 0), z, rows, family).LawNames() == law) return family;
  }
  return families[0];
}

}  // namespace

CurveSearch::CurveSearch(const Archive& straight, const Data& data, const AdaptiveOptions& options,
                         Context& context)
    : sample(DrawForCurves(data, options, context)) {
  const Indices groups = GroupsOf(sample);
  if (sample.count() < kLeastCurvedRows || CountGroups(groups, sample.count()) < 2) return;
  const std::vector<Indices> inputs =
      ColumnsOfInputs(InputsWithCopies(straight, options), sample.frame.columns);
  setting = std::make_unique<Setting>(sample, inputs, options.seed);
  const Family family = FamilyNamed(straight.Text("law"), setting->rows);
  const Indices checked = groups.empty()
                              ? Random(options.seed, 0xc7).Subset(sample.count(), kMostCheckedRows)
                              : Range(sample.count());
  const Validation validation(sample, checked, inputs, family, options.seed, context);
  if (!validation.CanFit()) return;
  const bool given = options.components != kAuto;
  std::vector<FoldFits> path =
      validation.Path(given ? std::min(options.components, sample.x.cols()) : kAuto);
  context.Progress(0.5);

  // A sum of curves cannot see every direction, such as one whose link is symmetric.
  const Matrix slopes = (TakeColumns(straight.Array("components"), sample.frame.columns) *
                         sample.frame.scale.asDiagonal())
                            .transpose();
  const Index known = std::min(slopes.cols(), sample.x.cols());
  bool from_straight = false;
  if (given || known <= kMostIndices) {
    FoldFits started = validation.StartedFrom(slopes.leftCols(known));
    const bool beyond = known > static_cast<Index>(path.size());
    from_straight =
        beyond || validation.Compare(started.likelihoods, path[known - 1].likelihoods).Exceeds(0);
    if (from_straight) (beyond ? path.emplace_back() : path[known - 1]) = std::move(started);
  }
  const FoldFits* chosen = given ? &path.back() : path.data();
  for (const FoldFits& fits : path) {
    if (&fits > chosen &&
        validation.Compare(fits.likelihoods, chosen->likelihoods).Exceeds(kIndexGain))
      chosen = &fits;
  }
  const Index grown = chosen->dimension();
  while (!given && chosen->dimension() > 2) {
    FoldFits pruned = validation.Pruned(*chosen);
    if (validation.Compare(chosen->likelihoods, pruned.likelihoods).Exceeds(kIndexGain)) break;
    // The path skips dimensions if its last fit started from straight directions.
    FoldFits& place = path[std::min<std::size_t>(pruned.dimension(), path.size()) - 1];
    place = std::move(pruned);
    chosen = &place;
  }
  // The straight slopes have seen all rows, so they pay for their freedom, as in Akaike's
  // criterion.
  Difference gain = validation.Compare(chosen->likelihoods, validation.Straight(slopes));
  const double freedom = static_cast<double>((slopes.array() != 0).count() - known * known);
  gain.total += std::max(freedom, 0.0);
  // That flatters slopes that separate classes, so bends that clearly gain are enough too.
  if (!gain.Exceeds(kStraightFitGain) &&
      !validation.Compare(chosen->likelihoods, validation.Straightened(*chosen))
           .Exceeds(kBendingGain))
    return;

  for (const FoldFits& fits : path)
    gains.resize(fits.dimension(), validation.Compare(fits.likelihoods, chosen->likelihoods));
  context.Progress(0.8);
  const Vector weights = setting->rows.weights;
  if (TargetTypeOf(sample.schema()).CanSeparate())
    setting->rows.weights.array() *= validation.Credibilities(*chosen).array();
  model.emplace(*setting, family);
  if (from_straight && grown == known) {
    model->StartFrom(slopes.leftCols(known));
    model->Fit();
  }
  for (; model->dimension() < grown; model->Fit()) model->AddIndex();
  for (; model->dimension() > chosen->dimension(); model->Fit()) model->DropIndex();
  if (setting->rows.weights == weights) return;
  setting->rows.weights = weights;
  model->RefitLink();
}

}  // namespace lsgdr::curves
