#include "cases/case_file.hpp"

#include "ferrule/io.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

using namespace ferrule;
using namespace ferrule::conformance;

namespace case_file_test {

struct Fixture {
  Tensor floats(const std::vector<float>& values) const {
    return reference.from_data({std::ssize(values)}, values);
  }
  /// "passed", "declined: REASON" or "CHECK: MESSAGE".
  static std::string verdict_of(const std::string& file, const std::string& backend = "reference") {
    Result result;
    run_case_file(file, test::context(backend), result);
    if (result.status == Status::passed) return "passed";
    return (result.status == Status::declined ? "declined" : result.check) + ": " + result.message;
  }
  std::string verdict(const Metadata& metadata, const std::vector<NamedTensor>& tensors,
                      const std::string& backend = "reference") const {
    write_safetensors(path, tensors, metadata);
    return verdict_of(path, backend);
  }

  Context reference = open_reference();
  test::TempDir folder;
  std::string path = folder.path() / "case.safetensors";
};

}  // namespace case_file_test

#define CHECK_VERDICT(verdict, start, cause)                                                \
  do {                                                                                      \
    const std::string text_ = verdict;                                                      \
    BOOST_CHECK_MESSAGE(text_.starts_with(start) && text_.find(cause) != std::string::npos, \
                        text_);                                                             \
  } while (false)

BOOST_FIXTURE_TEST_SUITE(case_file_test, Fixture)

BOOST_AUTO_TEST_CASE(each_element_is_held_to_the_tolerances) {
  const auto negating = [&](float input, float wanted) {
    return verdict({{"op", "neg"}, {"rtol", "0.125"}, {"atol", "1"}},
                   {{"in.0", floats({0, input})}, {"out.0", floats({0, wanted})}});
  };
  BOOST_CHECK_EQUAL(negating(-10, 8), "passed");
  CHECK_VERDICT(negating(-10.01F, 8), "values", "out.0: element [1]");
  BOOST_CHECK_EQUAL(negating(NAN, NAN), "passed");
  BOOST_CHECK_EQUAL(negating(-INFINITY, INFINITY), "passed");
  CHECK_VERDICT(negating(NAN, 8), "values", "element [1]");
  CHECK_VERDICT(negating(1, NAN), "values", "element [1]");
  CHECK_VERDICT(negating(-1e38F, INFINITY), "values", "element [1]");
  CHECK_VERDICT(negating(INFINITY, INFINITY), "values", "element [1]");
}

BOOST_AUTO_TEST_CASE(shape_and_dtype_must_match_even_on_void) {
  const Tensor x = floats({1, 2});
  for (const char* backend : {"reference", "void"}) {
    CHECK_VERDICT(verdict({{"op", "abs"}}, {{"in.0", x}, {"out.0", x.reshape({1, 2})}}, backend),
                  "shape", "f32[1, 2]");
    CHECK_VERDICT(verdict({{"op", "abs"}}, {{"in.0", x}, {"out.0", x.cast(DType::f16)}}, backend),
                  "shape", "f16[2]");
    CHECK_VERDICT(verdict({{"op", "abs"}}, {{"in.0", x}, {"out.0", x}, {"out.1", x}}, backend),
                  "shape", "expects 2");
  }
}

BOOST_AUTO_TEST_CASE(a_wrong_gradient_fails) {
  const auto with_gradient = [&](float second) {
    return verdict({{"op", "abs"}}, {{"in.0", floats({1, -2})},
                                     {"out.0", floats({1, 2})},
                                     {"upstream", floats({3, 4})},
                                     {"grad.0", floats({3, second})}});
  };
  BOOST_CHECK_EQUAL(with_gradient(-4), "passed");
  CHECK_VERDICT(with_gradient(4), "gradient", "grad.0: element [1]");
}

BOOST_AUTO_TEST_CASE(only_the_op_can_supply_a_refusal) {
  const auto clamping = [&](const std::string& attrs) {
    return verdict({{"op", "clamp"}, {"error", "true"}, {"attrs", attrs}}, {{"in.0", floats({1})}});
  };
  BOOST_CHECK_EQUAL(clamping(R"({"min": NaN})"), "passed");
  CHECK_VERDICT(clamping(R"({"min": -Infinity, "max": Infinity})"), "refusal", "it ran");
  CHECK_VERDICT(clamping(R"({"min": NaN, "maxx": 1})"), "case file", R"(did you mean "max")");
  CHECK_VERDICT(clamping(R"({"min": "low"})"), "case file", "must be a number");
  CHECK_VERDICT(verdict({{"op", "clamp"}, {"error", "true"}}, {}), "case file", "in.0 is missing");

  const Metadata dividing{{"op", "div"}, {"error", "true"}};
  const Tensor zero = reference.zeros({1}, DType::i32);
  BOOST_CHECK_EQUAL(verdict(dividing, {{"in.0", zero}, {"in.1", zero}}), "passed");
  CHECK_VERDICT(verdict(dividing, {{"in.0", zero}, {"in.1", zero}}, "void"), "declined", "values");
}

BOOST_AUTO_TEST_CASE(an_unknown_op_is_bad_input) {
  CHECK_VERDICT(verdict({{"op", "fft"}, {"error", "true"}}, {}), "case file", R"(no op "fft")");
  CHECK_VERDICT(verdict({{"op", "concat"}, {"level", "slot"}}, {}), "case file", "no slot");
}

BOOST_AUTO_TEST_CASE(random_cases_follow_philox) {
  const Tensor key = reference.zeros({4}, DType::i32);
  BOOST_CHECK_EQUAL(verdict({{"op", "random_key"}}, {{"out.0", key}}), "passed");
  // Philox4x32-10's published first word for a zero key and counter is 0x6627e8d5.
  BOOST_CHECK_EQUAL(verdict({{"op", "random"}, {"attrs", R"({"shape": 1, "scale": 16777216})"}},
                            {{"in.0", key}, {"out.0", floats({0x6627e8})}}),
                    "passed");
}

BOOST_AUTO_TEST_CASE(nothing_in_a_file_is_ignored) {
  const Tensor x = floats({1});
  const auto with = [&](const std::string& key, const std::string& value) {
    return verdict({{"op", "abs"}, {key, value}}, {{"in.0", x}, {"out.0", x}});
  };
  CHECK_VERDICT(with("attrs", R"({"alpha": 2})"), "case file", "unknown attribute");
  CHECK_VERDICT(with("attrs", "{"), "case file", "not valid JSON");
  CHECK_VERDICT(with("rtol", "inf"), "case file", "finite");
  CHECK_VERDICT(with("error", "True"), "case file", "\"True\"");
  CHECK_VERDICT(with("format_version", "2"), "case file", "reads version 1");
  CHECK_VERDICT(verdict({{"op", "abs"}}, {{"in.0", x}}), "case file", "expects nothing");
  for (const std::string extra : {"in.1", "in.2", "grad.1", "upstream"}) {
    CHECK_VERDICT(verdict({{"op", "abs"}}, {{"in.0", x}, {"out.0", x}, {extra, x}}), "case file",
                  extra);
  }
  write_safetensors(path, {{"weight", x}});
  CHECK_ERROR(InputError, describe_case_file(path), path + ": it is no case file");
}

BOOST_AUTO_TEST_CASE(sizes_and_counts_have_limits) {
  const Tensor x = floats({1});
  std::vector<NamedTensor> tensors{{"out.0", x}};
  for (int index = 0; index < 1024; ++index) tensors.push_back({"in." + std::to_string(index), x});
  CHECK_VERDICT(verdict({{"op", "concat"}}, tensors), "case file",
                "1025 tensors, and the limit is 1024");
  CHECK_VERDICT(verdict({{"op", "abs"}, {"attrs", std::string(100'001, ' ')}}, {}), "case file",
                "attrs: it has 100001 bytes, and the limit is 100000");
}

BOOST_AUTO_TEST_CASE(a_small_file_cannot_ask_for_much_memory) {
  const Tensor key = reference.zeros({4}, DType::i32);
  const Metadata terabyte{{"op", "random"}, {"attrs", R"({"shape": 250000000000})"}};
  CHECK_VERDICT(verdict(terabyte, {{"in.0", key}, {"out.0", floats({1})}}), "case file",
                "its call needs 1000000000016 bytes");

  const auto saved = [&](const std::string& stride, const std::string& result_shape) {
    const std::string layout = R"({"in.0.offset": 0, "result.dtype": "f32", "in.0.strides": )" +
                               stride + R"(, "result.shape": )" + result_shape + "}";
    return verdict({{"op", "neg"}, {"level", "slot"}, {"layout", layout}},
                   {{"in.0", floats({1, 2})}, {"out.0", floats({-1, -2})}});
  };
  BOOST_CHECK_EQUAL(saved("100000", "2"), "passed");
  CHECK_VERDICT(saved("100000000000", "2"), "case file", "its layout needs 400000000012 bytes");
  CHECK_VERDICT(saved("9223372036854775807", "2"), "case file", "cannot have strides");
  CHECK_VERDICT(saved("1", "100000000000"), "case file", "its layout needs 400000000008 bytes");
  CHECK_VERDICT(saved("1", "}"), "case file", "layout: it is not valid JSON");
  saved("1", "1");
  CHECK_ERROR(InputError, describe_case_file(path),
              "for the result f32[1], but the call gives f32[2]");

  // Reading a case does not lay it out.
  saved("100000", "2");
  const Context fresh = open_reference();
  BOOST_CHECK(saved_sample(path, fresh));
  BOOST_CHECK_EQUAL(fresh.memory_statistics().peak_bytes, 0);
}

BOOST_AUTO_TEST_CASE(a_search_that_finds_nothing_is_an_error) {
  CHECK_ERROR(InputError, find_case_files(folder.path()), "holds no case files");
  CHECK_ERROR(InputError, find_case_files(path), "no such file");
  const std::vector<std::string> files{folder.write("a/z.safetensors", ""),
                                       folder.write("b.safetensors", "")};
  folder.write("notes.txt", "");
  BOOST_CHECK(find_case_files(folder.path()) == files);
  BOOST_CHECK(find_case_files(files[1]) == std::vector{files[1]});
}

BOOST_AUTO_TEST_CASE(a_saved_case_keeps_its_layout_and_bounds) {
  const Sample sample{.op = &detail::slot_definition(FERRULE_OP_CLAMP),
                      .attrs = FerruleRangeAttrs{.min = -0.0, .max = INFINITY},
                      .inputs = {floats({9, -1, 9, 2, 9, 3}).slice(0, 1, 6, 2)},
                      .result = {{3}, DType::f32},
                      .result_strides = Dims{4}};
  const auto saved = [&](const Expectation& expected) {
    return save_case(folder.path() / "new", "../clamp/f32 $(x)", sample, {expected});
  };
  const std::string exact = saved({floats({-0.F, 2, 3})});
  BOOST_CHECK(exact.starts_with((folder.path() / "new/___clamp_f32___x_-").string()));
  BOOST_CHECK_EQUAL(verdict_of(exact), "passed");
  CHECK_VERDICT(verdict_of(saved({floats({0.F, 2, 3})})), "values", "element [0]");
  BOOST_CHECK_EQUAL(verdict_of(saved({floats({0, 2.5, 7}), {0, 0.5, INFINITY}})), "passed");
  CHECK_VERDICT(verdict_of(saved({floats({0, 2.5, 3}), {1, 0.25, 1}})), "values", "element [1]");
  BOOST_CHECK_EQUAL(saved({floats({-0.F, 2, 3})}), exact);
  BOOST_CHECK_EQUAL(find_case_files(folder.path()).size(), 4);

  const Sample restored = saved_sample(exact, reference).value();
  BOOST_CHECK_EQUAL(restored.inputs[0].strides(), Dims{2});
  BOOST_CHECK_EQUAL(detail::state_of(restored.inputs[0]).byte_offset, 4);
  BOOST_CHECK(restored.result_strides == Dims{4});
  BOOST_CHECK(!saved_sample(test::source_dir() / "tests/cases/five/abs_01.safetensors", reference));
}

BOOST_AUTO_TEST_CASE(a_builtin_name_is_a_glob_for_itself_alone) {
  for (const Case& builtin : builtin_cases()) {
    BOOST_TEST_REQUIRE(builtin.name.find_first_of(",*?[\\") == std::string::npos, builtin.name);
  }
}

BOOST_AUTO_TEST_CASE(samples_of_the_builtin_suite_survive_saving) {
  const std::vector<Case> cases = builtin_cases();
  const size_t step = cases.size() / 300 + 1;
  for (size_t index = 0; index < cases.size(); index += step) {
    BOOST_TEST_CONTEXT(cases[index].name) {
      const Sample sample = cases[index].make(reference, 0);
      const auto expected = sample.refused ? std::vector<Expectation>() : expect(reference, sample);
      const std::string file = save_case(folder.path(), "sample", sample, expected);
      BOOST_CHECK_EQUAL(verdict_of(file), "passed");
      // A file is named after its contents, so any difference would give another name.
      BOOST_CHECK_EQUAL(
          save_case(folder.path(), "sample", saved_sample(file, reference).value(), expected),
          file);
      std::filesystem::remove(file);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
