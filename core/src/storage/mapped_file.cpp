#include "storage/mapped_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <filesystem>
#include <mutex>
#include <set>

#include "base/file.hpp"
#include "base/refuse.hpp"
#include "ferrule/io.hpp"
#include "storage/mapped_region.hpp"
#include "tensor/state.hpp"

namespace ferrule::detail {
namespace {

struct Mappings {
  std::mutex mutex;
  std::set<MappedFile*> files;
  ForkGuard fork_guard{ForkGuard::Rank::memory,
                       {.lock = [this] { mutex.lock(); }, .unlock = [this] { mutex.unlock(); }}};
};

// Never destroyed, since tensors may live past main.
Mappings& mappings() {
  static auto* const all = new Mappings;
  return *all;
}

bool is_same_file(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool differs(const struct stat& a, const struct stat& b) {
  return a.st_size != b.st_size || a.st_mtim.tv_sec != b.st_mtim.tv_sec ||
         a.st_mtim.tv_nsec != b.st_mtim.tv_nsec;
}

}  // namespace

MappedFile::MappedFile(std::string path) : path_(std::move(path)) {
  // O_NONBLOCK: opening a named pipe must not hang.
  const File file(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file.is_open() || fstat(file.descriptor(), &status) != 0) {
    refuse("{}: cannot open it: {}", path_, last_error());
  }
  if (S_ISDIR(status.st_mode)) refuse("{}: this is a folder, not a file", path_);
  if (!S_ISREG(status.st_mode))
    refuse("{}: this is not a regular file, so it cannot be mapped", path_);
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) return;
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.descriptor(), 0);
  if (start == MAP_FAILED) {
    throw Error(fmt::format("{}: cannot map its {} bytes: {}", path_, size, last_error()));
  }
  bytes_ = {static_cast<std::byte*>(start), size};
  status_ = status;
  std::error_code ignored;
  real_path_ = std::filesystem::canonical(path_, ignored);
  const std::scoped_lock lock(mappings().mutex);
  mappings().files.insert(this);
}

// A fault maps a page's neighbours too, so a mapping for each tensor would hold many pages twice.
std::shared_ptr<MappedFile> MappedFile::shared(const std::string& path) {
  if (struct stat now{}; stat(path.c_str(), &now) == 0) {
    const std::scoped_lock lock(mappings().mutex);
    for (MappedFile* file : mappings().files) {
      if (file->path_ != path || !is_same_file(now, file->status_) || differs(now, file->status_))
        continue;
      if (std::shared_ptr<MappedFile> alive = file->shared_.lock()) return alive;
    }
  }
  auto made = std::make_shared<MappedFile>(path);
  const std::scoped_lock lock(mappings().mutex);
  made->shared_ = made;
  return made;
}

bool MappedFile::was_rewritten() const {
  // Another file under the same name leaves the mapped one as it was.
  struct stat now{};
  return stat(real_path_.c_str(), &now) == 0 && is_same_file(now, status_) && differs(now, status_);
}

MappedFile::~MappedFile() {
  if (bytes_.empty()) return;
  const std::scoped_lock lock(mappings().mutex);
  mappings().files.erase(this);
  munmap(bytes_.data(), bytes_.size());
}

std::shared_ptr<MappedRegion> MappedFile::region_for(std::span<std::byte> part) {
  const std::scoped_lock lock(mappings().mutex);
  std::weak_ptr<MappedRegion>& known = regions_[{part.data(), part.size()}];
  std::shared_ptr<MappedRegion> region = known.lock();
  if (!region) known = region = std::make_shared<MappedRegion>(part);
  return region;
}

Tensor MappedFile::tensor(const Context& context, const Shape& shape, DType dtype,
                          uint64_t byte_offset) {
  const size_t size = byte_size(shape, dtype);
  if (byte_offset > bytes_.size() || size > bytes_.size() - byte_offset) {
    refuse("{}: {}{} needs {} bytes at offset {}, but the file has only {}", path_, dtype, shape,
           size, byte_offset, bytes_.size());
  }
  const std::span<std::byte> region = bytes_.subspan(byte_offset, size);
  if (byte_offset % alignment(dtype) == 0) {
    Tensor view = borrowed(context, {shape, dtype}, region.data(), shared_from_this(), true);
    storage_of(view).set_region(region_for(region));
    return view;
  }
  return deferred(context, {shape, dtype}, [=, file = shared_from_this()] {
    Tensor aligned = context.from_data(shape, dtype, region);
    MappedRegion::release_pages(region);
    return aligned;
  });
}

}  // namespace ferrule::detail

void ferrule::check_mapped_files() {
  const std::scoped_lock lock(detail::mappings().mutex);
  for (const detail::MappedFile* file : detail::mappings().files) {
    if (!file->was_rewritten()) continue;
    refuse(
        "{}: it was changed while it was in use; start again, and to replace such a file, write a "
        "new one and rename it",
        file->path());
  }
}

// A signal handler may not lock, and the fault that calls for this ends the program anyway.
const char* ferrule::mapped_file_at(const void* address) noexcept {
  for (const detail::MappedFile* file : detail::mappings().files) {
    const auto offset =
        reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(file->bytes().data());
    if (offset < file->bytes().size()) return file->path().c_str();
  }
  return nullptr;
}
