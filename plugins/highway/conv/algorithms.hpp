// Algorithms that beat im2col and gemm on some convolutions. The shape alone chooses one.
// Winograd's is not among them: it spreads rounding errors between neighbours, so a sum of zeros
// would not be 0, which conformance's bounds require.
#pragma once

#include "conv/blocks.hpp"
#include "conv/convolution.hpp"
#include "conv/locally_connected.hpp"

namespace ferrule::highway {

/// A call of conv2d or of either gradient. `op` says which tensor is written.
struct ConvJob {
  Planes x_of(int64_t image, int64_t group) const {
    return planes_of(x, image * conv.groups + group, conv.group_inputs, &WindowAxis::extent);
  }
  Planes y_of(int64_t image, int64_t group) const {
    return planes_of(y, image * conv.groups + group, conv.group_outputs, &WindowAxis::positions);
  }
  Planes planes_of(float* data, int64_t index, int64_t channels, int64_t WindowAxis::* side) const {
    const int64_t height = conv.axes[0].*side;
    const int64_t width = conv.axes[1].*side;
    return {data + index * channels * height * width, channels, height, width};
  }

  // For the ops that write an image.
  bool is_backward() const { return op == FERRULE_OP_CONV2D_INPUT_GRAD; }
  int64_t source_channels() const { return is_backward() ? conv.group_outputs : conv.group_inputs; }
  int64_t result_channels() const { return is_backward() ? conv.group_inputs : conv.group_outputs; }
  Planes source_of(int64_t image, int64_t group) const {
    return is_backward() ? y_of(image, group) : x_of(image, group);
  }
  Planes result_of(int64_t image, int64_t group) const {
    return is_backward() ? x_of(image, group) : y_of(image, group);
  }
  ResultAxis result_axis(int axis) const { return {conv.axes[axis], is_backward()}; }

  Range images_of(int64_t slice) const {
    return {conv.images / slices * slice, conv.images / slices};
  }

  uint32_t op;
  Convolution conv;
  float* x;
  float* weight;  ///< With several slices, one gradient after another.
  float* y;
  const float* bias = nullptr;
  int64_t slices = 1;  ///< Equal parts of the images, which each get a weight gradient.
};

struct ConvAlgorithm {
  /// The scratch for each thread in whole cache lines, or 0 if the algorithm does not suit the job.
  int64_t (*scratch_floats)(const ConvJob& job);
  void (*run)(const FerruleContext& context, const ConvJob& job, float* scratch);
};

/// The SIMD routines of one target.
struct ConvKernels {
  Im2col im2col;
  ConvAlgorithm depthwise;
  ConvAlgorithm direct;
  local::StripFunction locally_connected;
};

inline const ConvAlgorithm* select_algorithm(const FerruleContext& context, const ConvJob& job) {
  constexpr int64_t kMostFloats = int64_t{512} * 1024;  // 2 MiB for each thread.
  if (job.conv.images == 0 || job.x_of(0, 0).size() == 0) return nullptr;
  const ConvKernels& kernels = *context.kernels.conv_kernels;
  for (const ConvAlgorithm* algorithm : {&kernels.depthwise, &kernels.direct}) {
    const int64_t floats = algorithm->scratch_floats(job);
    if (floats != 0 && floats <= kMostFloats) return algorithm;
  }
  return nullptr;
}

inline uint64_t algorithm_bytes(const FerruleContext& context, const ConvJob& job) {
  const ConvAlgorithm* algorithm = select_algorithm(context, job);
  if (algorithm == nullptr) return 0;
  return algorithm->scratch_floats(job) * thread_count(context) * sizeof(float);
}

/// Whether one of these algorithms has done the job.
inline bool try_algorithm(const FerruleContext& context, const ConvJob& job, void* workspace) {
  const ConvAlgorithm* algorithm = select_algorithm(context, job);
  if (algorithm != nullptr) algorithm->run(context, job, static_cast<float*>(workspace));
  return algorithm != nullptr;
}

}  // namespace ferrule::highway
