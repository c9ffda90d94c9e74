#include "common/walk.hpp"
#include "optim/adam.hpp"
#include "shaders.hpp"

namespace vulkan {
namespace {

bool sgd_step(Encoder& encoder) {
  const auto& attrs = encoder.attrs<FerruleSgdAttrs>();
  const bool has_velocity = encoder.has_input(2);
  const FerruleTensor& p = encoder.output(0);
  const FerruleTensor& gradient = encoder.input(1);
  const FerruleTensor& v = encoder.output(has_velocity ? 1 : 0);
  const struct {
    std::array<Address, 3> operands;
    Walk walk;
    float learning_rate, momentum, weight_decay;
    uint32_t nesterov;
  } parameters{{encoder.write(p), encoder.read(gradient), has_velocity ? encoder.write(v) : 0},
               Walk(in_memory_order(dims_of({&p, &gradient, &v}))),
               static_cast<float>(attrs.learning_rate),
               static_cast<float>(attrs.momentum),
               static_cast<float>(attrs.weight_decay),
               attrs.nesterov != 0};
  encoder.dispatch(
      shaders::sgd_step,
      {.groups = ceil_div(parameters.walk.count, kThreads), .constants = {has_velocity}},
      parameters);
  return true;
}

bool adam_step(Encoder& encoder) {
  const FerruleTensor& p = encoder.output(0);
  const FerruleTensor& gradient = encoder.input(1);
  const FerruleTensor& m = encoder.output(1);
  const FerruleTensor& v = encoder.output(2);
  const struct {
    std::array<Address, 4> operands;
    Walk walk;
    Adam adam;
  } parameters{{encoder.write(p), encoder.read(gradient), encoder.write(m), encoder.write(v)},
               Walk(in_memory_order(dims_of({&p, &gradient, &m, &v}))),
               Adam(encoder, encoder.input(4))};
  const uint32_t count = parameters.walk.count;
  encoder.dispatch(shaders::adam_step, {.groups = ceil_div(count, kThreads), .work = 64.0 * count},
                   parameters);
  return true;
}

const Slots kSgdSlots({FERRULE_OP_SGD_STEP}, sgd_step);
const Slots kAdamSlots({FERRULE_OP_ADAM_STEP}, adam_step);

}  // namespace
}  // namespace vulkan
