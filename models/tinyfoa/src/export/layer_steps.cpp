#include <algorithm>
#include <array>

#include "c_parts.hpp"
#include "export/c_program.hpp"
#include "model.hpp"

namespace ferrule::tinyfoa {
namespace {

/// A layer's sums for an input of zeros. The bias and the mean input thus become one constant.
Tensor sums_at_zero(const Model& model, int64_t index) {
  const BinaryLayer& layer = model.binary_layer(index);
  return layer.sums(model.context().zeros(layer.input_mean().value().shape()));
}

void add_dense(CProgram& program, const Model& model, int64_t index, const std::string& input,
               const std::string& output) {
  const BinaryLayer& layer = model.binary_layer(index);
  const std::string name = fmt::format("layer{}", index);
  program.use({c_parts::kDense, 130});
  if (index > 0) program.use({c_parts::kDenseOnBits, 190});
  program.list(
      "static const Dense " + name,
      {std::to_string(layer.geometry().inputs), std::to_string(layer.geometry().outputs),
       program.bits(name + "_weights", model.layer(index).parameter("weight"), true),
       program.floats(name + "_offsets", sums_at_zero(model, index) / layer.weight_scale())},
      4 * sizeof(uint32_t));
  program.step("dense_on_{}(&{}, {}, {});", index > 0 ? "bits" : "floats", name, input, output);
}

void add_local(CProgram& program, const Model& model, int64_t index, const std::string& input,
               const std::string& output) {
  const BinaryLayer& layer = model.binary_layer(index);
  const std::string name = fmt::format("layer{}", index);
  // The batch norm is folded into a gain and an offset.
  const auto norm = [&](const std::string& part) {
    return reshape(model.layer(index).parameter("norm." + part), {-1, 1, 1});
  };
  const Tensor gain = norm("weight") / sqrt(norm("running_var") + nn::BatchNormOptions().eps);
  const Tensor offsets = (sums_at_zero(model, index) - norm("running_mean")) * gain + norm("bias");
  program.use({c_parts::kLocal, 380});
  program.list("static const Local " + name,
               {std::to_string(layer.geometry().inputs), std::to_string(layer.geometry().outputs),
                std::to_string(offsets.shape(-2)), std::to_string(offsets.shape(-1)),
                program.bits(name + "_weights", model.layer(index).parameter("weight"), false),
                program.floats(name + "_gains", gain * layer.weight_scale()),
                program.floats(name + "_offsets", offsets)},
               7 * sizeof(uint32_t));
  program.step("locally_connected(&{}, {}, {}, {});", name, index > 0 ? "0" : input,
               index > 0 ? input : "0", output);
}

/// The layer's part in the logits.
double vote_share(const Model& model, int64_t index) {
  if (model.votes()) return 1 / static_cast<double>(model.layer_count());
  return index + 1 == model.layer_count() ? 1 : 0;
}

/// The logits if no unit were on. All the heads' biases thus become one constant.
Tensor logits_at_zero(const Model& model) {
  Tensor total = model.context().zeros({1, model.schema().class_count()});
  for (int64_t index = 0; index < model.layer_count(); ++index) {
    const BinaryLayer& layer = model.binary_layer(index);
    const Tensor off = pack_bits(model.context().zeros({1, layer.output_features()}));
    total = total + layer.classify(off) * vote_share(model, index);
  }
  return total;
}

void add_vote(CProgram& program, const Model& model, int64_t index, const std::string& bits) {
  const BinaryLayer& layer = model.binary_layer(index);
  // A unit that turns on goes from -1 to +1, or from 0 to the scale.
  const Tensor gains = layer.votes() ? layer.head() * 2 : layer.head() * layer.activation_scale();
  const Tensor head = transpose(gains * vote_share(model, index), 0, 1);
  program.step("vote({}, {}, {}, {}, class_logits);", bits, layer.output_features(),
               program.floats(fmt::format("layer{}_head", index), head),
               model.schema().class_count());
}

}  // namespace

void add_layer_steps(CProgram& program, const Model& model, const std::string& input) {
  // Layers take turns with two buffers.
  const std::array<std::string, 2> names{"even_bits", "odd_bits"};
  std::array<int64_t, 2> units{};
  const int64_t classes = model.schema().class_count();
  program.use({c_parts::kBits, 60});
  program.step("for (long k = 0; k < {}; ++k) {}[k] = {}[k];", classes,
               program.buffer("float", "class_logits", classes),
               program.floats("class_offsets", logits_at_zero(model)));
  const auto add_layer =
      model.architecture() == Architecture::fully_connected ? add_dense : add_local;
  for (int64_t index = 0; index < model.layer_count(); ++index) {
    const size_t turn = index % 2;
    add_layer(program, model, index, index == 0 ? input : names[1 - turn], names[turn]);
    units[turn] = std::max(units[turn], model.binary_layer(index).output_features());
    if (vote_share(model, index) > 0) add_vote(program, model, index, names[turn]);
  }
  for (const size_t turn : {0, 1}) {
    if (units[turn] > 0) program.buffer("uint32_t", names[turn], (units[turn] + 31) / 32);
  }
  program.use({c_parts::kReadOut, 200});
  program.step("return best_class(class_logits, {}, scores);", classes);
}

}  // namespace ferrule::tinyfoa
