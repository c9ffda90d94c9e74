#include "inputs/glitches.hpp"

#include "fixtures.hpp"

using namespace ferrule;
using namespace ferrule::tinyfoa;
using namespace ferrule::tinyfoa::fixtures;

namespace glitches_test {

using Rows = std::vector<int64_t>;

struct Readings {
  Context context = test::context("highway");
  Clusters kind{.offset = 5, .noise = 1};
  std::vector<float> values = kind.values(200, 1);

  Rows found() const { return find_glitches(context, *kind.labelled(values), {}); }

  void fill(const std::function<double(std::mt19937&)>& draw) {
    std::mt19937 random(5);
    for (float& value : values) value = static_cast<float>(draw(random));
  }
};

}  // namespace glitches_test

BOOST_FIXTURE_TEST_SUITE(glitches_test, Readings)

BOOST_AUTO_TEST_CASE(training_is_as_without_the_glitch_and_names_it) {
  const Network clean = train(context, *kind.labelled(values), nullptr, small_network());
  std::vector<int32_t> labels(600);
  for (int row = 0; row < 600; ++row) labels[row] = row % 3;
  labels.insert(labels.begin() + 100, 2);
  values.insert(values.begin() + 400, 4, 65535);

  std::vector<std::string> notes;
  const Callbacks listen{.on_note = [&](const std::string& note) { notes.push_back(note); }};
  const Network network =
      train(context, *floats({4}, values, labels), nullptr, small_network(), listen);
  BOOST_TEST(differences(network, snapshot(clean)) == "");
  BOOST_REQUIRE(notes.size() == 1);
  BOOST_TEST(notes[0].starts_with("floats[100]: left out as a glitch: input 1 is 65535,"),
             notes[0]);
}

BOOST_AUTO_TEST_CASE(glitches_of_several_sizes_do_not_hide_each_other) {
  const Rows rows{0, 1, 77, 300, 301, 599};
  const std::vector<float> glitches{3e38, -999, 65535, 255, 255, -3e38};
  for (size_t index = 0; index < rows.size(); ++index)
    values[4 * rows[index] + 2] = glitches[index];
  BOOST_TEST(found() == rows);
}

BOOST_AUTO_TEST_CASE(a_dropout_to_zero_is_a_glitch_far_from_zero) {
  for (float& value : values) value += 101325;
  values[4 * 9] = 0;
  BOOST_TEST(found() == Rows{9});
}

BOOST_AUTO_TEST_CASE(sparse_skewed_and_binary_columns_keep_their_rows_and_lose_a_glitch) {
  using Random = std::mt19937;
  const auto sparse = [](double share) {
    return [share](Random& random) {
      return std::bernoulli_distribution(share)(random) ? std::exponential_distribution()(random)
                                                        : 0;
    };
  };
  const std::vector<std::function<double(Random&)>> draws{
      std::exponential_distribution(), std::lognormal_distribution(0.0, 1.0), sparse(0.1),
      std::bernoulli_distribution(0.05), std::poisson_distribution(0.3)};
  for (const auto& draw : draws) {
    fill(draw);
    BOOST_TEST(found().empty());
    values[4 * 50 + 1] = 65535;
    BOOST_TEST(found() == Rows{50});
  }
  for (const auto& draw : std::vector<std::function<double(Random&)>>{
           sparse(0.003), sparse(0.02), std::lognormal_distribution(0.0, 2.0),
           [](Random&) { return 7; }}) {
    fill(draw);
    BOOST_TEST(found().empty());
  }
}

BOOST_AUTO_TEST_CASE(far_values_that_mark_a_class_or_are_many_stay) {
  std::vector<int32_t> labels(600);
  for (const int row : {10, 200, 400}) {
    values[4 * row] = 5000;
    labels[row] = 1;
  }
  BOOST_TEST(find_glitches(context, *floats({4}, values, labels), {}).empty());
  for (int row = 0; row < 600; row += 10) values[4 * row] = 5000;
  BOOST_TEST(found().empty());
}

BOOST_AUTO_TEST_CASE(a_bright_pixel_is_no_glitch_but_a_wild_float_is) {
  std::vector<uint8_t> pixels(1600);
  for (size_t index = 0; index < pixels.size(); ++index) pixels[index] = index % 3;
  pixels[40] = 255;
  const auto images =
      dataset_in_memory("dark", {4, 4}, DType::u8, bytes_of(pixels), std::vector<int32_t>(100));
  BOOST_TEST(find_glitches(context, *images, {}).empty());

  kind.shape = {2, 3, 4};
  values[24 * 7 + 13] = 1e9;
  BOOST_TEST(found() == Rows{7});
}

BOOST_AUTO_TEST_CASE(the_other_samples_keep_their_order) {
  const auto data = floats({1}, {0, 1, 2, 3, 4, 5, 6}, std::vector<int32_t>(7));
  const Without rest(*data, {0, 3, 4, 6});
  CHECK_VALUES(samples_of(context, rest), {1, 2, 5});
  BOOST_TEST(rest.describe(2) == "floats[5]");
}

BOOST_AUTO_TEST_SUITE_END()
