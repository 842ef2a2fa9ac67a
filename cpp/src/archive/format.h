// The bytes of an archive, as docs/model-format.md lays them out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "archive/archive.h"

namespace lsgdr {

inline constexpr std::size_t kHeaderSize = 20;

std::string Encode(const Archive& archive);
// Throws FormatError, and allocates no more than the bytes themselves could fill.
Archive Decode(std::string_view bytes);
// Throws FormatError unless `header` starts a readable archive of `size` bytes in all.
void CheckHeader(std::string_view header, std::uint64_t size);
// The checksum of zlib and PNG.
std::uint32_t Crc32(std::string_view bytes);
// Of bytes that Decode has accepted.
std::uint32_t VersionOf(std::string_view bytes);

}  // namespace lsgdr
