/* The C interface, which serves saved models on raw rows. It is C99, and its library holds no code
 * that fits a model: pkg-config --cflags --libs lsgdr, or CMake's target lsgdr::c.
 *
 * A model is immutable, so any number of threads may use one at once. Every call runs on the
 * calling thread, and gives a row the bits that Python gives it, alone or in a batch. */
#ifndef LSGDR_H_
#define LSGDR_H_

/* NOLINTBEGIN(performance-enum-size): this is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct lsgdr_model lsgdr_model;
/* Those of Arrow's C data interface. */
struct ArrowSchema;
struct ArrowArray;

#pragma GCC visibility push(default)

/* Such as "0.2.0". */
const char* lsgdr_version(void);

/* ---- Errors ---- */

typedef enum lsgdr_status {
  LSGDR_OK = 0,
  LSGDR_BAD_ARGUMENT = 1,
  LSGDR_BAD_CELL = 2,    /* Such as a word among numbers. */
  LSGDR_BAD_MODEL = 3,   /* Truncated, altered or from a newer release. */
  LSGDR_FILE_ERROR = 4,  /* The operating system refused to read it. */
  LSGDR_UNSUPPORTED = 5, /* This kind of model has no such answer here. */
  LSGDR_OUT_OF_MEMORY = 6,
  LSGDR_INTERNAL_ERROR = 7
} lsgdr_status;

/* A call that fails fills this, unless it is NULL, and may have written a part of its results. */
typedef struct lsgdr_error {
  ptrdiff_t row;    /* From 0, or -1 if no one row is at fault. */
  ptrdiff_t column; /* Among the model's, or -1. */
  char message[512];
} lsgdr_error;

/* ---- Models ---- */

/* These set *model, to NULL if they fail. The model keeps no pointer to its arguments. */
lsgdr_status lsgdr_load(const char* path, lsgdr_model** model, lsgdr_error* error);
lsgdr_status lsgdr_load_memory(const void* bytes, size_t size, lsgdr_model** model,
                               lsgdr_error* error);
void lsgdr_free(lsgdr_model* model);

typedef enum lsgdr_column_kind {
  LSGDR_COLUMN_LEFT_OUT = 0, /* Its cells are not looked at. */
  LSGDR_COLUMN_NUMBERS = 1,
  LSGDR_COLUMN_LABELS = 2,
  LSGDR_COLUMN_DATES = 3,
  LSGDR_COLUMN_DURATIONS = 4
} lsgdr_column_kind;

/* Texts are UTF-8, and live as long as the model. For a NULL model or an index past the end, these
 * give NULL or 0. */

/* The method that made it, such as "sdr_regressor". */
const char* lsgdr_model_kind(const lsgdr_model* model);
size_t lsgdr_column_count(const lsgdr_model* model);
/* Columns that had no names are x0, x1 and so on. */
const char* lsgdr_column_name(const lsgdr_model* model, size_t column);
lsgdr_column_kind lsgdr_column_kind_of(const lsgdr_model* model, size_t column);
/* One of the labels that the model knows in a column. They end at the first NULL. */
const char* lsgdr_column_label(const lsgdr_model* model, size_t column, size_t label);
/* The number of targets or of classes. It is 0 for a model that lsgdr_predict does not take. */
size_t lsgdr_output_count(const lsgdr_model* model);
/* 0 unless lsgdr_classify takes the model. */
size_t lsgdr_class_count(const lsgdr_model* model);
/* Classes that had no labels are 0, 1 and so on. */
const char* lsgdr_class_label(const lsgdr_model* model, size_t index);
size_t lsgdr_direction_count(const lsgdr_model* model);

/* ---- Rows ---- */

typedef enum lsgdr_cell_type {
  LSGDR_MISSING = 0,
  LSGDR_NUMBER = 1,  /* NaN is missing. A boolean is 0 or 1. */
  LSGDR_TEXT = 2,    /* It may spell a label, a number, a date or a missing cell. */
  LSGDR_DATE = 3,    /* Seconds since the start of 1970 in UTC. */
  LSGDR_DURATION = 4 /* Seconds. */
} lsgdr_cell_type;

typedef struct lsgdr_cell {
  int32_t type; /* An lsgdr_cell_type. */
  double number;
  const char* text; /* UTF-8, which need not end in a zero byte. */
  size_t length;    /* Of the text, in bytes. */
} lsgdr_cell;

lsgdr_cell lsgdr_missing(void);
lsgdr_cell lsgdr_number(double value);
/* Of text that ends in a zero byte, and which it does not copy. NULL is missing. */
lsgdr_cell lsgdr_text(const char* text);
lsgdr_cell lsgdr_date(double seconds);
lsgdr_cell lsgdr_duration(double seconds);

/* Either cells or a batch. It owns nothing. */
typedef struct lsgdr_rows {
  const lsgdr_cell* cells;
  size_t cell_count;
  const struct ArrowSchema* schema;
  const struct ArrowArray* batch;
  /* NULL, or one for each row, for a model of counts or amounts. Without it, the exposure is 1. */
  const double* exposure;
} lsgdr_rows;

/* One row or several, each with a cell for each of the model's columns, in their order. Calls on
 * cells allocate nothing unless they say so or fail, or the model has over 2,000 features, for
 * which each thread allocates once. They take up to 256 kB of the stack. */
lsgdr_rows lsgdr_cells(const lsgdr_cell* cells, size_t cell_count);
/* A record batch or struct array, which stays the caller's to release. Columns are matched by name:
 * other columns are ignored, and those that the model left out may be absent. They may hold
 * integers, floats, booleans, strings of any layout, dates, times, timestamps, durations, nulls and
 * dictionaries of these. A call allocates for the batch, and not for each row. */
lsgdr_rows lsgdr_arrow(const struct ArrowSchema* schema, const struct ArrowArray* batch);

/* ---- Answers ----
 * Each writes its values row by row. `capacity` is the number of values that `out` has room for. */

/* The mean of each target, or the probability of each class: lsgdr_output_count values a row. */
lsgdr_status lsgdr_predict(const lsgdr_model* model, const lsgdr_rows* rows, double* out,
                           size_t capacity, lsgdr_error* error);
/* The index of each row's most probable class. */
lsgdr_status lsgdr_classify(const lsgdr_model* model, const lsgdr_rows* rows, size_t* out,
                            size_t capacity, lsgdr_error* error);
/* The projection on the directions: lsgdr_direction_count values a row. */
lsgdr_status lsgdr_transform(const lsgdr_model* model, const lsgdr_rows* rows, double* out,
                             size_t capacity, lsgdr_error* error);
/* For each target of a regressor, the two ends of an interval that holds it with this chance. A row
 * with an unseen label, or with a gap where the fit met none, gets a wider one. */
lsgdr_status lsgdr_interval(const lsgdr_model* model, const lsgdr_rows* rows, double coverage,
                            double* out, size_t capacity, lsgdr_error* error);
/* Likewise, for each target, its quantile at each level. Levels are above 0 and below 1. */
lsgdr_status lsgdr_quantiles(const lsgdr_model* model, const lsgdr_rows* rows, const double* levels,
                             size_t level_count, double* out, size_t capacity, lsgdr_error* error);

/* Each column's contribution to a prediction, as a Shapley value: for each of lsgdr_explained_count
 * outputs, lsgdr_column_count values. With lsgdr_expected_value they sum to a regressor's mean, the
 * logarithm of a rate, or a class's log odds. It allocates, and a row takes as long as some
 * thousands of predictions. */
lsgdr_status lsgdr_explain(const lsgdr_model* model, const lsgdr_rows* rows, double* out,
                           size_t capacity, lsgdr_error* error);
/* One for each target or class, but one for two classes: the log odds of the second. It is 0 for a
 * model that lsgdr_explain does not take. */
size_t lsgdr_explained_count(const lsgdr_model* model);
/* NaN for an output past the end. */
double lsgdr_expected_value(const lsgdr_model* model, size_t output);

/* For each row, the chance that a fresh row of the training kind lies as far out. It allocates. */
lsgdr_status lsgdr_familiarity(const lsgdr_model* model, const lsgdr_rows* rows, double* out,
                               size_t capacity, lsgdr_error* error);
/* Each column's share of the blame for that: lsgdr_column_count values a row. It allocates. */
lsgdr_status lsgdr_blame(const lsgdr_model* model, const lsgdr_rows* rows, double* out,
                         size_t capacity, lsgdr_error* error);

typedef enum lsgdr_cell_state {
  LSGDR_CELL_KNOWN = 0,
  LSGDR_CELL_MARKED_GAP = 1,   /* Missing, in a column whose gaps the fit learned from. */
  LSGDR_CELL_UNKNOWN_GAP = 2,  /* Missing, in a column that had no gaps or too few. */
  LSGDR_CELL_UNSEEN_LABEL = 3, /* The column's mean stands in for it, as for the last. */
  LSGDR_CELL_REFUSED = 4,      /* The calls above give LSGDR_BAD_CELL. */
  LSGDR_CELL_FAR = 5           /* Beyond the training range by over three times its width. */
} lsgdr_cell_state;

/* What the model makes of each cell: lsgdr_column_count of those states a row. */
lsgdr_status lsgdr_cell_states(const lsgdr_model* model, const lsgdr_rows* rows, uint8_t* out,
                               size_t capacity, lsgdr_error* error);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(performance-enum-size) */

#endif
