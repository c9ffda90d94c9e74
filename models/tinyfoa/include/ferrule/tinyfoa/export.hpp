#pragma once

#include <string>
#include <string_view>

#include "ferrule/tinyfoa.hpp"

#pragma GCC visibility push(default)
namespace ferrule::tinyfoa {

/// The first line of each exported file.
inline constexpr std::string_view kExportBanner =
    "/* A TinyFoA model, from `ferrule export`. The next export replaces this file. */\n";

/// A network as C99 that allocates nothing and needs only libm.
struct CExport {
  /// What its identifiers start with, as in PREFIX_predict.
  std::string prefix;
  /// The text of NAME.h and NAME.c.
  std::string header;
  std::string source;

  /// Flash on a 32-bit device, without libm. The code's size is an estimate, for a Cortex-M4.
  size_t constant_bytes = 0;
  size_t code_bytes = 0;
  /// RAM, without the caller's sample and scores. The stack's size is an allowance.
  size_t buffer_bytes = 0;
  size_t stack_bytes = 0;
};

/// `name` is that of the two files, without a folder or an extension.
CExport export_c(const Network& network, const std::string& name);

}  // namespace ferrule::tinyfoa
#pragma GCC visibility pop
