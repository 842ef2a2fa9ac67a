#include "model/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <random>
#include <system_error>

#include "archive/format.h"
#include "runtime/require.h"

namespace lsgdr {
namespace {

[[noreturn]] void Fail(const char* verb, const std::string& path, int code) {
  throw FileError(Join("Cannot ", verb, " '", path, "': ", std::generic_category().message(code)),
                  code);
}

class Descriptor {
 public:
  Descriptor(const std::string& path, int flags)
      : number_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  int get() const { return number_; }

 private:
  int number_;
};

// Repeats read or write until `size` bytes have moved. False, with errno set, if they cannot.
template <typename Move, typename Byte>
bool MoveAll(Move move, const Descriptor& file, Byte* bytes, std::size_t size) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t moved = move(file.get(), bytes + done, size - done);
    if (moved > 0) {
      done += moved;
    } else if (moved == 0 || errno != EINTR) {
      if (moved == 0) errno = EIO;
      return false;
    }
  }
  return true;
}

void RequireRegular(const char* verb, const std::string& path, const struct stat& status) {
  if (S_ISDIR(status.st_mode)) Fail(verb, path, EISDIR);
  if (!S_ISREG(status.st_mode)) {
    throw FileError(Join("Cannot ", verb, " '", path, "': a model must be a regular file"), EINVAL);
  }
}

void RequirePath(const std::string& path) {
  Require(path.find('\0') == std::string::npos, "path holds a null character, which no path may.");
}

// Where a link leads, even if nothing is there yet, so that the link keeps pointing at the model.
std::filesystem::path FollowLinks(const std::string& path) {
  constexpr int kMostLinks = 40;  // As in Linux.
  std::filesystem::path target = path;
  std::error_code error;
  for (int links = 0; std::filesystem::is_symlink(target, error); ++links) {
    if (links == kMostLinks) Fail("write", path, ELOOP);
    target = target.parent_path() / std::filesystem::read_symlink(target, error);
    if (error) Fail("write", path, error.value());
  }
  return target;
}

}  // namespace

std::string ReadModelFile(const std::string& path) {
  RequirePath(path);
  const Descriptor file(path, O_RDONLY | O_NONBLOCK);  // Opening a pipe would otherwise hang.
  struct stat status{};
  if (file.get() < 0 || fstat(file.get(), &status) != 0) Fail("read", path, errno);
  RequireRegular("read", path, status);
  const auto size = static_cast<std::size_t>(status.st_size);
  std::string bytes(std::min(size, kHeaderSize), '\0');
  if (!MoveAll(read, file, bytes.data(), bytes.size())) Fail("read", path, errno);
  CheckHeader(bytes, size);
  bytes.resize(size);
  if (!MoveAll(read, file, &bytes[kHeaderSize], size - kHeaderSize)) Fail("read", path, errno);
  return bytes;
}

void WriteAtomically(const std::string& path, std::string_view bytes) {
  RequirePath(path);
  struct stat earlier{};
  const bool replaces = stat(path.c_str(), &earlier) == 0;
  if (replaces) RequireRegular("write", path, earlier);
  const std::filesystem::path target = FollowLinks(path);
  std::random_device entropy;
  const std::string temporary =
      target.parent_path() / Join(".lsgdr-", entropy(), entropy(), ".tmp");
  const Descriptor file(temporary, O_WRONLY | O_CREAT | O_EXCL);
  if (file.get() < 0) Fail("write", path, errno);
  if (replaces) fchmod(file.get(), earlier.st_mode & 0777);
  if (!MoveAll(write, file, bytes.data(), bytes.size()) || fsync(file.get()) != 0 ||
      std::rename(temporary.c_str(), target.c_str()) != 0) {
    const int code = errno;
    unlink(temporary.c_str());
    Fail("write", path, code);
  }
}

}  // namespace lsgdr
