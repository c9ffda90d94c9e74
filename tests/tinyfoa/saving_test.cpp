#include <sys/wait.h>
#include <unistd.h>

#include <climits>
#include <csignal>

#include "ferrule/io.hpp"
#include "fixtures.hpp"
#include "training/checkpoint.hpp"
#include "training/overhead.hpp"
#include "training/plan.hpp"
#include "training/train.hpp"

using namespace ferrule;
using namespace ferrule::tinyfoa;
using namespace ferrule::tinyfoa::fixtures;

namespace saving_test {

// Throws at the first step of an epoch, which leaves a checkpoint of that step.
Callbacks stop_at(int64_t layer, int64_t epoch) {
  return {.on_step = [=](const Progress& progress) {
    if (progress.layer == layer && progress.epoch == epoch) throw Error("interrupted");
  }};
}

void train_until(const Dataset& data, const TrainOptions& options, int64_t layer, int64_t epoch) {
  CHECK_ERROR(Error, train(test::context("highway"), data, &data, options, stop_at(layer, epoch)),
              "interrupted");
}

// Stops one run again and again: within epochs and turns, between layers, and while it tests.
void check_resumes(const Dataset& data, TrainOptions options) {
  std::vector<std::optional<double>> accuracies;
  const Callbacks note{
      .on_layer = [&](const LayerResult& result) { accuracies.push_back(result.test_accuracy); }};
  const Snapshot unbroken = snapshot(train(test::context("highway"), data, &data, options, note));
  const auto unbroken_accuracies = accuracies;

  const test::TempDir folder;
  options.checkpoint = folder.path() / "run";
  int steps = 0;
  const Callbacks stop{.on_step = [&](const Progress&) { ++steps; },
                       .on_batch =
                           [&] {
                             if (steps == 3) throw Error("stopped");
                           }};
  for (int time = 0; time < 2 * 3 * 4 / 3; ++time) {
    CHECK_ERROR(Error, train(test::context("highway"), data, &data, options, stop), "stopped");
    steps = 0;
    options.resume = true;
  }
  // The second time, nothing is left to do.
  for (int time = 0; time < 2; ++time) {
    accuracies.clear();
    const Network resumed = train(test::context("highway"), data, &data, options, note);
    BOOST_TEST(differences(resumed, unbroken) == "");
    BOOST_TEST((accuracies == unbroken_accuracies));
  }
}

struct Saved {
  test::TempDir folder;
  Context context = test::context("highway");
  std::unique_ptr<Dataset> data = stripes(40);
  std::string path = folder.path() / "model.safetensors";

  // Loads a copy of the file with other metadata, and with some tensors replaced or left out.
  void load_changed(Metadata metadata, std::map<std::string, Tensor> tensors = {}) const {
    const TensorFile file = read_safetensors(context, path);
    metadata.insert(file.metadata().begin(), file.metadata().end());
    for (const auto& entry : file.entries()) tensors.emplace(entry.name, file.tensor(entry.name));
    std::vector<NamedTensor> kept;
    for (const auto& [name, tensor] : tensors) {
      if (tensor.defined()) kept.push_back({name, tensor});
    }
    write_safetensors(folder.path() / "changed", kept, metadata);
    Network::load(context, folder.path() / "changed");
  }
};

}  // namespace saving_test

BOOST_FIXTURE_TEST_SUITE(saving_test, Saved)

BOOST_AUTO_TEST_CASE(a_loaded_network_gives_the_same_logits) {
  const Renamed named(*data, {"walk", "a, \"b\"", "größe", ""});
  const Tensor samples = samples_of(context, named);
  for (const Architecture architecture : kArchitectures) {
    const Network network = train(context, named, nullptr, small_network(architecture));
    network.save(path);
    const Network loaded = Network::load(context, path);
    loaded.save(path);
    BOOST_TEST(differences(loaded, snapshot(network)) == "");
    BOOST_TEST((raw_bytes(loaded.logits(samples)) == raw_bytes(network.logits(samples))));
    BOOST_TEST(loaded.schema().class_names == named.schema().class_names);
    BOOST_TEST((loaded.architecture() == architecture));
    BOOST_CHECK(
        is_close(Network::load(test::context(), path).logits(samples), network.logits(samples)));
  }
}

BOOST_AUTO_TEST_CASE(damaged_foreign_and_newer_files_are_refused_with_the_cause) {
  train(context, *data, nullptr, small_network()).save(path);
  BOOST_CHECK_NO_THROW(load_changed({}));
  CHECK_ERROR(InputError, load_changed({{"format", "pt"}}), "changed: this is not a TinyFoA model");
  CHECK_ERROR(InputError, load_changed({{"version", "99"}}), "version 99");
  CHECK_ERROR(InputError, load_changed({{"version", "one"}}), "\"version\" is not a whole number");
  CHECK_ERROR(InputError, load_changed({{"architecture", "cnn"}}), "neither fc nor lc");
  CHECK_ERROR(InputError, load_changed({{"widths", "70,0"}}), "\"widths\" is not a list of sizes");
  CHECK_ERROR(InputError, load_changed({{"widths", ""}}), "0 layers");
  CHECK_ERROR(InputError, load_changed({{"widths", "70"}}), "its architecture uses only");
  CHECK_ERROR(InputError, load_changed({{"widths", "70,2000000000"}}),
              "tensor \"layer1.weight\" is");
  CHECK_ERROR(InputError, load_changed({{"sample_shape", "2000000000,2000000000,2000000000"}}),
              "changed: ");
  CHECK_ERROR(InputError, load_changed({{"sample_shape", "4096,4097"}}),
              "past the limits of 16777216 values");
  std::string widths = "1";
  for (int layer = 0; layer < 1024; ++layer) widths += ",1";
  CHECK_ERROR(InputError, load_changed({{"widths", widths}}),
              "it has 1025 layers, and the limit is 1024");
  CHECK_ERROR(InputError, load_changed({{"class.count", "5"}}), "lacks \"class.4\"");
  CHECK_ERROR(InputError, load_changed({}, {{"layer1.bias", Tensor()}}), "layer1.bias");
  CHECK_ERROR(InputError, load_changed({}, {{"layer1.weight_scale", context.zeros({})}}),
              "must be above 0");
  CHECK_ERROR(InputError, load_changed({}, {{"layer0.bias", context.zeros({70}, DType::i32)}}),
              "tensor \"layer0.bias\" is i32[70], but the architecture needs f32[70]");
  CHECK_ERROR(InputError, load_changed({}, {{"layer0.weight_scale", context.full({}, NAN)}}),
              "tensor \"layer0.weight_scale\" holds values that are not finite");

  CHECK_ERROR(InputError, load_changed({{"readout", "other"}}), "its readout \"other\" is unknown");
  CHECK_ERROR(InputError, load_changed({}, {{"classes.sizes", context.full({4}, -1)}}),
              "no number of samples");

  const std::string whole = test::read_file(path);
  for (const size_t size : {size_t{0}, size_t{5}, size_t{100}, whole.size() - 1}) {
    BOOST_CHECK_THROW(Network::load(context, folder.write("cut", whole.substr(0, size))),
                      InputError);
  }
  BOOST_CHECK_THROW(Network::load(context, folder.path() / "absent"), InputError);
}

BOOST_AUTO_TEST_CASE(a_resumed_run_equals_an_unbroken_one) {
  for (const Architecture architecture : kArchitectures) {
    for (const Schedule schedule : kSchedules) {
      BOOST_TEST_INFO_SCOPE(name_of(architecture) << " " << name_of(schedule));
      TrainOptions options = small_network(architecture);
      options.schedule = schedule;
      check_resumes(*data, options);
      options.from = train(context, *stripes(20, 2), nullptr, options);
      // With the rehearsed samples, an epoch has four of these.
      options.batch = 300;
      check_resumes(*data, options);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_head_that_learns_resumes_too) {
  for (const Architecture architecture : kArchitectures) {
    check_resumes(*clusters({.classes = 20, .shape = {4, 4}}, 2), small_network(architecture));
  }
}

BOOST_AUTO_TEST_CASE(a_stop_while_the_next_layer_is_prepared_keeps_the_finished_one) {
  const auto many = clusters({.classes = 20, .shape = {4, 4}}, 2);
  TrainOptions options = small_network();
  const Snapshot unbroken = snapshot(train(context, *many, nullptr, options));
  options.checkpoint = path;
  // Four batches each for the first layer's outputs, for their mean, and for the next head.
  for (int last = 1; last <= 12; last += 4) {
    int batches = -100;
    const Callbacks stop{.on_layer = [&](const LayerResult&) { batches = 0; },
                         .on_batch =
                             [&] {
                               if (++batches == last) throw Error("stopped");
                             }};
    options.resume = false;
    CHECK_ERROR(Error, train(context, *many, nullptr, options, stop), "stopped");
    options.resume = true;
    const Callbacks second_only{
        .on_step = [](const Progress& step) { BOOST_TEST(step.layer == 1); }};
    BOOST_TEST(differences(train(context, *many, nullptr, options, second_only), unbroken) == "");
  }
}

BOOST_AUTO_TEST_CASE(checkpoints_go_by_the_clock) {
  TrainOptions options = small_network();
  options.checkpoint = path;
  int written = 0;
  const Callbacks count{.on_checkpoint = [&] { ++written; }};
  options.checkpoint_seconds = 1e6;
  train(context, *data, data.get(), options, count);
  BOOST_TEST((written == 0 && !std::filesystem::exists(path)));
  options.checkpoint_seconds = 0;
  train(context, *data, data.get(), options, count);
  BOOST_TEST(written == 2 * 3 * 4);

  BOOST_TEST(seconds_until_next(path) == 30);
  std::filesystem::resize_file(path, 50 << 20);
  BOOST_TEST(seconds_until_next(path) == 200);
}

BOOST_AUTO_TEST_CASE(a_checkpoint_serves_one_run_at_a_time) {
  TrainOptions options = small_network();
  options.checkpoint = path;
  int refusals = 0;
  const auto start_another = [&](const LayerResult&) {
    CHECK_ERROR(InputError, train(context, *data, nullptr, options), "another run is writing it");
    ++refusals;
  };
  train(context, *data, nullptr, options, {.on_layer = start_another});
  BOOST_TEST(refusals == 2);
  BOOST_CHECK_NO_THROW(train(context, *data, nullptr, options));
}

BOOST_AUTO_TEST_CASE(a_new_run_keeps_an_earlier_checkpoint) {
  TrainOptions options = small_network();
  options.checkpoint = path;
  train_until(*data, options, 1, 1);
  const auto earlier = test::read_file(path);
  options.checkpoint_seconds = 0;
  std::string notes;
  train(context, *data, nullptr, options,
        {.on_note = [&](const std::string& note) { notes += note; }});
  BOOST_TEST((test::read_file(options.checkpoint + ".old") == earlier));
  BOOST_TEST(notes.find(options.checkpoint + ".old;") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(a_checkpoint_that_cannot_be_renamed_stops_the_run_and_stays) {
  TrainOptions options = small_network();
  // No suffix fits after the longest name.
  options.checkpoint = folder.path() / std::string(NAME_MAX, 'a');
  train_until(*data, options, 1, 1);
  const auto earlier = test::read_file(options.checkpoint);
  CHECK_ERROR(InputError, train(context, *data, nullptr, options), "cannot move it aside");
  BOOST_TEST((test::read_file(options.checkpoint) == earlier));
}

BOOST_AUTO_TEST_CASE(a_worker_forked_during_a_run_does_not_keep_its_checkpoint) {
  TrainOptions options = small_network();
  options.checkpoint = path;
  pid_t worker = -1;
  const auto start_worker = [&](const TrainingPlan&) {
    worker = fork();
    while (worker == 0) pause();
  };
  train(context, *data, nullptr, options, {.on_start = start_worker});
  BOOST_REQUIRE(worker > 0);
  BOOST_CHECK_NO_THROW(train(context, *data, nullptr, options));
  kill(worker, SIGKILL);
  waitpid(worker, nullptr, 0);
}

BOOST_AUTO_TEST_CASE(a_checkpoint_replaces_no_other_file) {
  TrainOptions options = small_network();
  train(context, *data, nullptr, options).save(path);
  options.checkpoint = path;
  CHECK_ERROR(InputError, train(context, *data, nullptr, options), "not a TinyFoA checkpoint");
}

BOOST_AUTO_TEST_CASE(spilling_changes_no_result_even_when_resumed) {
  for (const Architecture architecture : kArchitectures) {
    BOOST_TEST_INFO_SCOPE(name_of(architecture));
    TrainOptions options{.architecture = architecture,
                         .layers = 2,
                         .width = 2048,
                         .channels = {128, 256},
                         .epochs = 3,
                         .slices = 3,
                         .batch = 4,
                         .scratch = folder.path()};
    const auto few = stripes(16);
    const Snapshot in_memory = snapshot(train(context, *few, nullptr, options));

    // The test program's real size would not do: a sanitizer returns hundreds of MiB at any moment.
    options.memory_budget =
        plan_with_test(context, *few, nullptr, options, {}, kUsualProgramBytes).peak_bytes - 1;
    const auto spill = [&](Callbacks callbacks = {}) {
      callbacks.on_start = [](const TrainingPlan& plan) { BOOST_TEST(plan.spills); };
      return train_in_program(context, *few, nullptr, options, callbacks, kUsualProgramBytes);
    };
    BOOST_TEST(differences(spill(), in_memory) == "");

    options.checkpoint = folder.path() / "run";
    CHECK_ERROR(Error, spill(stop_at(1, 2)), "interrupted");
    options.resume = true;
    BOOST_TEST(differences(spill(), in_memory) == "");
  }
}

BOOST_AUTO_TEST_CASE(resuming_with_other_settings_or_data_is_refused) {
  TrainOptions options = small_network();
  const Network other = train(context, *data, nullptr, options);
  options.checkpoint = folder.path() / "run";
  train_until(*data, options, 0, 1);
  options.resume = true;
  const std::string checkpoint = test::read_file(options.checkpoint);

  const auto resume_with = [&](auto TrainOptions::* option, const auto& value) {
    TrainOptions changed = options;
    changed.*option = value;
    train(context, *data, nullptr, changed);
  };
  CHECK_ERROR(InputError, resume_with(&TrainOptions::architecture, Architecture::locally_connected),
              "arch = fc");
  CHECK_ERROR(InputError, resume_with(&TrainOptions::width, 71),
              "widths = 70,70, but this one has 71,71");
  CHECK_ERROR(InputError, resume_with(&TrainOptions::epochs, 4), "epochs = 3");
  CHECK_ERROR(InputError, resume_with(&TrainOptions::schedule, Schedule::freeze),
              "schedule = slice");
  CHECK_ERROR(InputError, resume_with(&TrainOptions::slices, 3), "slices = 2");
  CHECK_ERROR(InputError, resume_with(&TrainOptions::learning_rate, 0.02), "lr = 0.01");
  CHECK_ERROR(InputError, resume_with(&TrainOptions::decay, !options.decay), "decay = ");
  CHECK_ERROR(InputError, resume_with(&TrainOptions::batch, 11), "batch = 10");
  CHECK_ERROR(InputError, resume_with(&TrainOptions::seed, 1), "seed = 0");
  CHECK_ERROR(InputError, resume_with(&TrainOptions::shuffle, false), "shuffle = on");
  CHECK_ERROR(InputError, resume_with(&TrainOptions::from, other), "from = none");
  CHECK_ERROR(InputError, train(context, *stripes(40, 2), nullptr, options), "data = 40 samples");
  CHECK_ERROR(InputError, train(context, *stripes(40, 1, {16}), nullptr, options),
              "data = 40 samples");
  CHECK_ERROR(InputError, train(context, Renamed(*data, {"a", "b", "c", "d"}), nullptr, options),
              "data = 40 samples");
  BOOST_TEST((test::read_file(options.checkpoint) == checkpoint));

  CHECK_ERROR(InputError, Network::load(context, options.checkpoint),
              "checkpoint of an unfinished run");
  CHECK_ERROR(InputError, resume_with(&TrainOptions::checkpoint, path), "model.safetensors");
  other.save(path);
  CHECK_ERROR(InputError, resume_with(&TrainOptions::checkpoint, path), "not a TinyFoA checkpoint");
}

BOOST_AUTO_TEST_CASE(a_checkpoint_with_another_network_is_refused) {
  TrainOptions options = small_network();
  options.checkpoint = path;
  train_until(*data, options, 1, 0);
  const TensorFile file = read_safetensors(context, path);
  Metadata metadata = file.metadata();
  metadata.at("sample_shape") = "1," + metadata.at("sample_shape");
  write_safetensors(path, TensorFile(path, file.entries(), metadata));
  options.resume = true;
  CHECK_ERROR(InputError, train(context, *data, nullptr, options),
              path + ": its network does not match");
}

BOOST_AUTO_TEST_CASE(a_name_that_cannot_be_saved_is_refused_before_training) {
  struct Latin1 : tinyfoa::Dataset {
    tinyfoa::Schema names{.sample_shape = {2}, .class_names = {"tea", "caf\xe9"}};

    std::string name() const override { return "drinks"; }
    const tinyfoa::Schema& schema() const override { return names; }
    int64_t size() const override { return 2; }
    tinyfoa::Batch read(const Context& context, std::span<const int64_t> indices) const override {
      const int64_t count = std::ssize(indices);
      return {context.ones({count, 2}), context.ones({count}, DType::i32)};
    }
  };
  CHECK_ERROR(InputError, tinyfoa::train(Context::open(), Latin1(), nullptr, {.width = 8}),
              "drinks: the name of a class or column is not UTF-8");
}

BOOST_AUTO_TEST_SUITE_END()
