#include "memory.hpp"

#include <link.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <fstream>
#include <span>

#include "base/machine.hpp"
#include "ferrule/error.hpp"
#include "text.hpp"

namespace ferrule::cli {

void check_fits_memory(std::string_view user, uint64_t bytes, std::string_view advice) {
  struct sysinfo machine{};
  if (sysinfo(&machine) != 0) return;
  const uint64_t memory = usable_memory() + uint64_t{machine.totalswap} * machine.mem_unit;
  if (bytes <= memory) return;
  throw Error(
      fmt::format("out of memory: {} needs about {}, and the machine has {} with its swap; {}",
                  user, mebibytes(bytes), mebibytes(memory), advice));
}

void release_start_up_code() {
  // A debugger keeps its breakpoints in those pages.
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("TracerPid:") && line != "TracerPid:\t0") return;
  }
  const auto release = [](dl_phdr_info* library, size_t /*size*/, void* /*data*/) {
    const auto page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
    for (const auto& segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
      // Only what cannot be written is still the same as its file.
      if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0) continue;
      const uintptr_t start = library->dlpi_addr + segment.p_vaddr;
      const uintptr_t first = (start + page - 1) / page * page;
      const uintptr_t end = (start + segment.p_memsz) / page * page;
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
      if (first < end) madvise(reinterpret_cast<void*>(first), end - first, MADV_DONTNEED);
    }
    return 0;
  };
  dl_iterate_phdr(release, nullptr);
}

}  // namespace ferrule::cli
