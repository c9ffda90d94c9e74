// All that a kernel's C++ sees of the runtime.
//
// A kernel is one function, which declines a call or else describes its dispatches. It runs for
// `supports`, where nothing is recorded and addresses are 0, and again for the call itself. So the
// two cannot disagree, and the workspace is whatever the function takes.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <type_traits>

#include "device/features.hpp"
#include "ferrule/plugin.h"
#include "pipelines/shader.hpp"

namespace vulkan {

class Stream;

/// GLSL's types of the same names, from glsl/memory.glsl.
using Address = uint64_t;
using Stride = uint64_t;  // in bytes

constexpr uint32_t kThreads = 128;  // the most that every device allows
/// Shaders count in 32 bits, with room for a last workgroup that is not full.
constexpr int64_t kMaxBlocks = 0xfff00000;
constexpr size_t kMaxParameterBytes = 1024;
constexpr size_t kMaxConstants = 16;

struct Launch {
  /// Numbered by `group_index()`. They may run in several pieces, and 0 runs nothing.
  int64_t groups = 0;
  uint32_t threads = kThreads;
  bool full_subgroups = false;  // each has just Features::subgroup_size threads
  /// The values of constant_id 0, 1 and so on. Each combination is a pipeline to compile.
  std::array<uint32_t, kMaxConstants> constants{};
  /// About how many multiply-adds or element accesses all groups make. Long work is cut into
  /// submissions that end before a driver's watchdog fires. By default, a few for each thread.
  double work = 0;
};

class Encoder {
 public:
  /// Without a stream, this only measures the workspace.
  Encoder(const FerruleCall& call, const Features& features, Stream* stream)
      : call_(call), features_(features), stream_(stream) {}

  uint32_t op() const { return call_.op; }
  const Features& features() const { return features_; }
  std::span<const FerruleTensor> inputs() const { return {call_.inputs, call_.input_count}; }
  std::span<const FerruleTensor> outputs() const { return {call_.outputs, call_.output_count}; }
  const FerruleTensor& input(uint32_t index = 0) const { return call_.inputs[index]; }
  const FerruleTensor& output(uint32_t index = 0) const { return call_.outputs[index]; }
  bool has_input(uint32_t index) const { return index < call_.input_count; }
  template <typename Attrs>
  const Attrs& attrs() const {
    return *static_cast<const Attrs*>(call_.attrs);
  }

  /// A contiguous tensor in the workspace, aligned to 64 bytes.
  FerruleTensor scratch(int32_t dtype, std::span<const int64_t> shape);
  FerruleTensor scratch(int32_t dtype, std::initializer_list<int64_t> shape) {
    return scratch(dtype, std::span(shape.begin(), shape.size()));
  }
  uint64_t workspace_bytes() const { return workspace_bytes_; }

  /// The address of a tensor's first element, for the next dispatch alone. Barriers are placed by
  /// these calls, so ask again for each dispatch. A write covers reading too.
  Address read(const FerruleTensor& tensor) { return access(tensor, false); }
  Address write(const FerruleTensor& tensor) { return access(tensor, true); }

  /// The address of a table with static storage, such as a codebook. It is uploaded once.
  Address table(std::span<const std::byte> bytes);

  /// `parameters` is the shader's PARAMETERS block, in std430 layout.
  template <typename Parameters>
  void dispatch(const Shader& shader, const Launch& launch, const Parameters& parameters) {
    static_assert(std::is_trivially_copyable_v<Parameters>);
    static_assert(sizeof(Parameters) <= kMaxParameterBytes);
    record(shader, launch, std::as_bytes(std::span(&parameters, 1)));
  }

 private:
  Address access(const FerruleTensor& tensor, bool writes);
  void record(const Shader& shader, const Launch& launch, std::span<const std::byte> parameters);

  const FerruleCall& call_;
  const Features& features_;
  Stream* stream_;
  uint64_t workspace_bytes_ = 0;
};

/// Returns false, before it has taken or recorded anything, to decline. It never sees a tensor of
/// kMaxBlocks or with an extent of 2^31, nor, unless it has indices to check, empty outputs.
using Kernel = bool (*)(Encoder& encoder);

/// Define one at namespace scope to fill slots. An op's kernels must accept different calls.
struct Slots {
  Slots(std::initializer_list<uint32_t> ops, Kernel kernel);
};

}  // namespace vulkan
