// The functions of lsgdr.h.
#include <lsgdr.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "failure.h"
#include "lsgdr/explain.h"
#include "lsgdr/familiarity.h"
#include "lsgdr/predictor.h"
#include "rows.h"
#include "runtime/require.h"

using namespace lsgdr;
using namespace lsgdr::c;

namespace {

template <typename Part>
std::optional<Part> PartOf(const Model& model, std::string_view array) {
  return model.Has(array) ? std::optional<Part>(model) : std::nullopt;
}

}  // namespace

// Members are made in this order, so the model's arrays are checked before its schema is read.
struct lsgdr_model {
  explicit lsgdr_model(const Model& loaded)
      : model(loaded),
        predictor(PartOf<Predictor>(model, "predictor.blend")),
        projection(PartOf<Projection>(model, "components")),
        schema(CheckedSchema()) {
    const Index count = predictor ? predictor->classes() : 0;
    if (count > 0) classes = schema.description().classes;
    if (classes.empty()) {
      for (Index code = 0; code < count; ++code) classes.push_back(std::to_string(code));
    }
    Require<FormatError>(static_cast<Index>(classes.size()) == count, "The model has ", count,
                         " classes, but ", classes.size(), " labels.");
    if (predictor && Explainer::Suits(model)) explainer.emplace(model);
    if (Familiarity::Suits(model)) familiarity.emplace(model);
  }

  TableSchema CheckedSchema() const {
    Require<Unsupported>(predictor || projection, "The model is of kind '", model.kind(),
                         "', but the C interface needs one with directions or a predictor.");
    return TableSchema::Of(model);
  }

  const Predictor& AnyPredictor() const {
    if (predictor) return *predictor;
    throw Unsupported(Join("The model is of kind '", model.kind(),
                           "', but the C interface predicts only with "
                           "SDR and kernel regressors and classifiers."));
  }

  const Predictor& Regressor() const {
    Require<Unsupported>(classes.empty(), "The model is a classifier, but a regressor is needed.");
    return AnyPredictor();
  }

  const Predictor& Classifier() const {
    const Predictor& own = AnyPredictor();
    Require<Unsupported>(!classes.empty(), "The model is a regressor, but a classifier is needed.");
    return own;
  }

  // For a part that needs the summary of the training rows.
  template <typename Part>
  const Part& Kept(const std::optional<Part>& part) const {
    if (part) return *part;
    throw Unsupported(Join("The model, of kind '", model.kind(),
                           "', has no summary of its training rows. Refit it as an SDR or kernel "
                           "regressor or classifier."));
  }

  const Projection& Directions() const {
    if (projection) return *projection;
    throw Unsupported(Join("The model is of kind '", model.kind(), "', which has no directions."));
  }

  Model model;
  std::optional<Predictor> predictor;
  std::optional<Projection> projection;
  TableSchema schema;
  std::vector<std::string> classes;
  std::optional<Explainer> explainer;
  std::optional<Familiarity> familiarity;
};

namespace {

template <typename Read>
lsgdr_status Open(lsgdr_model** model, lsgdr_error* error, const Read& read) {
  return Guarded(error, [&] {
    Require(model != nullptr, "model is NULL, but must say where to put the model.");
    *model = nullptr;
    *model = new lsgdr_model(read());
  });
}

template <typename Work>
lsgdr_status Ask(const lsgdr_model* model, lsgdr_error* error, const Work& work) {
  return Guarded(error, [&] {
    Require(model != nullptr, "model is NULL.");
    work(*model);
  });
}

template <typename T>
View<T> Results(T* out, std::size_t capacity, Index rows, Index width) {
  const std::size_t room = out == nullptr ? 0 : capacity;
  Require(width == 0 || static_cast<std::size_t>(rows) <= room / width, "out has room for ", room,
          " values, but must hold ", rows, " x ", width, ".");
  return RowMajor(out, rows, width);
}

// Calls write(x, results, details) for each block of rows.
template <typename Write>
void Fill(const lsgdr_model& served, const lsgdr_rows* rows, double* out, std::size_t capacity,
          Index width, const Write& write) {
  RawRows raw(rows, served.schema);
  const MatrixView results = Results(out, capacity, raw.count(), width);
  raw.ForEachBlock([&](const EncodedBlock& block) {
    write(block.x, results.Rows(block.first, block.x.rows), block.details);
  });
}

const TableColumn* ColumnOf(const lsgdr_model* model, std::size_t column) {
  if (column >= lsgdr_column_count(model)) return nullptr;
  return &model->schema.column(static_cast<Index>(column));
}

const char* TextAt(const std::vector<std::string>& texts, std::size_t index) {
  return index < texts.size() ? texts[index].c_str() : nullptr;
}

}  // namespace

const char* lsgdr_version() { return LSGDR_VERSION; }

lsgdr_status lsgdr_load(const char* path, lsgdr_model** model, lsgdr_error* error) {
  return Open(model, error, [&] {
    Require(path != nullptr, "path is NULL.");
    return Model::Load(path);
  });
}

lsgdr_status lsgdr_load_memory(const void* bytes, size_t size, lsgdr_model** model,
                               lsgdr_error* error) {
  return Open(model, error, [&] {
    Require(bytes != nullptr || size == 0, "bytes is NULL.");
    return Model::FromBytes({static_cast<const char*>(bytes), size});
  });
}

void lsgdr_free(lsgdr_model* model) { delete model; }

const char* lsgdr_model_kind(const lsgdr_model* model) {
  return model ? model->model.kind().c_str() : nullptr;
}

size_t lsgdr_column_count(const lsgdr_model* model) { return model ? model->schema.columns() : 0; }

const char* lsgdr_column_name(const lsgdr_model* model, size_t column) {
  const TableColumn* own = ColumnOf(model, column);
  return own ? own->name.c_str() : nullptr;
}

lsgdr_column_kind lsgdr_column_kind_of(const lsgdr_model* model, size_t column) {
  using Kind = TableColumn::Kind;
  const TableColumn* own = ColumnOf(model, column);
  switch (own ? own->kind : Kind::kLeftOut) {
    case Kind::kLeftOut:
      break;
    case Kind::kNumber:
      return LSGDR_COLUMN_NUMBERS;
    case Kind::kCategory:
    case Kind::kEffects:
      return LSGDR_COLUMN_LABELS;
    case Kind::kDate:
      return LSGDR_COLUMN_DATES;
    case Kind::kDuration:
      return LSGDR_COLUMN_DURATIONS;
  }
  return LSGDR_COLUMN_LEFT_OUT;
}

const char* lsgdr_column_label(const lsgdr_model* model, size_t column, size_t label) {
  const TableColumn* own = ColumnOf(model, column);
  return own ? TextAt(own->labels, label) : nullptr;
}

size_t lsgdr_output_count(const lsgdr_model* model) {
  if (model == nullptr) return 0;
  const std::optional<Predictor>& predictor = model->predictor;
  return predictor ? predictor->outputs() : 0;
}

size_t lsgdr_class_count(const lsgdr_model* model) { return model ? model->classes.size() : 0; }

const char* lsgdr_class_label(const lsgdr_model* model, size_t index) {
  return model ? TextAt(model->classes, index) : nullptr;
}

size_t lsgdr_direction_count(const lsgdr_model* model) {
  if (model == nullptr) return 0;
  const std::optional<Projection>& projection = model->projection;
  return projection ? projection->dimension() : 0;
}

lsgdr_cell lsgdr_missing() { return {LSGDR_MISSING, 0, nullptr, 0}; }

lsgdr_cell lsgdr_number(double value) { return {LSGDR_NUMBER, value, nullptr, 0}; }

lsgdr_cell lsgdr_text(const char* text) {
  return text ? lsgdr_cell{LSGDR_TEXT, 0, text, std::strlen(text)} : lsgdr_missing();
}

lsgdr_cell lsgdr_date(double seconds) { return {LSGDR_DATE, seconds, nullptr, 0}; }

lsgdr_cell lsgdr_duration(double seconds) { return {LSGDR_DURATION, seconds, nullptr, 0}; }

lsgdr_rows lsgdr_cells(const lsgdr_cell* cells, size_t cell_count) {
  return {cells, cell_count, nullptr, nullptr, nullptr};
}

lsgdr_rows lsgdr_arrow(const ArrowSchema* schema, const ArrowArray* batch) {
  return {nullptr, 0, schema, batch, nullptr};
}

lsgdr_status lsgdr_predict(const lsgdr_model* model, const lsgdr_rows* rows, double* out,
                           size_t capacity, lsgdr_error* error) {
  return Ask(model, error, [&](const lsgdr_model& served) {
    const Predictor& predictor = served.AnyPredictor();
    Fill(served, rows, out, capacity, predictor.outputs(),
         [&](const Table& x, MatrixView results, const RowDetails& details) {
           predictor.Predict(x, results, details);
         });
  });
}

lsgdr_status lsgdr_classify(const lsgdr_model* model, const lsgdr_rows* rows, size_t* out,
                            size_t capacity, lsgdr_error* error) {
  return Ask(model, error, [&](const lsgdr_model& served) {
    const Predictor& predictor = served.Classifier();
    RawRows raw(rows, served.schema, predictor.classes());
    const View<size_t> results = Results(out, capacity, raw.count(), 1);
    raw.ForEachBlock([&](const EncodedBlock& block) {
      predictor.Predict(block.x, block.spare, block.details);
      for (Index i = 0; i < block.x.rows; ++i) {
        const double* chances = &block.spare(i);
        results(block.first + i) = std::max_element(chances, chances + block.spare.cols) - chances;
      }
    });
  });
}

lsgdr_status lsgdr_transform(const lsgdr_model* model, const lsgdr_rows* rows, double* out,
                             size_t capacity, lsgdr_error* error) {
  return Ask(model, error, [&](const lsgdr_model& served) {
    const Projection& projection = served.Directions();
    Fill(served, rows, out, capacity, projection.dimension(),
         [&](const Table& x, MatrixView results, const RowDetails& /*details*/) {
           projection.Transform(x, results);
         });
  });
}

lsgdr_status lsgdr_interval(const lsgdr_model* model, const lsgdr_rows* rows, double coverage,
                            double* out, size_t capacity, lsgdr_error* error) {
  return Ask(model, error, [&](const lsgdr_model& served) {
    const Predictor& predictor = served.Regressor();
    Fill(served, rows, out, capacity, 2 * predictor.outputs(),
         [&](const Table& x, MatrixView results, const RowDetails& details) {
           predictor.PredictInterval(x, coverage, results, details);
         });
  });
}

lsgdr_status lsgdr_quantiles(const lsgdr_model* model, const lsgdr_rows* rows, const double* levels,
                             size_t level_count, double* out, size_t capacity, lsgdr_error* error) {
  return Ask(model, error, [&](const lsgdr_model& served) {
    const Predictor& predictor = served.Regressor();
    const auto count = static_cast<Index>(level_count);
    Require(levels != nullptr && count > 0, "levels is empty, but must have at least one level.");
    Fill(served, rows, out, capacity, count * predictor.outputs(),
         [&](const Table& x, MatrixView results, const RowDetails& details) {
           predictor.PredictQuantiles(x, ColumnMajor(levels, count), results, details);
         });
  });
}

lsgdr_status lsgdr_explain(const lsgdr_model* model, const lsgdr_rows* rows, double* out,
                           size_t capacity, lsgdr_error* error) {
  return Ask(model, error, [&](const lsgdr_model& served) {
    served.AnyPredictor();
    const Explainer& explainer = served.Kept(served.explainer);
    Fill(served, rows, out, capacity, explainer.outputs() * explainer.inputs(),
         [&](const Table& x, MatrixView results, const RowDetails& /*details*/) {
           explainer.Explain(x, results);
         });
  });
}

size_t lsgdr_explained_count(const lsgdr_model* model) {
  return model && model->explainer ? model->explainer->outputs() : 0;
}

double lsgdr_expected_value(const lsgdr_model* model, size_t output) {
  if (output >= lsgdr_explained_count(model)) return NAN;
  return model->Kept(model->explainer).expected_values()(static_cast<Index>(output));
}

lsgdr_status lsgdr_familiarity(const lsgdr_model* model, const lsgdr_rows* rows, double* out,
                               size_t capacity, lsgdr_error* error) {
  return Ask(model, error, [&](const lsgdr_model& served) {
    const Familiarity& familiarity = served.Kept(served.familiarity);
    Fill(served, rows, out, capacity, 1,
         [&](const Table& x, MatrixView results, const RowDetails& /*details*/) {
           familiarity.PValues(x, results);
         });
  });
}

lsgdr_status lsgdr_blame(const lsgdr_model* model, const lsgdr_rows* rows, double* out,
                         size_t capacity, lsgdr_error* error) {
  return Ask(model, error, [&](const lsgdr_model& served) {
    const Familiarity& familiarity = served.Kept(served.familiarity);
    Fill(served, rows, out, capacity, familiarity.inputs(),
         [&](const Table& x, MatrixView results, const RowDetails& /*details*/) {
           familiarity.Blame(x, results);
         });
  });
}

lsgdr_status lsgdr_cell_states(const lsgdr_model* model, const lsgdr_rows* rows, uint8_t* out,
                               size_t capacity, lsgdr_error* error) {
  return Ask(model, error, [&](const lsgdr_model& served) {
    RawRows raw(rows, served.schema);
    const View<uint8_t> states = Results(out, capacity, raw.count(), served.schema.columns());
    for (Index i = 0; i < states.rows; ++i) raw.WriteStates(i, served.model, &states(i));
  });
}
