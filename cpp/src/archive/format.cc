#include "archive/format.h"

#include <array>
#include <cstring>

#include "runtime/require.h"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "The model format is little-endian.");

namespace lsgdr {
namespace {

// The high byte and the line ending show up transfers that treated the file as text.
constexpr std::string_view kMagic = "\x89LSGDR\r\n";
constexpr std::uint32_t kVersion = 3;
constexpr std::size_t kChecksumSize = sizeof(std::uint32_t);

template <typename T>
void Put(std::string& bytes, T value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void PutText(std::string& bytes, std::string_view text) {
  Put<std::uint64_t>(bytes, text.size());
  bytes.append(text);
}

class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  std::string_view Take(std::uint64_t count) {
    Require<FormatError>(count <= rest_.size(),
                         "The model is damaged: an entry runs past its end.");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <typename T = std::uint64_t>
  T Get() {
    T value;
    const std::string_view bytes = Take(sizeof value);
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }

  std::string GetText() { return std::string(Take(Get())); }
  bool done() const { return rest_.empty(); }

 private:
  std::string_view rest_;
};

void ReadArray(Cursor& cursor, Archive& archive) {
  const std::string name = cursor.GetText();
  const std::uint64_t rows = cursor.Get();
  const std::uint64_t cols = cursor.Get();
  constexpr std::uint64_t kMostPerSide = 1 << 30;  // So that the byte count cannot overflow.
  Require<FormatError>(rows <= kMostPerSide && cols <= kMostPerSide && !archive.Has(name),
                       "The model is damaged: an array is repeated or of impossible size.");
  const std::string_view values = cursor.Take(rows * cols * sizeof(double));
  Matrix& array = archive.Sum(name, static_cast<Index>(rows), static_cast<Index>(cols));
  if (!values.empty()) std::memcpy(array.data(), values.data(), values.size());
}

}  // namespace

std::uint32_t Crc32(std::string_view bytes) {
  static constexpr auto kTable = [] {
    std::array<std::uint32_t, 256> table{};
    for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
      std::uint32_t crc = byte;
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) ? 0xedb88320 : 0);
      table[byte] = crc;
    }
    return table;
  }();
  std::uint32_t crc = 0xffffffff;
  for (const char byte : bytes) {
    crc = (crc >> 8) ^ kTable[(crc ^ static_cast<unsigned char>(byte)) & 0xff];
  }
  return ~crc;
}

std::string Encode(const Archive& archive) {
  std::string body;
  Put<std::uint64_t>(body, archive.texts().size());
  for (const auto& [name, text] : archive.texts()) {
    PutText(body, name);
    PutText(body, text);
  }
  Put<std::uint64_t>(body, archive.arrays().size());
  for (const auto& [name, array] : archive.arrays()) {
    PutText(body, name);
    Put<std::uint64_t>(body, array.rows());
    Put<std::uint64_t>(body, array.cols());
    body.append(reinterpret_cast<const char*>(array.data()), array.size() * sizeof(double));
  }
  std::string bytes(kMagic);
  Put(bytes, kVersion);
  Put<std::uint64_t>(bytes, kHeaderSize + body.size() + kChecksumSize);
  bytes += body;
  Put(bytes, Crc32(bytes));
  return bytes;
}

void CheckHeader(std::string_view header, std::uint64_t size) {
  Require<FormatError>(header.substr(0, kMagic.size()) == kMagic.substr(0, header.size()),
                       "This is not an lsgdr model: it does not start with the model signature.");
  Require<FormatError>(header.size() >= kHeaderSize && size >= kHeaderSize + kChecksumSize,
                       "The model is truncated: it has only ", size, " bytes.");
  Cursor cursor(header.substr(kMagic.size()));
  const auto version = cursor.Get<std::uint32_t>();
  Require<FormatError>(version <= kVersion, "The model has format version ", version,
                       ", which is newer than this release's ", kVersion, ". Upgrade lsgdr.");
  Require<FormatError>(version > 0, "The model is damaged: its format version is 0.");
  const std::uint64_t written = cursor.Get();
  Require<FormatError>(size == written, "The model is ", size < written ? "truncated" : "damaged",
                       ": it has ", size, " bytes, but was written with ", written, ".");
}

std::uint32_t VersionOf(std::string_view bytes) {
  return Cursor(bytes.substr(kMagic.size())).Get<std::uint32_t>();
}

Archive Decode(std::string_view bytes) {
  CheckHeader(bytes.substr(0, kHeaderSize), bytes.size());
  const std::string_view checked = bytes.substr(0, bytes.size() - kChecksumSize);
  Require<FormatError>(Cursor(bytes.substr(checked.size())).Get<std::uint32_t>() == Crc32(checked),
                       "The model is damaged or was altered: its checksum does not match.");
  Cursor cursor(checked.substr(kHeaderSize));
  Archive archive;
  for (std::uint64_t left = cursor.Get(); left > 0; --left) {
    const std::string name = cursor.GetText();
    archive.SetText(name, cursor.GetText());
  }
  for (std::uint64_t left = cursor.Get(); left > 0; --left) ReadArray(cursor, archive);
  Require<FormatError>(cursor.done(), "The model is damaged: bytes follow its last entry.");
  return archive;
}

}  // namespace lsgdr
