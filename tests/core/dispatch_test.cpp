#include "dispatch/op.hpp"
#include "ferrule/registry.hpp"
#include "registry/loader.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

using namespace ferrule;

namespace dispatch_test {

std::string small_plugin() {
  return test::build_dir() / "tests/plugins/libcontiguous_abs_plugin.so";
}

OpStatistics statistics(const Context& context, const std::string& op, const std::string& backend) {
  for (const OpStatistics& entry : context.op_statistics()) {
    if (entry.op == op && entry.backend == backend) return entry;
  }
  return {};
}

}  // namespace dispatch_test

BOOST_AUTO_TEST_SUITE(dispatch_test)

BOOST_AUTO_TEST_CASE(each_slot_has_its_own_definition) {
  for (uint32_t slot = 0; slot < FERRULE_OP_COUNT; ++slot) {
    BOOST_TEST(detail::slot_definition(slot).name == registry::op_name(slot));
    BOOST_TEST(detail::slot_definition(slot).slot == static_cast<int>(slot));
  }
}

BOOST_AUTO_TEST_CASE(a_declined_layout_gets_a_copy_and_no_fallback) {
  const Context context = test::context(small_plugin());
  CHECK_VALUES(context.from_data({2, 2}, {-1, 2, -3, 4}).transpose().abs(), {1, 3, 2, 4});
  BOOST_TEST(statistics(context, "abs", small_plugin()).calls == 1U);
  BOOST_TEST(statistics(context, "abs", small_plugin()).fallbacks == 0U);
}

BOOST_AUTO_TEST_CASE(fallbacks_are_counted) {
  const Context context = Context::open({.chain = {small_plugin(), "reference"}});
  const Tensor x = context.from_data({2}, {-1, 2});
  CHECK_VALUES(x.abs().clamp(0, 1), {1, 1});
  CHECK_VALUES(x.cast(DType::i32).abs(), {1, 2});
  BOOST_TEST(statistics(context, "abs", small_plugin()).calls == 1U);
  BOOST_TEST(statistics(context, "abs", "reference").fallbacks == 1U);
  BOOST_TEST(statistics(context, "clamp", "reference").fallbacks == 1U);
}

BOOST_AUTO_TEST_CASE(strict_mode_and_a_short_chain_refuse) {
  const Context strict = Context::open({.chain = {small_plugin(), "reference"}, .strict = true});
  CHECK_ERROR(UnsupportedError, strict.from_data({1}, {1}).lt(0), "strict mode allows no fallback");
  const Context alone = Context::open({.chain = {small_plugin()}});
  BOOST_CHECK_THROW(alone.from_data({1}, {1}).lt(0), UnsupportedError);
  CHECK_ERROR(UnsupportedError, alone.from_data<int32_t>({1}, {1}).abs(), "declines this call");
}

BOOST_AUTO_TEST_CASE(narrow_floats_are_widened_on_the_same_backend) {
  const Context context = test::context("highway");
  const Tensor x = context.from_data({2, 2}, {1, 2, 3, 4}).cast(DType::f16);
  const Tensor product = matmul(x, x);
  BOOST_TEST(product.dtype() == DType::f16);
  CHECK_VALUES(product, {7, 10, 15, 22});
}

BOOST_AUTO_TEST_CASE(a_route_overrides_the_chain_for_one_op) {
  Registry registry = Registry::load({}, {"highway"});
  registry.routes["abs"] = "reference";
  const Context context = Context::from_registry(registry, {.strict = true});
  CHECK_VALUES(context.from_data({1}, {-2}).abs().sign(), {1});
  BOOST_TEST(statistics(context, "abs", "reference").calls == 1U);
  BOOST_TEST(statistics(context, "abs", "reference").fallbacks == 0U);
  BOOST_TEST(statistics(context, "sign", "highway").calls == 1U);
}

BOOST_AUTO_TEST_CASE(bad_settings_are_refused) {
  CHECK_ERROR(InputError, Context::open({.threads = -1}), "threads");
  CHECK_ERROR(InputError, Context::open({.chain = {"highway", "void"}}), "can only come first");
  Registry registry = Registry::load({}, {"reference"});
  registry.backend("reference").options["speed"] = "high";
  CHECK_ERROR(InputError, Context::from_registry(registry),
              "takes no options, but was given \"speed\"");
}

BOOST_AUTO_TEST_CASE(two_backends_are_held_at_once) {
  const Context first = test::context("highway");
  const Context second = test::context("reference");
  const Tensor a = first.from_data({2}, {1, 2});
  const Tensor b = second.from_data({2}, {10, 20});
  CHECK_ERROR(InputError, a + b, "different contexts");
  CHECK_VALUES(a.to(second) + b, {11, 22});
  BOOST_TEST(a.to(second).data() == a.data());
}

BOOST_AUTO_TEST_CASE(void_gives_shapes_and_no_values) {
  const Context context = test::context("void");
  const Tensor product = matmul(context.ones({1 << 20, 1 << 20}), context.zeros({1 << 20, 3}));
  BOOST_TEST(product.shape() == (Shape{1 << 20, 3}));
  CHECK_ERROR(InputError, product.to_vector(), "no values");
}

BOOST_AUTO_TEST_CASE(overlapping_writes_read_the_old_values) {
  for (const char* backend : test::kComputingBackends) {
    const Tensor x = test::context(backend).from_data({4}, {1, 2, 3, 4});
    slice_write_in_place(x, x.slice(0, 0, 3), {1});
    CHECK_VALUES(x, {1, 1, 2, 3});
    CHECK_ERROR(InputError, clamp_in_place(broadcast(x, {2, 4}), 0, 1), "share memory");
  }
}

BOOST_AUTO_TEST_CASE(an_old_plugin_never_gets_a_newer_attribute) {
  constexpr std::array kFields{FERRULE_FIELD(FerruleRangeAttrs, min),
                               FERRULE_FIELD(FerruleRangeAttrs, max, 2)};
  BOOST_TEST(detail::plugin_knows(kFields, FerruleRangeAttrs{.min = 5, .max = 0}, 1));
  BOOST_TEST(!detail::plugin_knows(kFields, FerruleRangeAttrs{.min = 5, .max = 6}, 1));
  BOOST_TEST(detail::plugin_knows(kFields, FerruleRangeAttrs{.min = 5, .max = 6}, 2));
}

BOOST_AUTO_TEST_SUITE_END()
