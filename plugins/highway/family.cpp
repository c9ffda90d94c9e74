#include "family.hpp"

namespace ferrule::highway {
namespace {

// Written only while the library loads.
const Family* first_family = nullptr;

}  // namespace

Family::Family(int64_t targets, Installer installer) noexcept
    : targets_(targets), installer_(installer), next_(first_family) {
  first_family = this;
}

int64_t Family::compiled_targets() {
  int64_t targets = HWY_TARGETS;
  for (const Family* family = first_family; family != nullptr; family = family->next_) {
    targets |= family->targets_;
  }
  return targets;
}

void Family::install_all(KernelTable& kernels, int64_t allowed_targets) {
  for (const Family* family = first_family; family != nullptr; family = family->next_) {
    family->installer_(kernels, allowed_targets & family->targets_);
  }
}

}  // namespace ferrule::highway
