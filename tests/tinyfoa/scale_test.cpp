#include "ferrule/io.hpp"
#include "fixtures.hpp"

using namespace ferrule;
using namespace ferrule::tinyfoa;
using namespace ferrule::tinyfoa::fixtures;

namespace scale_test {

/// Three columns around 6, and a last one around 0.
struct Trained {
  Context context = test::context("highway");
  Clusters kind{.offset = 6, .noise = 0.7};
  TrainOptions options{.layers = 1, .width = 8, .epochs = 1};
  Network network = train(context, *kind.labelled(rows(200, 1)), nullptr, options);

  std::vector<float> rows(int each, uint32_t seed) const {
    std::vector<float> values = kind.values(each, seed);
    for (size_t index = 3; index < values.size(); index += 4) values[index] -= 6;
    return values;
  }
  static std::vector<float> scaled(std::vector<float> values, size_t column, float factor) {
    for (size_t index = column; index < values.size(); index += 4) values[index] *= factor;
    return values;
  }
  void check(const std::vector<float>& values, const NoteTaker& on_note = {}) const {
    check_scale(network, *kind.labelled(values), on_note);
  }
};

}  // namespace scale_test

BOOST_FIXTURE_TEST_SUITE(scale_test, Trained)

BOOST_AUTO_TEST_CASE(a_column_in_other_units_is_named) {
  for (const float factor : {1e-3F, 0.01F, 0.1F, 10.F, 100.F, 1e3F}) {
    BOOST_TEST_INFO_SCOPE(factor);
    CHECK_ERROR(InputError, check(scaled(rows(20, 2), 1, factor)),
                "floats: input 2 is on another scale");
  }
  for (const float factor : {1e-3F, 100.F}) {
    CHECK_ERROR(InputError, check(scaled(rows(20, 2), 3, factor)), "input 4 is on another scale");
  }
}

BOOST_AUTO_TEST_CASE(a_single_row_passes_unless_it_is_in_other_units) {
  const std::vector<float> values = rows(200, 2);
  for (auto row = values.begin(); row != values.end(); row += 4) {
    BOOST_CHECK_NO_THROW(check({row, row + 4}));
  }
  BOOST_CHECK_NO_THROW(check({0, 0, 0, 0}));
  CHECK_ERROR(InputError, check({0.006, 0.005, 0.007, 0.001}), "is on another scale");
  CHECK_ERROR(InputError, check({6, 5, 7000, 1}), "input 3 is on another scale");
}

BOOST_AUTO_TEST_CASE(a_class_at_rest_passes_alone) {
  // The first class's readings are a thousand times smaller than the others'.
  const auto with_rest = [&](uint32_t seed) {
    std::vector<float> values = rows(200, seed);
    for (size_t index = 0; index < values.size(); ++index)
      values[index] *= index % 12 < 4 ? 1e-3F : 1;
    return values;
  };
  network = train(context, *kind.labelled(with_rest(1)), nullptr, options);
  const std::vector<float> fresh = with_rest(2);
  for (size_t label = 0; label < 3; ++label) {
    std::vector<float> one_class;
    for (size_t index = 0; index < fresh.size(); ++index) {
      if (index / 4 % 3 == label) one_class.push_back(fresh[index]);
    }
    BOOST_CHECK_NO_THROW(check(one_class));
  }
}

BOOST_AUTO_TEST_CASE(a_column_that_was_nearly_always_zero_may_take_new_values) {
  std::vector<float> values = scaled(rows(200, 1), 3, 0);
  values[3] = 0.01;
  network = train(context, *kind.labelled(values), nullptr, options);
  for (size_t index = 3; index < values.size(); index += 80) values[index] = 5;
  BOOST_CHECK_NO_THROW(check(values));
  BOOST_CHECK_NO_THROW(check({values.begin(), values.begin() + 4}));
  CHECK_ERROR(InputError, check(rows(20, 2)), "input 4 is on another scale");
}

BOOST_AUTO_TEST_CASE(drift_passes_and_a_glitch_gets_a_note) {
  std::vector<float> values = scaled(rows(20, 2), 0, 1.5);
  values[4 * 7 + 1] = 65535;
  std::string notes;
  check(values, [&](const std::string& note) { notes += note; });
  BOOST_TEST(notes.starts_with("floats[7]: input 2 is 65535, but the model was trained on"), notes);
}

BOOST_AUTO_TEST_CASE(fine_tuning_is_checked_and_widens_the_ranges) {
  const std::vector<float> other = scaled(rows(20, 2), 2, 1000);
  TrainOptions tuning{.from = network, .epochs = 1};
  CHECK_ERROR(InputError, train(context, *kind.labelled(other), nullptr, tuning),
              "input 3 is on another");
  tuning.any_scale = true;
  network = train(context, *kind.labelled(other), nullptr, tuning);
  BOOST_CHECK_NO_THROW(check(other));
  BOOST_CHECK_NO_THROW(check(rows(20, 2)));
}

BOOST_AUTO_TEST_CASE(a_model_without_ranges_is_checked_by_its_statistics) {
  const test::TempDir folder;
  const std::string path = folder.path() / "model";
  network.save(path);
  const TensorFile file = read_safetensors(context, path);
  std::vector<TensorFile::Entry> entries = file.entries();
  std::erase_if(entries, [](const auto& entry) { return entry.name == "input.range"; });
  write_safetensors(path, TensorFile(path, entries, file.metadata()));
  network = Network::load(context, path);
  BOOST_CHECK_NO_THROW(check(rows(20, 2)));
  for (const float factor : {1e-3F, 1e3F}) {
    CHECK_ERROR(InputError, check(scaled(rows(20, 2), 0, factor)), "input 1 is on another scale");
  }
}

BOOST_AUTO_TEST_CASE(a_dark_image_passes_and_one_from_0_to_1_does_not) {
  network = train(context, *stripes(40), nullptr, options);
  std::vector<uint8_t> dark(16, 3);
  dark[5] = 2;
  BOOST_CHECK_NO_THROW(
      check_scale(network, *dataset_in_memory("dark", {4, 4}, DType::u8, bytes_of(dark), {0})));
  const Tensor unit = cast(samples_of(context, *stripes(1)), DType::f32) / 255;
  CHECK_ERROR(InputError, check_scale(network, *floats({4, 4}, unit.to_vector(), {0})),
              "the input is on another scale");
}

BOOST_AUTO_TEST_SUITE_END()
