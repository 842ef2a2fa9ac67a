// Model files on disk. Both functions throw FileError.
#pragma once

#include <string>
#include <string_view>

namespace lsgdr {

// Checks the header first, so that a large file of another kind is refused at once.
std::string ReadModelFile(const std::string& path);

// Writes beside the file and renames, so that readers see the old bytes or the new.
void WriteAtomically(const std::string& path, std::string_view bytes);

}  // namespace lsgdr
