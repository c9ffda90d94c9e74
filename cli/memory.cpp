#include "memory.hpp"

#include <sys/sysinfo.h>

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

}  // namespace ferrule::cli
