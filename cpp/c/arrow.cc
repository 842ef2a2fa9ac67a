#include "arrow.h"

#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

#include "failure.h"
#include "runtime/require.h"
#include "schema/text.h"

namespace lsgdr::c {
namespace {

using std::int32_t;
using std::int64_t;

constexpr int64_t kMilli = 1000;
constexpr int64_t kMicro = 1000 * kMilli;
constexpr int64_t kNano = 1000 * kMicro;

// Buffers need not be aligned.
template <typename T>
T Load(const void* buffer, Index place) {
  T value;
  std::memcpy(&value, static_cast<const char*>(buffer) + place * sizeof(T), sizeof(T));
  return value;
}

bool Bit(const void* buffer, Index place) {
  return (Load<std::uint8_t>(buffer, place / 8) >> (place % 8) & 1) != 0;
}

bool IsNull(const ArrowArray& array, Index place) {
  return array.null_count != 0 && array.buffers[0] != nullptr && !Bit(array.buffers[0], place);
}

bool HasSoundExtent(const ArrowArray& array) {
  return array.length >= 0 && array.offset >= 0 &&
         array.length <= std::numeric_limits<int64_t>::max() - array.offset;
}

// The whole seconds are rounded down, as in Python, so that every unit gives the same bits.
double Seconds(int64_t ticks, int64_t ticks_in_second) {
  const int64_t rest = ticks % ticks_in_second;
  const int64_t whole = ticks / ticks_in_second - (rest < 0 ? 1 : 0);
  return static_cast<double>(whole) +
         static_cast<double>(rest < 0 ? rest + ticks_in_second : rest) /
             static_cast<double>(ticks_in_second);
}

}  // namespace

void ArrowColumn::RequireSound(bool holds, const char* fault) const {
  Require(holds, "Column '", column_->name, "' is no valid Arrow array: ", fault, ".");
}

template <typename T>
T ArrowColumn::Value(Index place) const {
  return Load<T>(array_->buffers[1], place);
}

RawCell ArrowColumn::Boolean(Index place) const {
  const bool value = Bit(array_->buffers[1], place);
  if (column_->labels.empty()) return RawCell::Number(value ? 1 : 0);
  return RawCell::Text(value ? "true" : "false");
}

template <typename T>
RawCell ArrowColumn::Integer(Index place) const {
  const T value = Value<T>(place);
  if (dictionary_) {
    RequireSound(
        static_cast<std::uint64_t>(value) < static_cast<std::uint64_t>(dictionary_->array_->length),
        "an index is outside its dictionary");
    return dictionary_->At(static_cast<Index>(value));
  }
  if (column_->labels.empty()) return RawCell::Number(static_cast<double>(value));
  // A label may have more digits than a double holds.
  const char* end = std::to_chars(digits_.data(), digits_.data() + digits_.size(), value).ptr;
  return RawCell::Text({digits_.data(), static_cast<std::size_t>(end - digits_.data())});
}

RawCell ArrowColumn::Half(Index place) const {
  const int bits = Value<std::uint16_t>(place);
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  const double size = exponent == 0   ? std::ldexp(fraction, -24)
                      : exponent < 31 ? std::ldexp(1024 + fraction, exponent - 25)
                      : fraction == 0 ? INFINITY
                                      : NAN;
  return RawCell::Number(bits >> 15 == 0 ? size : -size);
}

template <typename T>
RawCell ArrowColumn::Float(Index place) const {
  return RawCell::Number(Value<T>(place));
}

template <typename Offset>
RawCell ArrowColumn::String(Index place) const {
  const auto begin = Value<Offset>(place);
  const auto end = Value<Offset>(place + 1);
  if (begin == end) return RawCell::Text("");
  const auto* text = static_cast<const char*>(array_->buffers[2]);
  RequireSound(text != nullptr && begin >= 0 && begin < end &&
                   end <= Value<Offset>(array_->offset + array_->length),
               "its offsets do not ascend within its text");
  return RawCell::Text({text + begin, static_cast<std::size_t>(end - begin)});
}

// A view is four words: the length, and then the text itself or its start, buffer and offset.
RawCell ArrowColumn::StringView(Index place) const {
  constexpr int32_t kLongestInline = 12;
  const auto [length, start, buffer, offset] = Value<std::array<int32_t, 4>>(place);
  RequireSound(length >= 0, "a string's length is negative");
  const auto size = static_cast<std::size_t>(length);
  if (length <= kLongestInline) {
    const auto* views = static_cast<const char*>(array_->buffers[1]);
    return RawCell::Text({views + (4 * place + 1) * sizeof(int32_t), size});
  }
  // The buffers of text lie between the views and a last buffer that holds their sizes.
  const void* sizes = array_->buffers[array_->n_buffers - 1];
  RequireSound(buffer >= 0 && buffer < array_->n_buffers - 3 && sizes != nullptr &&
                   array_->buffers[2 + buffer] != nullptr && offset >= 0 &&
                   int64_t{offset} + length <= Load<int64_t>(sizes, buffer),
               "a string is outside its buffers");
  return RawCell::Text({static_cast<const char*>(array_->buffers[2 + buffer]) + offset, size});
}

RawCell ArrowColumn::Day(Index place) const {
  return RawCell::Date(kSecondsInDay * Value<int32_t>(place));
}

template <typename T, int64_t kTicksInSecond>
RawCell ArrowColumn::Instant(Index place) const {
  return RawCell::Date(Seconds(Value<T>(place), kTicksInSecond));
}

template <int64_t kTicksInSecond>
RawCell ArrowColumn::Duration(Index place) const {
  // The labels of a category of durations are their counts of ticks.
  if (!column_->labels.empty()) return Integer<int64_t>(place);
  return RawCell::Duration(Seconds(Value<int64_t>(place), kTicksInSecond));
}

struct ArrowColumn::Format {
  std::string_view code;
  Read read;
  int64_t least_buffers = 2;
};

const ArrowColumn::Format* ArrowColumn::FindFormat(std::string_view code) {
  using Self = ArrowColumn;
  static constexpr Format kFormats[] = {{"n", nullptr, 0},
                                        {"b", &Self::Boolean},
                                        {"c", &Self::Integer<std::int8_t>},
                                        {"C", &Self::Integer<std::uint8_t>},
                                        {"s", &Self::Integer<std::int16_t>},
                                        {"S", &Self::Integer<std::uint16_t>},
                                        {"i", &Self::Integer<int32_t>},
                                        {"I", &Self::Integer<std::uint32_t>},
                                        {"l", &Self::Integer<int64_t>},
                                        {"L", &Self::Integer<std::uint64_t>},
                                        {"e", &Self::Half},
                                        {"f", &Self::Float<float>},
                                        {"g", &Self::Float<double>},
                                        {"u", &Self::String<int32_t>, 3},
                                        {"U", &Self::String<int64_t>, 3},
                                        {"vu", &Self::StringView, 3},
                                        {"tdD", &Self::Day},
                                        {"tdm", &Self::Instant<int64_t, kMilli>},
                                        {"tts", &Self::Instant<int32_t, 1>},
                                        {"ttm", &Self::Instant<int32_t, kMilli>},
                                        {"ttu", &Self::Instant<int64_t, kMicro>},
                                        {"ttn", &Self::Instant<int64_t, kNano>},
                                        {"tss", &Self::Instant<int64_t, 1>},
                                        {"tsm", &Self::Instant<int64_t, kMilli>},
                                        {"tsu", &Self::Instant<int64_t, kMicro>},
                                        {"tsn", &Self::Instant<int64_t, kNano>},
                                        {"tDs", &Self::Duration<1>},
                                        {"tDm", &Self::Duration<kMilli>},
                                        {"tDu", &Self::Duration<kMicro>},
                                        {"tDn", &Self::Duration<kNano>}};
  // A timestamp's zone follows a colon. Its ticks count in UTC in every zone.
  code = code.substr(0, code.find(':'));
  for (const Format& format : kFormats) {
    if (format.code == code) return &format;
  }
  return nullptr;
}

ArrowColumn::ArrowColumn(const ArrowSchema& type, const ArrowArray& array,
                         const TableColumn& column)
    : array_(&array), column_(&column) {
  RequireSound(type.format != nullptr, "it has no format");
  const Format* format = FindFormat(type.format);
  Require(format != nullptr, "Column '", column.name, "' has Arrow's format '", type.format,
          "', but must hold integers, floats, booleans, strings, dates, times or durations. Cast a "
          "decimal to a float.");
  read_ = format->read;
  RequireSound(HasSoundExtent(array), "its length or offset is out of range");
  RequireSound(
      read_ == nullptr || (array.n_buffers >= format->least_buffers && array.buffers != nullptr &&
                           (array.length == 0 || array.buffers[1] != nullptr)),
      "a buffer is absent");
  if (type.dictionary == nullptr) return;
  RequireSound(array.dictionary != nullptr, "its dictionary is absent");
  RequireSound(format->code.find_first_not_of("cCsSiIlL") == std::string_view::npos,
               "the indices of its dictionary are not integers");
  dictionary_ = std::make_unique<ArrowColumn>(*type.dictionary, *array.dictionary, column);
}

RawCell ArrowColumn::At(Index row) const {
  const Index place = array_->offset + row;
  return read_ == nullptr || IsNull(*array_, place) ? RawCell{} : (this->*read_)(place);
}

ArrowBatch::ArrowBatch(const ArrowSchema& type, const ArrowArray& batch, const TableSchema& schema)
    : batch_(&batch), columns_(schema.columns()) {
  Require(type.release != nullptr && batch.release != nullptr,
          "The Arrow schema or batch has been released.");
  Require(type.format != nullptr && std::string_view(type.format) == "+s",
          "The Arrow schema is not that of a record batch or struct array, whose format is '+s'.");
  Require(HasSoundExtent(batch) && batch.n_buffers == 1 && batch.buffers != nullptr &&
              batch.n_children == type.n_children &&
              (type.n_children == 0 || (type.children != nullptr && batch.children != nullptr)),
          "The Arrow batch does not fit its schema.");
  for (Index child = 0; child < type.n_children; ++child) {
    const ArrowSchema* field = type.children[child];
    const ArrowArray* array = batch.children[child];
    Require(field != nullptr && array != nullptr && array->length >= batch.offset + batch.length,
            "Column ", child, " of the Arrow batch is absent, or shorter than the batch.");
    const std::optional<Index> j = field->name ? schema.Find(field->name) : std::nullopt;
    if (!j || schema.column(*j).features() == 0) continue;
    Require(!columns_[*j], "The batch has two columns named '", field->name,
            "', but must have one.");
    columns_[*j].emplace(*field, *array, schema.column(*j));
  }
  for (Index j = 0; j < schema.columns(); ++j) {
    if (columns_[j] || schema.column(j).features() == 0) continue;
    throw Failure(
        LSGDR_BAD_ARGUMENT,
        Join("The batch has no column '", schema.column(j).name, "', which the model needs."), -1,
        j);
  }
}

RawCell ArrowBatch::At(Index row, Index column) const {
  const Index place = batch_->offset + row;
  const std::optional<ArrowColumn>& own = columns_[column];
  return own && !IsNull(*batch_, place) ? own->At(place) : RawCell{};
}

}  // namespace lsgdr::c
