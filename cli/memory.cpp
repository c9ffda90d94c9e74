#include "memory.hpp"

#include <fmt/core.h>
#include <sys/sysinfo.h>

#include "ferrule/error.hpp"
#include "registry/machine.hpp"
#include "text.hpp"

namespace ferrule::cli {

void check_fits_memory(std::string_view user, uint64_t bytes, std::string_view advice) {
  struct sysinfo machine{};
  if (sysinfo(&machine) != 0) return;
  const uint64_t memory =
      registry::usable_memory() + uint64_t{machine.totalswap} * machine.mem_unit;
  if (bytes <= memory) return;
  throw Error(
      fmt::format("out of memory: {} needs about {}, and the machine has {} with its swap; {}",
                  user, mebibytes(bytes), mebibytes(memory), advice));
}

}  // namespace ferrule::cli
