#include "suite/workloads.hpp"

#include <fmt/core.h>

#include "ferrule/ferrule.hpp"
#include "suite/inputs.hpp"
#include "suite/machine.hpp"

namespace ferrule::bench {
namespace {

using Call = std::function<void()>;

constexpr int64_t kRowElements = 1000;

double bytes_of(const Shape& shape, DType dtype = DType::f32) {
  return static_cast<double>(byte_size(shape, dtype));
}

double multiply_adds(const Shape& extents) {
  return 2 * static_cast<double>(extents.element_count());
}

/// `apply(x, other)` may ignore `other`, which then stays a placeholder.
template <class Apply>
Case elementwise_case(const char* op, const Elements& elements, int tensors, const Shape& other,
                      Apply apply) {
  const Shape shape{elements.rows, kRowElements};
  return {.name = fmt::format("{}/{}", op, elements.name),
          .op = op,
          .bound = Bound::memory,
          .flops = static_cast<double>(shape.element_count()),
          .bytes = tensors * bytes_of(shape),
          .prepare = [=](const Context& context) -> Call {
            return [apply, x = input(context, shape), y = input(context, other)] { apply(x, y); };
          }};
}

}  // namespace

Case linear_case(const Product& product) {
  const auto [m, k, n, weight_dtype, x_dtype] = product;
  const bool is_mixed = weight_dtype == DType::bits && x_dtype != DType::bits;
  return {.name = fmt::format("{}{}/{}x{}x{}", is_mixed ? to_string(x_dtype) + "_" : "",
                              to_string(weight_dtype), m, k, n),
          .op = "linear",
          .bound = m == 1 && weight_dtype != DType::bits ? Bound::memory : Bound::arithmetic,
          .flops = multiply_adds({m, k, n}),
          .bytes = bytes_of({m, k}, x_dtype) + bytes_of({n, k}, weight_dtype) + bytes_of({m, n}),
          .prepare = [product](const Context& context) -> Call {
            const Tensor x = input(context, {product.m, product.k}, product.x);
            const Tensor weight = input(context, {product.n, product.k}, product.weight);
            return [=] { linear(x, weight); };
          }};
}

Case uncached_linear_case(const Product& product) {
  Case result = linear_case(product);
  result.prepare = [product](const Context& context) -> Call {
    const Shape shape{product.n, product.k};
    const int64_t count = uncached_bytes() / byte_size(shape, product.weight) + 1;
    const Tensor x = input(context, {product.m, product.k});
    const std::vector<Tensor> weights =
        split(input(context, {count * product.n, product.k}, product.weight), product.n);
    return [=, turn = size_t{0}]() mutable { linear(x, weights[turn++ % weights.size()]); };
  };
  return result;
}

Case conv_case(Pass pass, int64_t batch, const Convolution& layer) {
  const auto [channels, side, filters, kernel, stride] = layer;
  const int64_t out_side = (side + kernel / 2 * 2 - kernel) / stride + 1;
  const Shape x_shape{batch, channels, side, side};
  const Shape weight_shape{filters, channels, kernel, kernel};
  const Shape y_shape{batch, filters, out_side, out_side};
  const ConvOptions options{.stride = stride, .padding = kernel / 2};
  const char* op = pass == Pass::forward      ? "conv2d"
                   : pass == Pass::input_grad ? "conv2d_input_grad"
                                              : "conv2d_weight_grad";
  return {.name = fmt::format("{}/{}x{}x{}x{}-f{}k{}s{}", op, batch, channels, side, side, filters,
                              kernel, stride),
          .op = op,
          .flops = multiply_adds({y_shape.element_count(), channels, kernel, kernel}),
          .bytes = bytes_of(x_shape) + bytes_of(weight_shape) + bytes_of(y_shape),
          .prepare = [=](const Context& context) -> Call {
            const Tensor x = input(context, x_shape);
            const Tensor weight = input(context, weight_shape);
            if (pass == Pass::forward) return [=] { conv2d(x, weight, {}, options); };
            (pass == Pass::input_grad ? x : weight).set_requires_grad();
            const auto tape = std::make_shared<Tape>();
            const Tensor y = conv2d(x, weight, {}, options);
            tape->stop();
            return [tape, y, upstream = input(context, y_shape)] { tape->gradients(y, upstream); };
          }};
}

std::vector<Case> elementwise_cases(const Elements& elements) {
  using T = const Tensor&;
  const Shape same{elements.rows, kRowElements};
  const Shape row{kRowElements};
  return {
      elementwise_case("abs", elements, 2, row, [](T x, T) { abs(x); }),
      elementwise_case("sign", elements, 2, row, [](T x, T) { sign(x); }),
      elementwise_case("clamp", elements, 2, row, [](T x, T) { clamp(x, -1, 1); }),
      elementwise_case("lt", elements, 2, row, [](T x, T) { lt(x, 0.5); }),
      elementwise_case("ge", elements, 2, row, [](T x, T) { ge(x, 0.5); }),
      elementwise_case("add", elements, 3, same, [](T x, T y) { add(x, y); }),
      elementwise_case("gelu", elements, 2, row, [](T x, T) { gelu(x); }),
      elementwise_case("softmax", elements, 2, row, [](T x, T) { softmax(x); }),
      elementwise_case("rms_norm", elements, 2, row, [](T x, T weight) { rms_norm(x, weight); }),
      elementwise_case("sum", elements, 1, row, [](T x, T) { sum(x); })};
}

Case attention_case(int64_t queries, int64_t keys) {
  constexpr int64_t kHeads = 32;
  constexpr int64_t kCacheHeads = 8;
  constexpr int64_t kHeadSize = 128;
  const Shape query_shape{1, kHeads, queries, kHeadSize};
  const Shape cache_shape{1, kCacheHeads, keys, kHeadSize};
  const int64_t visible_pairs = queries * keys - queries * (queries - 1) / 2;
  return {.name = fmt::format("attention/{}x{}", queries, keys),
          .op = "attention",
          .flops = 2 * multiply_adds({kHeads, visible_pairs, kHeadSize}),
          .bytes = 2 * bytes_of(query_shape) + 2 * bytes_of(cache_shape, DType::f16),
          .prepare = [=](const Context& context) -> Call {
            const Tensor query = input(context, query_shape);
            const Tensor key = input(context, cache_shape, DType::f16);
            const Tensor value = input(context, cache_shape, DType::f16);
            return [=] { attention(query, key, value, {.causal = true}); };
          }};
}

Case cnn_step_case(int64_t batch) {
  // The products alone: forward and two gradients, except that the images need none.
  const double first_layer = multiply_adds({16, 28, 28, 9});
  const double later_layers = multiply_adds({32, 14, 14, 16, 9}) + multiply_adds({128, 32, 7, 7}) +
                              multiply_adds({10, 128});
  return {.name = fmt::format("cnn_step/{}", batch),
          .flops = static_cast<double>(batch) * (2 * first_layer + 3 * later_layers),
          // The convolutions' results and their gradients, before and after relu.
          .bytes = 4 * (bytes_of({batch, 16, 28, 28}) + bytes_of({batch, 32, 14, 14})),
          .prepare = [=](const Context& context) -> Call {
            const nn::Layer network = nn::sequential(
                context, nn::input({1, 28, 28}), nn::conv2d(16, {.kernel = 3, .padding = 1}),
                nn::relu(), nn::max_pool2d(2), nn::conv2d(32, {.kernel = 3, .padding = 1}),
                nn::relu(), nn::max_pool2d(2), nn::flatten(), nn::dense(128), nn::relu(),
                nn::dense(10));
            const auto adam = std::make_shared<optim::Adam>(network.parameters());
            const Tensor pixels = input(context, {batch, 1, 28, 28}, DType::u8);
            const Tensor labels = input(context, {batch}, DType::i32);
            return [=] {
              const Tensor images = pixels.cast(DType::f32) / 255;
              const Tape tape;
              adam->step(tape.gradients(cross_entropy(network(images), labels)));
            };
          }};
}

}  // namespace ferrule::bench
