#include <set>

#include "fixture.hpp"

using namespace ferrule;

namespace layers_test {

/// These tests are about layers, so a backend that lacks one of their ops may fall back.
Context with_fallback(const std::string& backend) {
  if (backend == "reference") return test::context();
  return Context::open({.chain = {backend, "reference"}});
}

/// Loads PyTorch's state, which must have the same names and shapes.
void load(const nn::Layer& layer, const TensorFile& file, const std::string& prefix) {
  std::set<std::string> unused;
  for (const TensorFile::Entry& entry : file.entries()) {
    if (entry.name.starts_with(prefix)) unused.insert(entry.name);
  }
  for (const auto& [path, parameter] : layer.named_parameters()) {
    parameter.assign(file.tensor(prefix + path));
    unused.erase(prefix + path);
  }
  BOOST_TEST(unused.empty());
}

void check_buffers(const nn::Layer& layer, const TensorFile& file, const std::string& prefix) {
  for (const auto& [path, parameter] : layer.named_parameters()) {
    if (parameter.is_buffer()) test::check_close(parameter, file.tensor(prefix + path));
  }
}

/// Checks laziness, names, the output, all gradients and any running statistics.
void check_layer(const std::string& name, const std::function<nn::Layer()>& make) {
  const TensorFile shapes = test::from_pytorch(test::context());
  const TensorFile::Entry& input = shapes.entry(name + "/input");
  const Shape sample(std::span(input.shape.begin() + 1, input.shape.end()));
  for (const char* backend : test::kComputingBackends) {
    BOOST_TEST_INFO_SCOPE(name << " on " << backend);
    const Context context = with_fallback(backend);
    const nn::Layer layer =
        make().build(context, nn::input(sample, input.dtype.value_or(DType::f32)));
    BOOST_TEST(!layer.summary().empty());
    BOOST_TEST(context.memory_statistics().allocations == 0);

    const TensorFile file = test::from_pytorch(context);
    load(layer, file, name + "/before/");
    const Tensor x = file.tensor(name + "/input");
    if (is_float(x.dtype())) x.set_requires_grad();
    Tape tape;
    const Tensor output = layer(x);
    tape.stop();
    test::check_close(output, file.tensor(name + "/output"));
    const Gradients gradients = tape.gradients(output, file.tensor(name + "/upstream"));
    const std::string prefix = name + "/gradient/";
    if (x.requires_grad()) test::check_close(gradients[x], file.tensor(prefix + "input"));
    for (const auto& [path, parameter] : layer.named_parameters()) {
      if (!parameter.is_buffer())
        test::check_close(gradients[parameter], file.tensor(prefix + path));
    }
    if (!file.contains(name + "/eval")) continue;
    // PyTorch's second call was eager, so this shows that a replay updates the statistics too.
    tape.replay(context, {{x, 2 * x + 1}}, {output});
    test::check_close(layer.eval()(x), file.tensor(name + "/eval"));
    check_buffers(layer, file, name + "/after/");
  }
}

double largest(const Tensor& x) { return amax(abs(x)).item(); }

}  // namespace layers_test

#define CHECK_LAYER(name, ...) check_layer(name, [] { return __VA_ARGS__; })

BOOST_FIXTURE_TEST_SUITE(layers_test, test::OnReference)

BOOST_AUTO_TEST_CASE(convolutions_match_pytorch) {
  CHECK_LAYER("conv3d", nn::conv3d(2, {.kernel = {1, 2, 2}, .padding = {0, 1, 0}}));
  CHECK_LAYER("conv_transpose1d",
              nn::conv_transpose1d(3, {.stride = 2, .padding = 1, .output_padding = 1}));
  CHECK_LAYER("conv_transpose2d",
              nn::conv_transpose2d(4, {.kernel = 2, .dilation = {2, 1}, .groups = 2}));
  CHECK_LAYER("locally_connected2d",
              nn::locally_connected2d(2, {.kernel = {2, 3}, .stride = {1, 2}, .padding = {0, 1}}));
}

BOOST_AUTO_TEST_CASE(embedding_and_attention_match_pytorch) {
  CHECK_LAYER("embedding", nn::embedding(5, 3));
  CHECK_LAYER("attention", nn::multi_head_attention(2));
  CHECK_LAYER("causal_attention", nn::multi_head_attention(2, {.causal = true, .bias = false}));
  CHECK_LAYER("grouped_attention", nn::multi_head_attention(4, {.causal = true, .key_heads = 2}));
}

BOOST_AUTO_TEST_CASE(norms_match_pytorch) {
  CHECK_LAYER("layer_norm", nn::layer_norm());
  CHECK_LAYER("wide_layer_norm", nn::layer_norm({.eps = 0.1, .dimensions = 2, .bias = false}));
  CHECK_LAYER("plain_layer_norm", nn::layer_norm({.dimensions = 2, .affine = false}));
  CHECK_LAYER("rms_norm", nn::rms_norm());
  CHECK_LAYER("batch_norm", nn::batch_norm());
  CHECK_LAYER("plain_batch_norm", nn::batch_norm({.eps = 0.01, .momentum = 0.3, .affine = false}));
}

BOOST_AUTO_TEST_CASE(shape_layers_match_pytorch) {
  CHECK_LAYER("max_pool2d", nn::max_pool2d(3, {.stride = 2, .padding = 1}));
  CHECK_LAYER("avg_pool2d", nn::avg_pool2d(2, {.ceil_mode = true}));
  CHECK_LAYER("global_avg_pool", nn::global_avg_pool());
  CHECK_LAYER("upsample2d", nn::upsample2d(2));
  CHECK_LAYER("bilinear", nn::upsample2d({1.5, 2}, {.mode = Interpolation::bilinear}));
  CHECK_LAYER("reshape", nn::reshape({-1, 2}));
}

BOOST_AUTO_TEST_CASE(activations_match_pytorch) {
  CHECK_LAYER("leaky_relu", nn::leaky_relu(0.2));
  CHECK_LAYER("elu", nn::elu(0.5));
  CHECK_LAYER("sigmoid", nn::sigmoid());
  CHECK_LAYER("tanh", nn::tanh());
  CHECK_LAYER("silu", nn::silu());
  CHECK_LAYER("gelu", nn::gelu());
  CHECK_LAYER("tanh_gelu", nn::gelu(Gelu::tanh));
  CHECK_LAYER("xielu", nn::xielu({.alpha_p = 0.3}));
  CHECK_LAYER("softmax", nn::softmax());
  CHECK_LAYER("log_softmax", nn::log_softmax(0));
}

BOOST_AUTO_TEST_CASE(wiring_matches_pytorch) {
  CHECK_LAYER("residual", nn::residual(nn::sequential(nn::dense(4), nn::tanh())));
  CHECK_LAYER("shortcut",
              nn::residual(nn::sequential(nn::conv2d(3, {.stride = 2, .padding = 1, .bias = false}),
                                          nn::batch_norm(), nn::relu()),
                           nn::conv2d(3, {.kernel = 1, .stride = 2}).named("downsample")));
  CHECK_LAYER("parallel_sum", nn::parallel_sum({nn::dense(4).named("left"), nn::identity(),
                                                nn::dense(4).named("right")}));
  CHECK_LAYER("parallel_concat", nn::parallel_concat({nn::dense(1).named("left"), nn::identity(),
                                                      nn::dense(2).named("right")}));
  check_layer("tied", [] {
    const auto words = nn::embedding(5, 3).named("words");
    return nn::sequential(words, nn::tanh(), nn::dense(5).tie("weight", words).named("head"));
  });
}

BOOST_AUTO_TEST_CASE(first_values_are_distributed_as_in_pytorch) {
  const auto first = [&](const nn::Layer& layer, const Shape& sample, const char* path) {
    return layer.build(context, nn::input(sample)).parameter(path).value();
  };
  const auto check_bound = [](const Tensor& values, double bound) {
    BOOST_TEST(largest(values) <= bound * (1 + 1e-6));
    BOOST_TEST(largest(values) > 0.9 * bound);
  };
  check_bound(first(nn::conv3d(8, {.kernel = 2}), {2, 2, 2, 2}, "weight"), 1.0 / 4);
  // A transposed convolution's fan-in counts its output channels.
  check_bound(first(nn::conv_transpose2d(4), {16, 2, 2}, "weight"), 1.0 / 6);
  check_bound(first(nn::locally_connected2d(8), {1, 6, 6}, "bias"), 1.0 / 3);
  const auto attention = nn::multi_head_attention(2);
  check_bound(first(attention, {1, 24}, "in_proj_weight"), 1.0 / 4);
  BOOST_TEST(largest(attention.parameter("in_proj_bias")) == 0);
  BOOST_TEST(largest(attention.parameter("out_proj.bias")) == 0);
  for (const nn::Layer& norm : {nn::layer_norm(), nn::rms_norm(), nn::batch_norm()}) {
    CHECK_VALUES(first(norm, {2}, "weight"), {1, 1});
  }
  CHECK_VALUES(first(nn::batch_norm(), {2}, "running_mean"), {0, 0});
  CHECK_VALUES(first(nn::batch_norm(), {2}, "running_var"), {1, 1});
  const auto words = nn::embedding(100, 100).build(context, nn::input({}, DType::i32));
  CHECK_VALUES(var(words.parameter("weight")), {1}, 0.03);
}

BOOST_AUTO_TEST_CASE(an_embedding_reads_a_quantized_table) {
  // A q8_0 block is an f16 scale, here 0.5, and 32 signed bytes.
  std::vector<uint8_t> blocks;
  for (const uint8_t value : {2, 250}) {
    blocks.insert(blocks.end(), {0x00, 0x38});
    blocks.insert(blocks.end(), 32, value);
  }
  const auto words = nn::embedding(2, 32).build(context, nn::input({}, DType::i32));
  words.parameter("weight").assign(
      context.from_data({2, 32}, DType::q8_0, std::as_bytes(std::span(blocks))));
  CHECK_VALUES(mean(words(context.from_data<int32_t>({3}, {1, 0, 1})), {1}), {-3, 1, -3});
}

BOOST_AUTO_TEST_CASE(running_statistics_keep_nothing_on_the_tape) {
  const auto norm = nn::batch_norm().build(context, nn::input({2, 64}));
  const Tensor x = test::pattern(context, {4, 2, 64}).set_requires_grad();
  norm(x);
  const auto kept_by = [&](const std::function<Tensor()>& call) {
    const size_t before = live_bytes();
    const Tape tape;
    const Tensor output = call();
    return live_bytes() - before;
  };
  const size_t op_alone =
      kept_by([&] { return batch_norm(x, norm.parameter("weight"), norm.parameter("bias")); });
  // A replay needs the update's few scalar constants.
  BOOST_TEST(kept_by([&] { return norm(x); }) < op_alone + x.byte_size() / 4);
}

BOOST_AUTO_TEST_CASE(inferring_shapes_leaves_running_statistics_alone) {
  const auto norm = nn::batch_norm();
  norm(floats({1, 3}).reshape({2, 1}));
  norm.build(context, nn::input({1}));
  CHECK_VALUES(norm.parameter("running_mean"), {0.2}, 1e-6);
  CHECK_VALUES(norm.parameter("running_var"), {1.1}, 1e-6);
}

BOOST_AUTO_TEST_CASE(dropout_draws_anew_at_each_call_and_each_replay) {
  const auto make = [&] {
    context.set_seed(7);
    return nn::dropout(0.75).build(context, nn::input({4000}));
  };
  const nn::Layer eager = make();
  const nn::Layer recorded = make();
  BOOST_TEST(context.memory_statistics().allocations == 0);
  BOOST_TEST(eager.named_parameters().empty());

  const Tensor x = context.ones({1, 4000}).set_requires_grad();
  Tape tape;
  const Tensor output = recorded(x);
  tape.stop();
  std::vector<float> previous = eager(x).to_vector();
  BOOST_CHECK(output.to_vector() == previous);
  BOOST_CHECK(tape.gradients(output, x)[x].to_vector() == previous);
  BOOST_CHECK((std::set(previous.begin(), previous.end()) == std::set<float>{0, 4}));
  // The deviation of the count is 27.
  BOOST_TEST(std::abs(std::ranges::count(previous, 0.0F) - 3000) < 110);
  for (const Context& target : {context, with_fallback("highway")}) {
    const std::vector<float> next = eager(x).to_vector();
    BOOST_CHECK(next != previous);
    BOOST_CHECK(tape.replay(target, {}, {output})[0].to_vector() == next);
    previous = next;
  }
  BOOST_CHECK(eager.eval()(x).to_vector() == x.to_vector());
}

BOOST_AUTO_TEST_CASE(bad_layers_name_the_cause) {
  const auto build = [&](const nn::Layer& layer, const Shape& sample) {
    nn::sequential(context, nn::input(sample), layer);
  };
  CHECK_ERROR(InputError, build(nn::residual(nn::dense(1)), {4}),
              "\"body\" gives f32[2, 1], which cannot be added to f32[2, 4]");
  CHECK_ERROR(InputError, build(nn::parallel_sum({nn::relu(), nn::conv1d(1)}), {4}),
              "layer 0: layer 1: conv1d");
  CHECK_ERROR(InputError, build(nn::conv_transpose1d(3, {.groups = 2}), {2, 4}),
              "3 output channels do not divide into 2 groups");
  CHECK_ERROR(InputError, build(nn::locally_connected2d(1), {1, 2, 2}), "locally_connected2d: ");
  CHECK_ERROR(InputError, build(nn::multi_head_attention(3), {2, 8}),
              "8 features do not divide into 3 heads");
  CHECK_ERROR(InputError, build(nn::embedding(4, 2), {3}), "embedding: ");
  CHECK_ERROR(InputError, build(nn::layer_norm({.dimensions = 3}), {3}),
              "the last 3 dimensions of f32[2, 3]");
  CHECK_ERROR(InputError, build(nn::global_avg_pool(), {3}), "a batch, channels and positions");
  CHECK_ERROR(InputError, nn::batch_norm()(context.zeros({1, 3})), "use a larger batch, or eval()");
  CHECK_ERROR(InputError, nn::multi_head_attention(4, {.key_heads = 3}),
              "4 heads do not divide among 3");
  CHECK_ERROR(InputError, nn::dropout(2), "p must be between 0 and 1, not 2");
  CHECK_ERROR(InputError, nn::parallel_concat({}), "at least one branch");
}

BOOST_AUTO_TEST_SUITE_END()
