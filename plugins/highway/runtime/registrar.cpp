#include "runtime/registrar.hpp"

namespace ferrule::highway {
namespace {

// Written only while the library loads.
const Registrar* first_registrar = nullptr;

}  // namespace

Registrar::Registrar(Installer installer, int64_t targets) noexcept
    : targets_(targets), installer_(installer), next_(first_registrar) {
  first_registrar = this;
}

int64_t Registrar::compiled_targets() {
  int64_t targets = 0;
  for (const Registrar* entry = first_registrar; entry != nullptr; entry = entry->next_) {
    targets |= entry->targets_;
  }
  return targets;
}

void Registrar::install_all(KernelTable& kernels, int64_t allowed_targets) {
  for (const Registrar* entry = first_registrar; entry != nullptr; entry = entry->next_) {
    entry->installer_(kernels, allowed_targets & entry->targets_);
  }
}

}  // namespace ferrule::highway
