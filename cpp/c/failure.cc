#include "failure.h"

#include <algorithm>
#include <new>
#include <string_view>

namespace lsgdr::c {
namespace {

// The length of the UTF-8 character at the start, or 0 if it is cut short or malformed.
std::size_t CharacterLength(std::string_view text) {
  const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(text[at]); };
  const unsigned lead = byte(0);
  if (lead < 0x80) return 1;
  const std::size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  if (lead < 0xc2 || lead > 0xf4 || length > text.size()) return 0;
  // Overlong forms, surrogates and codes past the last show in the second byte.
  const unsigned least = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  const unsigned most = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  if (byte(1) < least || byte(1) > most) return 0;
  for (std::size_t at = 2; at < length; ++at) {
    if ((byte(at) & 0xc0U) != 0x80) return 0;
  }
  return length;
}

// Messages quote cells and paths, which may be any bytes, and other languages decode them strictly.
void WriteMessage(std::string_view text, lsgdr_error& error) {
  char* out = error.message;
  const char* const last = out + sizeof(error.message) - 1;
  while (!text.empty()) {
    const std::size_t length = CharacterLength(text);
    const std::string_view character = length > 0 ? text.substr(0, length) : "?";
    if (static_cast<Index>(character.size()) > last - out) break;
    out = std::copy(character.begin(), character.end(), out);
    text.remove_prefix(character.size());
  }
  *out = '\0';
}

}  // namespace

lsgdr_status Report(lsgdr_error* error) noexcept {
  const auto fill = [error](lsgdr_status status, const char* message, Index row = -1,
                            Index column = -1) {
    if (error != nullptr) {
      error->row = row;
      error->column = column;
      WriteMessage(message, *error);
    }
    return status;
  };
  try {
    throw;
  } catch (const Failure& failure) {
    return fill(failure.status, failure.what(), failure.row, failure.column);
  } catch (const InvalidArgument& failure) {
    return fill(LSGDR_BAD_ARGUMENT, failure.what());
  } catch (const FormatError& failure) {
    return fill(LSGDR_BAD_MODEL, failure.what());
  } catch (const FileError& failure) {
    return fill(LSGDR_FILE_ERROR, failure.what());
  } catch (const std::bad_alloc&) {
    return fill(LSGDR_OUT_OF_MEMORY, "There is not enough memory.");
  } catch (const std::exception& failure) {
    return fill(LSGDR_INTERNAL_ERROR, failure.what());
  } catch (...) {
    return fill(LSGDR_INTERNAL_ERROR, "An exception of an unknown type was thrown.");
  }
}

}  // namespace lsgdr::c
