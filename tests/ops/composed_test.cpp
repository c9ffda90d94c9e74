// Composed ops and layers against PyTorch's results and gradients, which make_composed.py wrote.

#include <map>

#include "support/backends.hpp"
#include "support/errors.hpp"
#include "support/tensors.hpp"

using namespace ferrule;

namespace composed_test {

using Tensors = std::vector<Tensor>;
using Function = std::function<Tensors(const Tensors&)>;

Tensors compared(const Operand& a, const Operand& b) {
  return {a == b, a != b, a<b, a <= b, a> b, a >= b};
}

Tensors joined(std::initializer_list<Tensors> lists) {
  Tensors all;
  for (const Tensors& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

Tensors both(const Sorted& sorted) { return {sorted.values, sorted.indices}; }

Tensors assigned(const Tensors& in) {
  const Tensor z = in[0] * 2;
  z += in[1];
  z *= in[1];
  z -= 3;
  z /= in[1];
  slice_write_in_place(z, z.slice(0, 1, 2) + 1, {1});
  return {z};
}

Tensors cross_entropies(const Tensors& in) {
  return {cross_entropy(in[0], in[1], {.weight = in[2], .label_smoothing = 0.2}),
          cross_entropy(in[0], in[1], {.weight = in[2]}), cross_entropy(in[0], in[1])};
}

Tensors masked(const Tensors& in) { return {attention(in[0], in[1], in[2], {.mask = in[3]})}; }

#define CASE(name, ...) {name, [](const Tensors& in) -> Tensors { return __VA_ARGS__; }}

std::map<std::string, Function> elementwise_cases() {
  return {
      CASE("compare_floats", compared(in[0], in[1])),
      CASE("compare_i64", compared(in[0], in[1])),
      CASE("compare_number",
           joined({compared(in[0], 0.5), compared(2, in[0]), {isnan(in[0]), isinf(in[0])}})),
      CASE("compare_u8", joined({compared(in[0], 2.5), compared(3, in[0]), {in[0] < 300}})),
      CASE("logic", {logical_and(in[0], in[1]), logical_or(in[0], in[1]), logical_xor(in[0], in[1]),
                     logical_not(in[1])}),
      CASE("rounding", {floor(in[0]), ceil(in[0]), trunc(in[0]), round(in[0])}),
      {"assign", assigned},
  };
}

std::map<std::string, Function> reducing_cases() {
  return {
      CASE("any_all", {any(in[0], {1}), all(in[0], {1}, true), any(in[0]), sum(in[0], {0}),
                       tril(in[0]), nonzero(in[0])}),
      CASE("amin", {amin(in[0], {0, 2}), argmin(in[0], 1)}),
      CASE("amin_i64", {amin(in[0]), argmin(in[0], 0), amax(in[0]), sum(in[0]), in[0] * in[0],
                        cast(in[0], DType::f32)}),
      CASE("amin_u8", {amin(in[0]), argmin(in[0], 0), cumsum(in[0], 0)}),
      CASE("prod", {prod(in[0], {2}), prod(in[0], {1}, true), prod(in[0])}),
      CASE("cumsum", {cumsum(in[0], 2)}),
      CASE("cumprod", {cumprod(in[0], 2)}),
      CASE("logsumexp", {logsumexp(in[0], {0, 2})}),
      CASE("sort", joined({both(sort(in[0], 1)), both(sort(in[0], 0))})),
      CASE("sort_descending", both(sort(in[0], 1, true))),
      CASE("topk", joined({both(topk(in[0], 2)), both(topk(in[0], 1, 1, false))})),
  };
}

std::map<std::string, Function> arranging_cases() {
  return {
      CASE("arange",
           {arange(in[0].context(), 1, 2.5, 0.25), arange(in[0].context(), 7, -3, -4, DType::i64)}),
      CASE("stack", {stack({in[0], in[1], in[0]}, -2)}),
      CASE("tile", {tile(in[0], {2, 1, 1, 3}), tile(in[0], {2}), tile(in[0], {1, 0, 1})}),
      CASE("flip", {flip(in[0], {0, 2}), triu(in[0], 1), triu(in[0], -1)}),
      CASE("pad_reflect", {pad(in[0], {3, 1, 0, 2}, {PadMode::reflect})}),
      CASE("pad_edge",
           {pad(in[0], {-1, 7, 2, 0}, {PadMode::edge}), pad(in[0], {2, 1}, {PadMode::wrap})}),
      CASE("pad_constant", {pad(in[0], {1, -2, 0, 0, 0, 1}, {.value = 7})}),
      CASE("max_pool1d", {max_pool1d(in[0], 2, {.padding = 1, .ceil_mode = true})}),
      CASE("avg_pool1d",
           {avg_pool1d(in[0], 3, {.stride = 1, .padding = 1, .count_include_pad = false})}),
      CASE("index_i64", {index_select(in[0], in[1], 2)}),
  };
}

std::map<std::string, Function> network_cases() {
  return {
      {"cross_entropy_labels", cross_entropies},
      {"cross_entropy_soft", cross_entropies},
      CASE("bce", {binary_cross_entropy(in[0], in[1], in[2])}),
      CASE("bce_logits", {binary_cross_entropy_with_logits(in[0], in[1], {in[2], in[2] * 3})}),
      {"attention_bool", masked},
      {"attention_float", masked},
      CASE("attention_window", {attention(in[0], in[1], in[2], {.causal = true, .window = 9})}),
  };
}

#undef CASE

class Expected {
 public:
  Expected(const Context& context, std::string name)
      : file_(read_safetensors(context, test::source_dir() / "tests/ops/composed.safetensors")),
        name_(std::move(name)) {}

  const TensorFile& file() const { return file_; }
  /// Undefined if it is absent.
  Tensor find(const std::string& role, size_t index) const {
    const std::string key = name_ + "." + role + "." + std::to_string(index);
    return file_.contains(key) ? file_.stored_tensor(key) : Tensor();
  }
  Tensors list(const std::string& role) const {
    Tensors found;
    while (find(role, found.size()).defined()) found.push_back(find(role, found.size()));
    return found;
  }

  void check(const Function& function) const {
    BOOST_TEST_CONTEXT(name_ << " on " << list("in").at(0).context().backends()[0].name) {
      const Tensors inputs = list("in");
      for (const Tensor& input : inputs) input.set_requires_grad(is_float(input.dtype()));
      const Tape tape;
      const Tensors outputs = function(inputs);
      const Tensors wanted = list("out");
      BOOST_TEST_REQUIRE(outputs.size() == wanted.size());
      for (size_t index = 0; index < wanted.size(); ++index)
        check_same(outputs[index], wanted[index]);
      if (!file_.contains(name_ + ".upstream")) return;
      const Gradients gradients = tape.gradients(outputs[0], file_.tensor(name_ + ".upstream"));
      for (size_t index = 0; index < inputs.size(); ++index) {
        if (find("grad", index).defined())
          check_same(gradients[inputs[index]], find("grad", index));
      }
    }
  }

 private:
  /// PyTorch's indices and sums are i64 where Ferrule's are i32.
  static void check_same(const Tensor& got, const Tensor& wanted) {
    const Tape::Pause pause;
    BOOST_TEST_REQUIRE(got.shape() == wanted.shape());
    BOOST_TEST((got.dtype() == wanted.dtype() ||
                (got.dtype() == DType::i32 && wanted.dtype() == DType::i64)));
    if (is_float(wanted.dtype())) {
      const std::vector<float> values = wanted.to_vector();
      CHECK_VALUES(got, {values.begin(), values.end()}, 5e-6);
    } else {
      const Context reader = test::context();
      BOOST_TEST(cast(got.to(reader), DType::i64).to_vector<int64_t>() ==
                     cast(wanted, DType::i64).to_vector<int64_t>(),
                 boost::test_tools::per_element());
    }
  }

  TensorFile file_;
  std::string name_;
};

void check_layer(const Context& context, const std::string& name, const nn::Layer& layer) {
  const Expected expected(context, name);
  nn::infer_shapes([&] { layer.call(expected.list("in")); });
  const LoadReport report = load_weights(
      layer, {expected.file()}, {.renames = {{name + ".weights.*", "*"}}, .strict = false});
  BOOST_TEST(report.missing.size() + report.mismatched.size() == 0);
  expected.check([&](const Tensors& inputs) { return layer.call(inputs); });
}

}  // namespace composed_test

BOOST_AUTO_TEST_SUITE(composed_test)

BOOST_AUTO_TEST_CASE(ops_equal_pytorchs) {
  for (const char* backend : test::kComputingBackends) {
    const Context context = test::context(backend);
    for (const auto& cases :
         {elementwise_cases(), reducing_cases(), arranging_cases(), network_cases()}) {
      for (const auto& [name, function] : cases) Expected(context, name).check(function);
    }
  }
}

BOOST_AUTO_TEST_CASE(layers_equal_pytorchs) {
  for (const char* backend : test::kComputingBackends) {
    const Context context = test::context(backend);
    const nn::RecurrentOptions deep{.layers = 2, .bidirectional = true};
    check_layer(context, "lstm", nn::lstm(2, deep));
    check_layer(context, "lstm_plain", nn::lstm(2, {.bias = false}));
    check_layer(context, "gru", nn::gru(2, deep));
    check_layer(context, "group_norm", nn::group_norm(2));
    check_layer(context, "instance_norm", nn::instance_norm({.affine = true}));
    check_layer(context, "cross_attention", nn::multi_head_attention(2));
  }
}

BOOST_AUTO_TEST_CASE(a_backend_of_the_first_abi_runs_them_by_composition) {
  const Context old = Context::open({.chain = {test::test_plugin("first_abi")}, .strict = true});
  for (const char* name : {"sort", "sort_descending", "topk"}) {
    Expected(old, name).check(reducing_cases().at(name));
  }
  for (const char* name : {"attention_bool", "attention_float"}) Expected(old, name).check(masked);
  BOOST_TEST(test::statistics(old, "attention", old.backends()[0].name).calls == 0);
  CHECK_ERROR(UnsupportedError, old.zeros({2}, DType::i64) + 1, "lacks i64");
}

BOOST_AUTO_TEST_CASE(compound_assignment_writes_every_view) {
  const Tensor x = test::context().from_data({2, 2}, {1, 2, 3, 4});
  const Parameter weight(x);
  x.slice(0, 1, 2) += 10;
  weight *= 2;
  CHECK_VALUES(x, {1, 2, 13, 14});
  CHECK_VALUES(weight, {2, 4, 6, 8});
  CHECK_ERROR(InputError, x.slice(0, 0, 1) += x, "cannot be written over f32[1, 2]");
  CHECK_ERROR(InputError, cast(x, DType::i32) *= 0.5, "cannot be written over i32");
}

// The expected values are PyTorch's.
BOOST_AUTO_TEST_CASE(numbers_and_edges_have_pytorchs_meaning) {
  const Context context = test::context();
  const Tensor half = context.full({}, 0.1, DType::f16);
  CHECK_VALUES(stack({half == 0.1, half<0.1, 0.1> half, 0.2 > half}), {1, 0, 0, 1});
  const Tensor x = context.from_data({3}, {1, 2, 3}).set_requires_grad();
  CHECK_VALUES(pad(x, {2, -1}, {PadMode::wrap}), {1, 2, 1, 2});
  const Tape tape;
  const Tensor y = x + 1;
  y *= y;
  CHECK_VALUES(tape.gradients(sum(y)) [x], { 4, 6, 8 });
}

BOOST_AUTO_TEST_CASE(bad_arguments_are_named) {
  const Context context = test::context();
  CHECK_ERROR(InputError, (void)(context.zeros({}, DType::i64) > 1.7e18), "may have been rounded");
  const Tensor x = context.zeros({2, 3});
  CHECK_ERROR(InputError, (void)(x < cast(x, DType::i32)), "less: the dtypes");
  CHECK_ERROR(InputError, (x > 0) + (x > 0), "cast it first");
  CHECK_ERROR(InputError, context.zeros({}, DType::i64) + ((int64_t{1} << 53) + 1), "from_data");
  CHECK_ERROR(InputError, arange(context, 0, 5, 0), "steps of 0");
  CHECK_ERROR(InputError, arange(context, 0, 300, 1, DType::u8), "299 is not a value of u8");
  CHECK_ERROR(InputError, stack({x, x.transpose()}), "differ");
  CHECK_ERROR(InputError, topk(x, 4), "k is 4");
  CHECK_ERROR(InputError, pad(x, {1, 1, 1}), "two amounts");
  CHECK_ERROR(InputError, index_select(x, context.full({1}, 0x1p32, DType::i64)), "out of range");
  const Tensor heads = context.zeros({1, 1, 2, 3});
  CHECK_ERROR(InputError, attention(heads, heads, heads, {.mask = x}), "the mask");
  CHECK_ERROR(InputError, nn::relu()(x, x), "it takes one tensor, but got 2");
}

BOOST_AUTO_TEST_CASE(files_keep_i64_and_bool_for_those_who_ask) {
  const Context context = test::context();
  const test::TempDir folder;
  const std::vector<int64_t> wide{-1, (int64_t{1} << 60) + 1};
  write_npy(folder.path() / "ids.npy", context.from_data({2}, wide));
  write_npy(folder.path() / "mask.npy", context.from_data<bool>({2}, {true, false}));
  BOOST_TEST(open_tensor_file(context, folder.path() / "ids.npy")
                 .stored_tensor("ids")
                 .to_vector<int64_t>() == wide);
  const TensorFile mask = open_tensor_file(context, folder.path() / "mask.npy");
  BOOST_CHECK(mask.stored_tensor("mask").to_vector<bool>() == std::vector({true, false}));
  BOOST_TEST(mask.tensor("mask").dtype() == DType::u8);
}

BOOST_AUTO_TEST_SUITE_END()
