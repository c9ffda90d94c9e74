#include <boost/test/unit_test.hpp>

#include "ferrule/conformance.hpp"
#include "ferrule/ferrule.hpp"
#include "ferrule/finetune.hpp"
#include "ferrule/tinyfoa.hpp"
#include "support/backends.hpp"

using namespace ferrule;
using namespace ferrule::tinyfoa;
namespace fs = std::filesystem;

namespace stored_files_test {

/// Images of 4 x 4 in which the row that is the label is bright. A checkpoint holds their checksum.
std::unique_ptr<Dataset> bright_rows() {
  std::vector<std::byte> pixels;
  std::vector<int32_t> labels;
  for (int sample = 0; sample < 120; ++sample) {
    labels.push_back(sample % 3);
    for (int pixel = 0; pixel < 16; ++pixel) {
      const int noise = (sample * 7 + pixel * 13) % 40;
      pixels.push_back(static_cast<std::byte>(noise + (pixel / 4 == labels.back() ? 200 : 0)));
    }
  }
  return dataset_in_memory("bright rows", {4, 4}, DType::u8, pixels, labels);
}

struct Recipe {
  std::string name;
  TrainOptions options;
};

std::vector<Recipe> recipes() {
  TrainOptions dense{.layers = 2, .width = 24, .epochs = 8, .learning_rate = 0.02, .batch = 10};
  TrainOptions local = dense;
  dense.schedule = Schedule::freeze;
  local.architecture = Architecture::locally_connected;
  local.channels = {4, 4};
  return {{"fc_freeze", dense}, {"lc_slice", local}};
}

fs::path folder_of(const char* release) {
  return test::source_dir() / "tests/compatibility" / release;
}

/// Each recipe, with the folder of each release.
std::vector<std::pair<fs::path, Recipe>> stored_runs() {
  std::vector<std::pair<fs::path, Recipe>> runs;
  for (const char* release : {"v1.0", "v1.1"}) {
    for (const Recipe& recipe : recipes()) runs.emplace_back(folder_of(release), recipe);
  }
  return runs;
}

/// A run of six steps, of which the stored checkpoint has three.
void train_adapter(const Context& context, const fs::path& folder, bool resume,
                   const std::function<void(const language::FinetuneStep&)>& on_step) {
  language::finetune(context, test::source_dir() / "tests/language/fixtures/llama3",
                     folder_of("v1.1") / "texts.jsonl", folder,
                     {.steps = 6, .batch = 2, .rank = 2, .holdout = 0, .resume = resume},
                     {.on_step = on_step});
}

struct Release {
  Context context = Context::open({.chain = {"reference"}});
  std::unique_ptr<Dataset> data = bright_rows();
  test::TempDir scratch;
};

// Each stored checkpoint is from the second layer, after five of its epochs.
constexpr int kStepsTaken = 13 * 12;

}  // namespace stored_files_test

BOOST_FIXTURE_TEST_SUITE(stored_files_test, Release)

BOOST_AUTO_TEST_CASE(a_model_opens_whole_and_still_knows_its_data) {
  for (const auto& [folder, recipe] : stored_runs()) {
    BOOST_TEST_INFO_SCOPE(folder / recipe.name);
    const fs::path path = folder / (recipe.name + ".safetensors");
    const Network network = Network::load(Context::open(), path);
    BOOST_TEST((network.architecture() == recipe.options.architecture));
    BOOST_TEST(evaluate(network, *data).accuracy == 1);

    const TensorFile stored = read_safetensors(context, path);
    const std::vector<NamedParameter> loaded = network.named_parameters();
    for (const TensorFile::Entry& entry : stored.entries()) {
      const auto found = std::ranges::find(loaded, entry.name, &NamedParameter::name);
      BOOST_TEST_REQUIRE((found != loaded.end()), entry.name << " was lost");
      const auto values = [](const Tensor& x) {
        return (x.dtype() == DType::bits ? unpack_bits(x) : x.cast(DType::f32)).to_vector();
      };
      BOOST_TEST(values(found->parameter) == values(stored.tensor(entry.name)), entry.name);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_checkpoint_goes_on_from_where_it_stopped) {
  for (auto& [folder, recipe] : stored_runs()) {
    BOOST_TEST_INFO_SCOPE(folder / recipe.name);
    const std::string name = recipe.name + ".checkpoint";
    recipe.options.checkpoint = scratch.write(name, test::read_file(folder / name));
    recipe.options.resume = true;
    std::vector<Progress> steps;
    const Network resumed =
        train(context, *data, nullptr, recipe.options,
              {.on_step = [&](const Progress& step) { steps.push_back(step); }});
    BOOST_TEST_REQUIRE(steps.size() == 3U * 12);
    BOOST_TEST((steps[0].layer == 1 && steps[0].epoch == 5));

    // Lost moments or weights would lead elsewhere than the unbroken run did.
    const TensorFile unbroken = read_safetensors(context, folder / (recipe.name + ".safetensors"));
    for (const auto& [key, parameter] : resumed.named_parameters()) {
      if (parameter.value().dtype() != DType::f32) continue;
      BOOST_TEST(amax(abs(parameter - unbroken.tensor(key))).item() < 1e-4, key);
    }
  }
}

BOOST_AUTO_TEST_CASE(an_optimizer_keeps_the_names_of_its_state) {
  using Names = std::vector<std::string>;
  const auto names_in = [](const optim::Optimizer& optimizer) {
    Names names;
    for (const NamedParameter& named : optimizer.state()) names.push_back(named.name);
    return names;
  };
  const std::vector trained{Parameter(context.zeros({2}))};
  BOOST_TEST(names_in(optim::Sgd(trained, {.momentum = 0.9})) == Names{"0.velocity"});
  const Names adam{"0.first_moment", "0.second_moment", "0.steps"};
  BOOST_TEST(names_in(optim::Adam(trained)) == adam);
  BOOST_TEST(names_in(optim::AdamW(trained)) == adam);
}

BOOST_AUTO_TEST_CASE(a_registry_file_keeps_its_meaning) {
  const Context opened = Context::open({.config = folder_of("v1.0") / "backends.toml"});
  BOOST_TEST(opened.threads() == 3);
  BOOST_TEST(neg(abs(opened.full({}, -2))).item() == -2);
  BOOST_TEST(test::statistics(opened, "abs", "reference").calls == 1U);
  BOOST_TEST(test::statistics(opened, "neg", "narrow").calls == 1U);
  const std::string target = opened.backends().front().target;
  BOOST_TEST((target == "SCALAR" || target == "EMU128"), target);
}

BOOST_AUTO_TEST_CASE(an_optional_backend_is_still_left_out) {
  const Context opened = Context::open({.config = folder_of("v1.1") / "backends.toml"});
  BOOST_TEST(opened.backends().front().name == "reference");
}

BOOST_AUTO_TEST_CASE(a_saved_case_still_runs) {
  for (const char* release : {"v1.0", "v1.1"}) {
    const conformance::Report report =
        conformance::run(Registry::load(), "reference",
                         {.cases = folder_of(release) / "cases", .failures = scratch.path()});
    BOOST_TEST(report.conforms(), conformance::table(report));
  }
}

BOOST_AUTO_TEST_CASE(a_model_still_reads_its_kind_of_table) {
  for (const std::string name : {"table", "log"}) {
    const Network network = Network::load(context, folder_of("v1.1") / (name + ".safetensors"));
    const auto table =
        open_dataset(folder_of("v1.1") / (name + ".csv"), {.schema = network.schema()});
    BOOST_TEST(evaluate(network, *table).accuracy == 1, name);
    BOOST_TEST(table->size() == (name == "log" ? 28 : 40));
  }
}

BOOST_AUTO_TEST_CASE(an_adapter_goes_on_from_its_checkpoint) {
  const fs::path stored = folder_of("v1.1");
  scratch.write("checkpoint.safetensors", test::read_file(stored / "finetune.checkpoint"));
  std::vector<int64_t> steps;
  train_adapter(context, scratch.path(), true,
                [&](const language::FinetuneStep& step) { steps.push_back(step.step); });
  BOOST_TEST(steps == std::vector<int64_t>({4, 5, 6}));

  const TensorFile unbroken =
      read_safetensors(context, stored / "adapter/adapter_model.safetensors");
  const TensorFile resumed =
      read_safetensors(context, scratch.path() / "adapter_model.safetensors");
  for (const TensorFile::Entry& entry : unbroken.entries()) {
    BOOST_TEST(amax(abs(resumed.tensor(entry.name) - unbroken.tensor(entry.name))).item() < 1e-4);
  }
  BOOST_CHECK_NO_THROW(language::Model::load(context,
                                             test::source_dir() / "tests/language/fixtures/llama3",
                                             {.adapter = stored / "adapter"}));
}

BOOST_AUTO_TEST_SUITE_END()

// Outside the suite, since choosing that would turn this on too.
BOOST_FIXTURE_TEST_CASE(write_files, stored_files_test::Release, *boost::unit_test::disabled()) {
  using namespace stored_files_test;
  for (Recipe& recipe : recipes()) {
    recipe.options.checkpoint = scratch.path() / recipe.name;
    recipe.options.checkpoint_seconds = 0;
    int taken = 0;
    const auto keep = [&] {
      if (++taken == kStepsTaken) {
        fs::copy_file(recipe.options.checkpoint, recipe.name + ".checkpoint");
      }
    };
    train(context, *data, nullptr, recipe.options, {.on_checkpoint = keep})
        .save(recipe.name + ".safetensors");
    BOOST_TEST(taken > kStepsTaken);
  }
  train_adapter(context, "adapter", false, {});
  const auto stop = [](const language::FinetuneStep& step) {
    if (step.step == 3) throw Error("stopped");
  };
  BOOST_CHECK_THROW(train_adapter(context, scratch.path() / "lora", false, stop), Error);
  fs::copy_file(scratch.path() / "lora/checkpoint.safetensors", "finetune.checkpoint");
}
