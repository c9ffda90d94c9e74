#include <set>

#include "fixtures.hpp"
#include "training/layer_trainer.hpp"

using namespace ferrule;
using namespace ferrule::tinyfoa;
using namespace ferrule::tinyfoa::fixtures;

namespace layer_test {

constexpr int64_t kClasses = 3;
constexpr double kBitMean = 0.375;

Recipe recipe(Schedule schedule, int64_t slices, int64_t steps_per_epoch, int64_t epochs = 1) {
  return {.schedule = schedule,
          .slices = slices,
          .epochs = epochs,
          .steps_per_epoch = steps_per_epoch,
          .learning_rate = 0.05,
          .decay = false};
}

// One layer and its trainer. An input of rank 1 makes it dense, with the paper's head.
class Bench {
 public:
  Bench(const Context& context, const Shape& input, int64_t width, bool takes_bits = false)
      : context_(context),
        input_(input),
        takes_bits_(takes_bits),
        module_(input.rank() == 1 ? binary_dense(input[0], width, kClasses, Readout::fixed)
                                  : binary_locally_connected(input, width, kClasses)) {
    module_.build(context,
                  nn::input({input.element_count()}, takes_bits ? DType::bits : DType::f32));
    layer().input_mean().assign(
        context.full({1, input.element_count()}, takes_bits ? kBitMean : 0));
  }

  const nn::Layer& module() const { return module_; }
  BinaryLayer& layer() const { return module_.as<BinaryLayer>(); }
  const Timetable& timetable() const { return trainer_->timetable(); }

  Shape latent_shape() const {
    const Geometry& sizes = layer().geometry();
    return sizes.block_shape({0, sizes.outputs}, {0, sizes.inputs});
  }
  Tensor random(const Shape& shape) const {
    return context_.random(shape, Distribution::uniform(-1, 1));
  }

  void start(const Recipe& steps, const Tensor& first) {
    const int64_t taps = layer().geometry().taps;
    trainer_.emplace(layer(), steps, [&](const Tile& tile) {
      return copy(first.slice(1, tile.rows.start, tile.rows.stop)
                      .slice(2, tile.columns.start * taps, tile.columns.stop * taps));
    });
  }
  void start(const Recipe& steps) { start(steps, random(latent_shape()) * 0.25); }
  void stop() { trainer_.reset(); }

  Tensor stored(const Tensor& x) const { return takes_bits_ ? pack_bits(x) : x; }
  Tensor random_inputs(int64_t count) const {
    const Tensor x = random({count, input_.element_count()});
    return takes_bits_ ? sign(relu(x)) - kBitMean : x;
  }
  float step(const Tensor& x, const Tensor& labels) {
    return trainer_->step(stored(x), labels, steps_++).item();
  }
  float step() {
    return step(random_inputs(6), context_.from_data<int32_t>({6}, {0, 1, 2, 2, 1, 0}));
  }

  Tensor latent() const {
    Tensor all = context_.zeros(latent_shape());
    for (const Tile& tile : trainer_->weights().tiles()) {
      slice_write_in_place(all, trainer_->weights().read(tile),
                           {0, tile.rows.start, tile.columns.start * layer().geometry().taps});
    }
    return all;
  }

  // Compares with the layer's equations on floats, in which a weight of 0 is negative.
  void check_against_floats() const {
    const Tensor x = random_inputs(3);
    const Tensor weight = sign(sign(latent()) - 0.5) * mean(abs(latent()));
    const int64_t outputs = layer().geometry().outputs;
    Tensor z;
    Tensor thresholded;
    if (input_.rank() == 1) {
      thresholded = z = linear(x, reshape(weight, {outputs, -1}), layer().bias());
    } else {
      z = locally_connected2d(reshape(x, {3, input_[0], input_[1], input_[2]}),
                              reshape(weight, {input_[1], input_[2], outputs, input_[0], 3, 3}),
                              layer().bias(), {.padding = 1});
      const auto norm = [&](const std::string& name) { return module_.parameter("norm." + name); };
      thresholded = batch_norm(z, norm("weight"), norm("bias"), norm("running_mean"),
                               norm("running_var"), 1e-5);
    }
    const Tensor set = flatten(sign(relu(thresholded)), 1);

    layer().finish();
    const Tensor bits = module_(stored(x));
    BOOST_CHECK(is_close(layer().sums(stored(x)), z, 2e-5));
    BOOST_CHECK(is_close(unpack_bits(bits), set, 0));
    BOOST_CHECK(is_close(layer().classify(bits),
                         linear(set * layer().activation_scale(), module_.parameter("head"))));
  }

 private:
  Context context_;
  Shape input_;
  bool takes_bits_;
  nn::Layer module_;
  std::optional<LayerTrainer> trainer_;
  int64_t steps_ = 0;
};

// The sizes and the recipe are those of expected_steps.py.
void check_against_pytorch(const Context& context, Architecture architecture, bool takes_bits,
                           Schedule schedule) {
  const TensorFile file =
      read_safetensors(context, test::source_dir() / "tests/tinyfoa/expected_steps.safetensors");
  const std::string before = name_of(architecture) + (takes_bits ? ".bits." : ".floats.");
  const std::string after = before + name_of(schedule) + ".";
  const bool is_dense = architecture == Architecture::fully_connected;
  Bench bench(context, is_dense ? Shape{70} : Shape{3, 2, 3}, is_dense ? 7 : 4, takes_bits);
  for (const char* name : {"bias", "head"}) {
    bench.module().parameter(name).assign(copy(file.tensor(before + name)));
  }
  bench.start(recipe(schedule, 2, 8), file.tensor(before + "latent"));
  std::vector<float> losses;
  for (int64_t first = 0; first < 32; first += 4) {
    losses.push_back(bench.step(file.tensor(before + "x").slice(0, first, first + 4),
                                file.tensor(before + "labels").slice(0, first, first + 4)));
  }

  int compared = 0;
  for (const TensorFile::Entry& entry : file.entries()) {
    if (!entry.name.starts_with(after)) continue;
    const std::string name = entry.name.substr(after.size());
    Tensor got = name == "losses" ? context.from_data({8}, losses) : bench.latent();
    if (name != "losses" && name != "latent") got = bench.module().parameter(name);
    BOOST_TEST_INFO(entry.name);
    BOOST_CHECK(is_close(got, file.tensor(entry.name), 2e-5));
    ++compared;
  }
  BOOST_TEST(compared == (is_dense ? 3 : 7));
}

// For a layer of 7 x 16 in three slices, the number of each block in which a weight differs.
std::set<int> changed_blocks(const Tensor& before, const Tensor& after) {
  const std::vector<float> change = (after - before).to_vector();
  std::set<int> blocks;
  for (int index = 0; index < 7 * 16; ++index) {
    const int row = index / 16;
    const int column = index % 16;
    if (change[index] != 0) blocks.insert(std::min(row / 2, 2) * 3 + std::min(column / 5, 2));
  }
  return blocks;
}

}  // namespace layer_test

BOOST_AUTO_TEST_SUITE(layer_test)

BOOST_AUTO_TEST_CASE(steps_match_pytorch) {
  for (const char* backend : test::kComputingBackends) {
    BOOST_TEST_INFO_SCOPE(backend);
    for (const Architecture architecture : kArchitectures) {
      for (const Schedule schedule : kSchedules) {
        check_against_pytorch(test::context(backend), architecture, false, schedule);
        check_against_pytorch(test::context(backend), architecture, true, schedule);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(the_bit_path_equals_the_float_path_as_blocks_learn) {
  struct Case {
    Shape input;
    int64_t width;
    int64_t slices;
  };
  // Cuts inside words, cuts at words, a ragged last word, several tiles in a block, and windows.
  const std::vector<Case> cases{{{70}, 9, 3},    {{256}, 64, 2},     {{300}, 65, 2},
                                {{4100}, 70, 1}, {{15, 3, 5}, 4, 2}, {{1, 1, 2}, 1, 2}};
  for (const char* backend : test::kComputingBackends) {
    for (const auto& [input, width, slices] : cases) {
      for (const bool takes_bits : {false, true}) {
        BOOST_TEST_INFO_SCOPE(backend << ", " << to_string(input) << ", bits " << takes_bits);
        Bench bench(test::context(backend), input, width, takes_bits);
        bench.start(recipe(Schedule::slice, slices, slices * slices),
                    bench.random(bench.latent_shape()) * 0.05);
        for (int64_t step = 0; step < slices * slices; ++step) {
          bench.step();
          bench.check_against_floats();
        }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_large_locally_connected_layer_runs_in_bands_to_the_same_result) {
  const Context context = test::context("highway");
  Bench bench(context, {64, 11, 13}, 64, true);
  bench.layer().bias().assign(bench.random({64, 11, 13}));
  bench.start(recipe(Schedule::slice, 2, 1));
  bench.check_against_floats();

  const Tensor x = bench.stored(bench.random_inputs(1));
  const size_t live = context.memory_statistics().live_bytes;
  context.reset_peak_bytes();
  bench.layer().sums(x);
  BOOST_TEST(context.memory_statistics().peak_bytes - live <
             byte_size(bench.latent_shape(), DType::f32));
}

BOOST_AUTO_TEST_CASE(a_weight_of_zero_is_negative_for_floats_and_for_bits) {
  for (const char* backend : test::kComputingBackends) {
    for (const bool takes_bits : {false, true}) {
      const Context context = test::context(backend);
      Bench bench(context, {4}, 1, takes_bits);
      bench.layer().bias().assign(context.zeros({1}));
      bench.start(recipe(Schedule::slice, 2, 1),
                  context.from_data<float>({1, 1, 4}, {1, 0, -0.0F, -1}));
      CHECK_VALUES(bench.layer().signs({0, 1}, {0, 4}), {1, -1, -1, -1});
      CHECK_VALUES(bench.layer().sums(bench.stored(context.full({1, 4}, 1 - kBitMean))),
                   {-2 * 0.5 * (1 - kBitMean)});
    }
  }
}

BOOST_AUTO_TEST_CASE(the_activation_scale_starts_as_the_mean_over_batches) {
  const Context context = test::context();
  Bench bench(context, {10}, 5);
  bench.start(recipe(Schedule::slice, 1, 3));
  double total = 0;
  for (int step = 0; step < 3; ++step) {
    const Tensor x = bench.random_inputs(2) * (step + 1);
    total += mean(abs(bench.layer().sums(x))).item();
    bench.step(x, context.from_data<int32_t>({2}, {0, 1}));
  }
  CHECK_VALUES(bench.layer().activation_scale(), {total / 3}, 1e-6);
}

BOOST_AUTO_TEST_CASE(slice_changes_one_block_at_a_time_and_each_in_turn) {
  for (const char* backend : test::kComputingBackends) {
    Bench bench(test::context(backend), {16}, 7);
    bench.start(recipe(Schedule::slice, 3, 9));
    std::set<int> all;
    for (int step = 0; step < 9; ++step) {
      const Tensor weights = bench.latent();
      const std::vector<float> biases = bench.layer().bias().value().to_vector();
      bench.step();
      const std::set<int> changed = changed_blocks(weights, bench.latent());
      BOOST_REQUIRE_EQUAL(changed.size(), 1);
      all.insert(*changed.begin());
      for (int row = 0; row < 7; ++row) {
        if (std::min(row / 2, 2) == *changed.begin() / 3) continue;
        BOOST_TEST(bench.layer().bias().value().to_vector()[row] == biases[row]);
      }
    }
    BOOST_TEST(all.size() == 9);
  }
}

BOOST_AUTO_TEST_CASE(freeze_keeps_one_diagonal_block_fixed_in_each_epoch) {
  for (const char* backend : test::kComputingBackends) {
    Bench bench(test::context(backend), {16}, 7);
    bench.start(recipe(Schedule::freeze, 3, 2, 4));
    for (const int fixed : {4, 8, 0, 4}) {
      const Tensor before = bench.latent();
      bench.step();
      bench.step();
      const std::set<int> changed = changed_blocks(before, bench.latent());
      BOOST_TEST(changed.size() == 8);
      BOOST_TEST(!changed.contains(fixed));
    }
  }
}

BOOST_AUTO_TEST_CASE(freeze_with_one_block_freezes_nothing) {
  Bench bench(test::context(), {16}, 7);
  bench.start(recipe(Schedule::freeze, 1, 1));
  const Tensor before = bench.latent();
  bench.step();
  BOOST_TEST(changed_blocks(before, bench.latent()).size() == 9);
}

BOOST_AUTO_TEST_CASE(only_the_active_block_has_adam_state) {
  constexpr size_t kBlockBytes = size_t{256} * 256 * sizeof(float);
  struct Case {
    Schedule schedule;
    bool spills;
    size_t blocks;
  };
  // The latent weights are four blocks, and Adam keeps two more for each block that learns.
  for (const auto& [schedule, spills, blocks] :
       {Case{Schedule::slice, false, 4 + 2}, Case{Schedule::slice, true, 1 + 2},
        Case{Schedule::freeze, false, 4 + 8}}) {
    const test::TempDir scratch;
    const Context context = test::context("highway");
    Bench bench(context, {512}, 512);
    Recipe steps = recipe(schedule, 2, 1, 4);
    steps.spills = spills;
    steps.scratch = scratch.path();
    bench.start(steps);
    bench.step();
    context.reset_peak_bytes();
    for (int step = 1; step < 4; ++step) {
      bench.step();
      BOOST_TEST(context.memory_statistics().live_bytes / kBlockBytes == blocks);
    }
    // One gradient, which is dropped before its tile's magnitudes are taken.
    BOOST_TEST(context.memory_statistics().peak_bytes / kBlockBytes <= blocks + 1);
    bench.stop();
    BOOST_TEST(context.memory_statistics().live_bytes < kBlockBytes / 4);
  }
}

BOOST_AUTO_TEST_CASE(weights_and_biases_stay_within_one) {
  for (const char* backend : test::kComputingBackends) {
    for (const Shape& input : {Shape{16}, Shape{2, 3, 3}}) {
      for (const Schedule schedule : kSchedules) {
        Bench bench(test::context(backend), input, 8);
        Recipe steps = recipe(schedule, 2, 4);
        steps.learning_rate = 3;
        bench.start(steps);
        for (int step = 0; step < 4; ++step) {
          bench.step();
          BOOST_TEST(amax(abs(bench.latent())).item() == 1);
          BOOST_TEST(amax(abs(bench.layer().bias())).item() == 1);
        }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(revived_weights_keep_their_signs_and_their_scale) {
  const Context context = test::context();
  Bench bench(context, {100}, 100);
  const Recipe steps = recipe(Schedule::slice, 3, 1);
  bench.start(steps);
  const std::string bits = raw_bytes(bench.module().parameter("weight"));
  const double scale = bench.layer().weight_scale().value().item();
  const LayerTrainer revived(bench.layer(), steps, revived_weights(bench.layer(), {}));
  BOOST_TEST((raw_bytes(bench.module().parameter("weight")) == bits));
  CHECK_VALUES(bench.layer().weight_scale() / scale, {1}, 0.01);
}

BOOST_AUTO_TEST_CASE(blocks_are_never_empty_and_cover_the_weights) {
  for (const int64_t inputs : {1, 2, 63, 255, 256, 257, 383, 784, 2000, 33000}) {
    for (const int64_t slices : {1, 2, 3, 12, 256}) {
      const Timetable timetable({.outputs = 5, .inputs = inputs},
                                recipe(Schedule::slice, slices, 1));
      int64_t covered = 0;
      int64_t smallest = inputs;
      for (int64_t block = 0; block < timetable.block_count(); ++block) {
        const int64_t area = timetable.rows(block).size() * timetable.columns(block).size();
        covered += area;
        smallest = std::min(smallest, area);
      }
      BOOST_TEST(covered == 5 * inputs);
      BOOST_TEST(smallest > 0);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
