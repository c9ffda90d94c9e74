// How kernels reach a context's table. No list names the files that have some.
#pragma once

#include "runtime/context.hpp"

namespace ferrule::highway {

/// A static instance adds its file's kernels to the plugin when the library loads.
class Registrar {
 public:
  /// Installs the kernels of the file's best target among `allowed_targets`.
  using Installer = void (*)(KernelTable& kernels, int64_t allowed_targets);

  /// `targets` is 0 for a file without SIMD code of its own.
  explicit Registrar(Installer installer, int64_t targets = 0) noexcept;

  /// The targets that at least one file is compiled for.
  static int64_t compiled_targets();
  static void install_all(KernelTable& kernels, int64_t allowed_targets);

 private:
  int64_t targets_;
  Installer installer_;
  const Registrar* next_;
};

}  // namespace ferrule::highway
