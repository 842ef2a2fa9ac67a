// From the data to the map: gradients, links, the walk and its eigenvectors.
#include <algorithm>
#include <utility>

#include "data/blocks.h"
#include "diffusion/eigenpairs.h"
#include "diffusion/extension.h"
#include "diffusion/rows.h"
#include "linalg/interrupt.h"
#include "model/ending.h"
#include "model/projection.h"
#include "runtime/require.h"

namespace lsgdr {
namespace diffusion {
namespace {

constexpr Index kMostRowsForAllLinks = 1000;
constexpr Index kUsualNeighbours = 64;

// The links from each site, its own included.
Index CountLinks(const DistinctRows& rows, const Schema& schema, const DiffusionOptions& options) {
  const Index sites = rows.points.cols();
  Require(options.components < sites, "n_components is ", options.components,
          ", but must be below the number of distinct rows of X, ", sites, ".");
  const Index usual = sites <= kMostRowsForAllLinks ? sites : kUsualNeighbours;
  const Index links =
      1 + std::min(options.neighbours == kAuto ? usual : options.neighbours, sites - 1);
  const auto outputs = static_cast<double>(std::max(schema.targets, schema.classes));
  const double each_site = 3 * (outputs + 2) * static_cast<double>(rows.points.rows()) +
                           static_cast<double>(8 * links + 6 * BlockSize(options.components));
  RequireMemory(static_cast<double>(sites) * each_site, "Embedding ", sites, " rows of ",
                rows.points.rows(), " columns with n_neighbors=", links - 1,
                " and n_components=", options.components);
  return links;
}

Walk FindWalk(const Links& links, const Affinity& affinity, const Vector& weights,
              const DiffusionOptions& options, Archive& model, Context& context) {
  Walk walk;
  walk.widenings = affinity.Widenings(links);
  Matrix affinities = affinity.Exponents(links, walk.widenings, walk.widenings);
  context.Check();
  ExpInPlace(affinities, -1);
  const Graph graph(links.near, affinities, weights);
  affinities.resize(0, 0);
  Random random(options.gradient.seed, 2);
  const Eigenpairs pairs = LeadingEigenpairs(graph, options.components, random, context);
  walk.arrivals = graph.arrivals();
  walk.eigenvectors = pairs.vectors * graph.stationary().cwiseInverse().eval().asDiagonal();
  const Matrix signed_like = NormaliseDirections(walk.eigenvectors.transpose());
  for (Index k = 0; k < options.components; ++k) {
    if (signed_like.col(k).dot(walk.eigenvectors.row(k)) < 0) walk.eigenvectors.row(k) *= -1;
  }
  model.Set("eigenvalues", pairs.values);
  RecordConvergence(model, pairs.converged);
  model.Set("sites.widenings", walk.widenings);
  model.Set("sites.arrivals", walk.arrivals);
  model.Set("sites.eigenvectors", walk.eigenvectors);
  return walk;
}

// The site of each of the data's rows of positive weight. Such searches end at once.
Indices FindSites(const Data& unlabelled, const Frame& frame, const NeighbourIndex& index,
                  Context& context) {
  Indices sites;
  unlabelled.reader()([&](const Chunk& chunk) {
    ForEachBlock(chunk, frame, 0, [&](const Block& block) {
      const IndexMatrix found = index.Search(block.x.transpose(), 1, context).points;
      sites.insert(sites.end(), found.data(), found.data() + found.size());
    });
  });
  return sites;
}

Archive FitMap(const Data& data, const DiffusionOptions& options, Context& context) {
  const Data unlabelled = WithoutTarget(data);
  DistinctRows rows(unlabelled, options.gradient.standardise, context);
  const Index count = CountLinks(rows, data.schema(), options);
  Archive model = NewModel("gradient_diffusion_map", data.schema().features);

  context.Stage(0.4);
  std::optional<GradientLearningModel> learner;
  if (options.difference != Difference::kNone) {
    learner = LearnGradient(data, rows.frame, options.gradient, context);
    model.SetPart("gradient.", learner->archive());
  }
  if (learner) {
    for (Diagnostic diagnostic : learner->diagnostics()) {
      diagnostic.sentence.insert(0, "For the gradient, counting labelled rows only: ");
      Record(model, diagnostic);
    }
  }
  context.Stage(0.6);
  const Sites sites = MakeSites(std::move(rows.points), learner, context);
  const NeighbourIndex index(sites.points);
  const Links links(sites, sites, index, count, options.difference, context);
  const Affinity affinity(links, options.adaptive);
  context.Stage(1);
  const Walk walk = FindWalk(links, affinity, rows.weights, options, model, context);
  model.Set("embedding", TakeRows(walk.Coordinates(links, affinity).transpose(),
                                  FindSites(unlabelled, rows.frame, index, context)));

  rows.frame.Write(model);
  affinity.Write(model);
  model.SetCount("classes", data.schema().classes);
  model.SetCount("links", count);
  model.SetCount("difference", static_cast<Index>(options.difference));
  model.Set("sites.points", sites.points);
  model.Set("sites.gradients", sites.gradients);
  return model;
}

}  // namespace
}  // namespace diffusion

DiffusionModel Fit(const Data& data, const DiffusionOptions& options, const Execution& execution) {
  Require(options.components >= 1 && options.components <= 500, "n_components is ",
          options.components, ", but must be from 1 to 500.");
  Require(options.neighbours == kAuto || options.neighbours >= 1, "n_neighbors is ",
          options.neighbours, ", but must be at least 1.");
  Context context(execution);
  const Interruptible interruptible(context);
  return DiffusionModel(Model(diffusion::FitMap(data, options, context)));
}

}  // namespace lsgdr
