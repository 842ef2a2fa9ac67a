#include "data/pass.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "archive/format.h"
#include "runtime/require.h"

namespace lsgdr {
namespace {

constexpr Index kMostBlocksPerTask = 16;
// A short chunk is cut into this many tasks, if each then has this many values.
constexpr Index kLeastTasks = 8;
constexpr Index kLeastTaskValues = Index{1} << 14;
constexpr Index kTasksPerThread = 4;

const Pass* last_pass = nullptr;

void MergeInto(const Pass& pass, Archive& earlier, Archive later) {
  if (RowsIn(later) == 0) return;
  const Index rows = RowsIn(earlier) + RowsIn(later);
  if (RowsIn(earlier) == 0) {
    earlier = std::move(later);
  } else {
    pass.merge(earlier, later);
  }
  earlier.SetCount("pass.rows", rows);
}

Index BlocksPerTask(const Table& x, Index block_rows) {
  const Index rows = std::max(x.rows() / kLeastTasks, kLeastTaskValues / (x.cols() + 1));
  return std::min(1 + rows / block_rows, kMostBlocksPerTask);
}

// One pass over a sequence of chunks.
class Run {
 public:
  Run(const Archive& plan, Index rows_before, Context& context)
      : plan_(plan),
        pass_(Pass::Named(plan.Text("pass"))),
        frame_(Frame::Read(plan)),
        context_(context),
        next_row_(rows_before),
        rows_read_(rows_before) {}

  void AddChunk(const Chunk& chunk) {
    BlockReader reader(chunk, frame_, plan_.Count("pass.classes"), rows_read_,
                       plan_.Has(kProductsOnly), RowEdits(plan_, frame_));
    const double expected_rows = plan_.Number("pass.expected_rows");
    // Tasks go in waves, so that few partial sums are held at once.
    const Index task_rows = reader.block_rows() * BlocksPerTask(chunk.x, reader.block_rows());
    const Index threads = context_.free_threads();
    const Index wave_rows = task_rows * (threads == 1 ? 1 : kTasksPerThread * threads);
    for (Indices rows; !(rows = reader.NextRows(wave_rows)).empty();) {
      const auto count = static_cast<Index>(rows.size());
      std::vector<Archive> parts((count + task_rows - 1) / task_rows);
      context_.ParallelFor(static_cast<Index>(parts.size()), [&](Index task) {
        parts[task] =
            SumTask(reader, rows, task * task_rows, std::min((task + 1) * task_rows, count));
      });
      for (Archive& part : parts) MergeInto(pass_, sums_, std::move(part));
      next_row_ += count;
      if (expected_rows > 0) context_.Progress(static_cast<double>(next_row_) / expected_rows);
    }
    rows_read_ += chunk.x.rows();
  }

  Archive Finish() {
    sums_.SetText("pass", pass_.name);
    return std::move(sums_);
  }

 private:
  Archive SumTask(const BlockReader& reader, const Indices& rows, Index first, Index end) const {
    const Pass::Add add = pass_.factory(plan_);
    Archive sums;
    Block block;
    for (Index start = first; start < end; start += reader.block_rows()) {
      context_.Check();
      reader.Load({rows.begin() + start, rows.begin() + std::min(start + reader.block_rows(), end)},
                  block);
      block.first_row = next_row_ + start;
      add(block, sums);
    }
    sums.SetCount("pass.rows", end - first);
    return sums;
  }

  const Archive& plan_;
  const Pass& pass_;
  Frame frame_;
  Context& context_;
  Index next_row_;   // Counts rows of positive weight.
  Index rows_read_;  // Counts all rows, for messages.
  Archive sums_;
};

Archive RunPlan(const Data& data, const Archive& plan, Context& context) {
  if (data.cluster()) return Decode(data.cluster()(Encode(plan)));
  Run run(plan, 0, context);
  data.reader()([&](const Chunk& chunk) { run.AddChunk(chunk); });
  return run.Finish();
}

}  // namespace

Pass::Pass(const char* name, Factory factory, Merge merge) noexcept
    : name(name), factory(factory), merge(merge), previous_(std::exchange(last_pass, this)) {}

const Pass& Pass::Named(const std::string& name) {
  for (const Pass* pass = last_pass; pass; pass = pass->previous_) {
    if (name == pass->name) return *pass;
  }
  throw FormatError(
      Join("The pass '", name, "' is unknown. All machines must run the same release."));
}

void Pass::AddArrays(Archive& earlier, const Archive& later) {
  for (const auto& [name, array] : later.arrays())
    earlier.Sum(name, array.rows(), array.cols()) += array;
}

Archive SumRows(const Data& data, const Frame& frame, Index rows, const Pass& pass, Archive plan,
                Context& context) {
  frame.Write(plan);
  plan.SetText("pass", pass.name);
  plan.SetCount("features", data.schema().features);
  plan.SetCount("pass.classes", data.schema().classes);
  plan.SetCount("pass.expected_rows", rows);
  context.Check();
  Archive sums = RunPlan(data, plan, context);
  Require(rows == 0 || RowsIn(sums) == rows, "The source gave ", rows, " rows at first and ",
          RowsIn(sums), " later, but must give the same rows each time it is read.");
  return sums;
}

Data EditedData(const Data& data, const Schema& schema, const char* edit, const Matrix& values,
                Context& context) {
  return Data::FromCluster(schema, [data, edit, values, &context](const std::string& pass) {
    Archive plan = Decode(pass);
    // Fences that are set in turn are about different columns.
    if (std::string_view(edit) == RowEdits::kFences && plan.Has(edit)) {
      Matrix& fences = plan.Sum(edit, values.rows(), values.cols());
      for (Index j = 0; j < values.cols(); ++j) {
        if (values(1, j) - values(0, j) < fences(1, j) - fences(0, j))
          fences.col(j) = values.col(j);
      }
    } else {
      plan.Set(edit, values);
    }
    return Encode(RunPlan(data, plan, context));
  });
}

Data WarpedData(const Data& data, const Matrix& warps, Context& context) {
  return EditedData(data, data.schema(), kInputWarps, warps, context);
}

Data WithUnitExposure(const Data& data, Context& context) {
  Schema schema = data.schema();
  schema.exposure = true;
  return EditedData(data, schema, RowEdits::kUnitExposure, {}, context);
}

Data RatesOf(const Data& data, Context& context) {
  Schema schema = data.schema();
  schema.exposure = false;
  return EditedData(data, schema, RowEdits::kRates, {}, context);
}

Index RowsIn(const Archive& sums) { return sums.Has("pass.rows") ? sums.Count("pass.rows") : 0; }

Frame IdentityFrame(const Schema& schema) {
  Frame frame{Range(schema.features), Vector::Zero(schema.features), Vector::Ones(schema.features),
              Range(schema.targets),  Vector::Zero(schema.targets),  Vector::Ones(schema.targets)};
  for (const ExtraKind& kind : kExtraKinds) {
    if (schema.*kind.declared) frame.extras.insert(kind.name);
  }
  return frame;
}

std::string SumChunk(std::string_view pass, const Chunk& chunk, Index rows_before,
                     const Execution& execution) {
  const Archive plan = Decode(pass);
  Context context(execution);
  Run run(plan, rows_before, context);
  run.AddChunk(chunk);
  return Encode(run.Finish());
}

std::string MergeSums(std::string_view earlier, std::string_view later) {
  Archive sums = Decode(earlier);
  MergeInto(Pass::Named(sums.Text("pass")), sums, Decode(later));
  return Encode(sums);
}

}  // namespace lsgdr
