#include "ferrule/io.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

using namespace ferrule;

namespace weights_test {

using Names = std::vector<std::string>;

struct Fixture {
  TensorFile file(const std::vector<NamedTensor>& tensors, const std::string& name = "w") const {
    write_safetensors(folder.path() / name, tensors);
    return read_safetensors(context, folder.path() / name);
  }
  Tensor pair(float first, float second) const { return context.from_data({2}, {first, second}); }
  Parameter blank() const { return Parameter(context.zeros({2})); }
  nn::Layer network() const {
    return nn::sequential(context, nn::input({2}), nn::dense(2), nn::relu(),
                          nn::dense(1).named("head"));
  }
  /// The name that the rules give a tensor must be this parameter's.
  void check_renamed(const std::string& stored, const std::vector<Rename>& rules,
                     const std::string& wanted) const {
    BOOST_CHECK_MESSAGE(load_weights({{wanted, blank()}}, {file({{stored, pair(1, 2)}})},
                                     {.renames = rules, .strict = false})
                            .complete(),
                        stored << " did not become " << wanted);
  }

  Context context = test::context();
  test::TempDir folder;
  std::string path = folder.path() / "w";
};

}  // namespace weights_test

BOOST_FIXTURE_TEST_SUITE(weights_test, Fixture)

BOOST_AUTO_TEST_CASE(loading_maps_and_materializes_nothing) {
  file({{"0.weight", context.from_data({2, 2}, {1, 2, 3, 4})},
        {"0.bias", pair(0, -20)},
        {"head.weight", context.from_data({1, 2}, {2, 5})},
        {"head.bias", context.from_data({1}, {1})}});
  const nn::Layer net = network();
  const uint64_t allocations = context.memory_statistics().allocations;
  BOOST_TEST(load_weights(net, path).complete());
  BOOST_TEST(context.memory_statistics().allocations == allocations);
  CHECK_VALUES(net(context.from_data({1, 2}, {1, 3})), {15});
  BOOST_TEST(context.memory_statistics().materialized_placeholders == 0);
}

BOOST_AUTO_TEST_CASE(converted_and_realigned_weights_are_not_counted_as_placeholders) {
  const nn::Layer net = nn::sequential(context, nn::input({2}), nn::dense(1));
  file({{"0.weight", context.from_data({1, 2}, {2, 5}).cast(DType::f16)},
        {"0.bias", context.from_data({1}, {1}).cast(DType::bf16)}});
  load_weights(net, path);
  CHECK_VALUES(net(context.from_data({1, 2}, {1, 3})), {18});
  const Tensor misaligned = context.mapped({1}, DType::i32, path, 1);
  BOOST_TEST(misaligned.is_placeholder());
  BOOST_TEST(misaligned.to_vector<int32_t>().size() == 1U);
  BOOST_TEST(context.memory_statistics().materialized_placeholders == 0);
}

BOOST_AUTO_TEST_CASE(a_checkpoint_resumes_training_exactly) {
  const Tensor x = context.from_data({2, 2}, {1, 3, -2, 5});
  const Tensor labels = context.from_data<int32_t>({2}, {0, 2});
  const auto step = [&](const nn::Layer& net, optim::Adam& adam) {
    Tape tape;
    adam.step(tape.gradients(cross_entropy(net(x), labels)));
  };
  const nn::Layer first = nn::dense(3).build(context, nn::input({2}));
  const nn::Layer second = nn::dense(3).build(context, nn::input({2}));
  optim::Adam first_adam(first.parameters(), {.learning_rate = 0.1});
  optim::Adam second_adam(second.parameters(), {.learning_rate = 0.1});
  step(first, first_adam);
  save_weights(first, path, {{"epoch", "1"}});
  save_weights(first_adam.state(), path + ".adam");
  const std::string saved = test::read_file(path);

  load_weights(second, path);
  load_weights(second_adam.state(), path + ".adam");
  step(first, first_adam);
  step(second, second_adam);
  BOOST_CHECK(first(x).to_vector() == second(x).to_vector());
  BOOST_CHECK(test::read_file(path) == saved);
  BOOST_TEST(read_safetensors(context, path).metadata().at("epoch") == "1");

  const optim::Sgd stateless(first.parameters());
  save_weights(stateless.state(), path);
  BOOST_TEST(load_weights(stateless.state(), path).complete());
}

BOOST_AUTO_TEST_CASE(one_error_names_every_problem_and_changes_nothing) {
  file({{"0.weight", context.ones({2, 2})},
        {"0.bias", context.ones({2}, DType::i32)},
        {"head.weight", context.ones({2, 1})},
        {"fc.bias", context.ones({1})}});
  const nn::Layer net = network();
  BOOST_CHECK_THROW(load_weights(net, path), InputError);
  for (const char* line : {R"(missing: "head.bias", f32[1])", R"(unused: "fc.bias")",
                           R"("head.weight" is f32[1, 2], but tensor "head.weight" is [2, 1])",
                           R"("0.bias" is f32[2], but tensor "0.bias" is [2] of dtype "i32")"}) {
    CHECK_ERROR(InputError, load_weights(net, path), line);
  }
  for (const Parameter& parameter : net.parameters())
    BOOST_TEST(parameter.value().is_placeholder());

  const LoadReport report = load_weights(net, path, {.strict = false});
  BOOST_CHECK(report.missing == Names{"head.bias"});
  BOOST_CHECK(report.unused == Names{"fc.bias"});
  BOOST_CHECK(report.mismatched == Names({"0.bias", "head.weight"}));
  CHECK_VALUES(net.parameter("0.weight"), {1, 1, 1, 1});
  BOOST_TEST(net.parameter("head.weight").value().is_placeholder());
}

BOOST_AUTO_TEST_CASE(a_failed_read_changes_nothing) {
  const Parameter early(context.zeros({2, 3}));
  CHECK_ERROR(
      InputError,
      load_weights({{"f32", early}, {"i64_large", Parameter(context.zeros({2}, DType::i32))}},
                   test::source_dir() / "tests/io/from_python.safetensors", {.strict = false}),
      "does not fit in i32");
  BOOST_TEST(early.value().is_placeholder());
}

BOOST_AUTO_TEST_CASE(rules_rename_in_order) {
  check_renamed("blk.12.attn_q.weight", {{"blk.#.attn_q.*", "layers.#.query.*"}},
                "layers.12.query.weight");
  check_renamed("model.norm.gamma", {{"model.*", "*"}, {"*.gamma", "*.weight"}}, "norm.weight");
  check_renamed("layer3.10.w", {{"layer#.#.*", "*.#.#"}}, "w.3.10");
  check_renamed("a.1.b.2.w", {{"*.#.w", "*/#"}}, "a.1.b/2");
  check_renamed("a.b.c", {{"*.*", "*/*"}}, "a/b.c");
  check_renamed("blk.x.w", {{"blk.#.w", "other"}, {"blk", "other"}, {"x.w", "other"}}, "blk.x.w");
  const std::vector<TensorFile> files{file({{"a", pair(1, 2)}})};
  CHECK_ERROR(InputError, load_weights({{"c", blank()}}, files, {.renames = {{"a", "b"}}}),
              R"(unused: "a", renamed to "b")");
  CHECK_ERROR(InputError, load_weights({{"c", blank()}}, files, {.renames = {{"*", "#"}}}),
              "more of #");
}

BOOST_AUTO_TEST_CASE(ignored_names_may_be_unused_missing_or_misshapen) {
  const Parameter head = blank();
  const TensorFile stored = file(
      {{"w", pair(1, 2)}, {"bn.num_batches_tracked", pair(0, 0)}, {"fc.w", context.ones({9})}});
  BOOST_TEST(load_weights({{"w", blank()}, {"fc.w", head}}, {stored},
                          {.ignore = {"*.num_batches_tracked", "fc.*"}})
                 .complete());
  BOOST_TEST(head.value().is_placeholder());
}

BOOST_AUTO_TEST_CASE(shards_load_together) {
  const std::vector<NamedParameter> both{{"a", blank()}, {"b", blank()}};
  const TensorFile one = file({{"a", pair(1, 2)}}, "one");
  const TensorFile two = file({{"b", pair(3, 4)}}, "two");
  load_weights(both, {one, two});
  CHECK_VALUES(both[0].parameter, {1, 2});
  CHECK_VALUES(both[1].parameter, {3, 4});
  CHECK_ERROR(InputError, load_weights(both, {one, two, file({{"b", pair(3, 5)}})}), "conflicting");
  CHECK_ERROR(InputError, load_weights(both, std::vector<TensorFile>()), "list of files is empty");
  CHECK_ERROR(InputError, load_weights({both[0], both[0]}, {one}),
              "two parameters are named \"a\"");
}

BOOST_AUTO_TEST_CASE(a_tied_parameter_needs_one_value) {
  const Parameter shared = blank();
  const std::vector<NamedParameter> tied{{"embed", shared}, {"head", shared}};
  load_weights(tied, {file({{"head", pair(1, 2)}})});
  CHECK_VALUES(shared, {1, 2});
  load_weights(tied, {file({{"embed", pair(3, 4)}, {"head", pair(3, 4)}})});
  CHECK_ERROR(
      InputError,
      load_weights(tied, {file({{"embed", pair(5, 6)}, {"head", pair(5, 7)}})}, {.strict = false}),
      R"(tensors "embed" and "head" differ)");
  CHECK_VALUES(shared, {3, 4});

  save_weights(tied, path);
  const TensorFile saved = read_safetensors(context, path);
  BOOST_CHECK(saved.contains("embed") && !saved.contains("head"));
}

BOOST_AUTO_TEST_CASE(other_floats_are_converted_lazily_or_kept) {
  // One q8_0 block: the f16 scale 0.5, and 32 times the value 6.
  const std::string block = std::string("\x00\x38", 2) + std::string(32, '\x06');
  const Tensor quantized = context.from_data({32}, DType::q8_0, std::as_bytes(std::span(block)));
  for (const Tensor& stored : {context.full({32}, 3, DType::bf16), quantized}) {
    const TensorFile narrow = file({{"w", stored}});
    const Parameter weight(context.zeros({32}));
    const uint64_t allocations = context.memory_statistics().allocations;
    load_weights({{"w", weight}}, {narrow});
    BOOST_TEST(context.memory_statistics().allocations == allocations);
    BOOST_CHECK(weight.value().dtype() == DType::f32 && weight.value().requires_grad());
    CHECK_VALUES(weight, std::vector<double>(32, 3));

    load_weights({{"w", weight}}, {narrow}, {.keep_stored_dtypes = true});
    BOOST_CHECK(weight.value().dtype() == stored.dtype() && !weight.value().is_placeholder());
    CHECK_VALUES(weight, std::vector<double>(32, 3));
  }
}

BOOST_AUTO_TEST_CASE(parameters_stay_in_their_own_context) {
  const TensorFile stored = file({{"a", pair(1, 2)}, {"b", pair(3, 4).cast(DType::f16)}});
  for (const char* backend : {"reference", "void"}) {
    const Context other = test::context(backend);
    const Parameter same(other.zeros({2}));
    const Parameter converted(other.zeros({2}));
    load_weights({{"a", same}, {"b", converted}}, {stored});
    BOOST_CHECK(same.value().context() == other && converted.value().context() == other);
    if (!other.holds_values()) continue;
    BOOST_TEST(other.memory_statistics().allocations == 0);
    CHECK_VALUES(same, {1, 2});
    CHECK_VALUES(converted, {3, 4});
  }
}

BOOST_AUTO_TEST_SUITE_END()
