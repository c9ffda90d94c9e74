#pragma once

#include "ferrule/nn.hpp"

namespace ferrule::language {

struct LoraOptions {
  int64_t rank = 0;
  double scale = 1;
  /// Not 0 if the weight has each head's rows interleaved for rope, as some GGUF files do. The
  /// update keeps transformers' order all the same, so one adapter fits both.
  int64_t interleaved_head_size = 0;
};

/// A dense layer that can take a low-rank update (LoRA): x W' + bias + scale * x A' B'. The update
/// is never merged, so the weight stays mapped and quantized.
class Projection final : public nn::Module {
 public:
  Projection(int64_t outputs, bool has_bias)
      : Module("dense"), outputs_(outputs), has_bias_(has_bias) {}

  struct Lora {
    /// lora_A.weight [rank, inputs] and lora_B.weight [outputs, rank].
    Parameter a;
    Parameter b;
    LoraOptions options;
  };
  /// Once, after building. The parameters start as PEFT's do, so at first they change nothing.
  Lora add_lora(const LoraOptions& options);
  /// Once, after building: from now on it uses a new placeholder, and not the weight that it
  /// shares.
  Parameter untie();

  /// Its parameters are undefined if it has none.
  const Lora& lora() const { return lora_; }
  const Parameter& weight() const { return weight_; }
  /// The outputs from `first` up to `end` alone, for one without a bias or interleaved heads.
  Tensor some_outputs(const Tensor& x, int64_t first, int64_t end) const;

 private:
  void build(const Tensor& x) override;
  Tensor forward(const Tensor& x) override;
  /// scale * x A'
  Tensor reduced(const Tensor& x) const;

  int64_t outputs_;
  bool has_bias_;
  Parameter weight_;
  Parameter bias_;
  Lora lora_;
};

}  // namespace ferrule::language
