#pragma once

#include <cstddef>
#include <cstdint>

// What several readers share. Each is far above real files, and is stated in docs/data.md.
namespace ferrule::tinyfoa {

/// Samples are held whole, a batch at a time.
inline constexpr int64_t kMaxSampleValues = int64_t{1} << 24;
inline constexpr size_t kMaxLabelBytes = 256;
inline constexpr int64_t kMaxLayers = 1024;
/// Two such layers already have a trillion weights.
inline constexpr int64_t kMaxWidth = 1 << 20;

}  // namespace ferrule::tinyfoa
