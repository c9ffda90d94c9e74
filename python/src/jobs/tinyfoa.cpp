#include "ferrule/tinyfoa.hpp"

#include "binding/parts.hpp"
#include "ferrule/tinyfoa/export.hpp"
#include "jobs/notes.hpp"

FERRULE_CHOICE(ferrule::tinyfoa::Architecture, "fc", "lc");
FERRULE_CHOICE(ferrule::tinyfoa::Schedule, "slice", "freeze");

namespace ferrule::python {
namespace {

using data::Dataset;
using tinyfoa::Network;
using Training = InContext<tinyfoa::TrainOptions, tinyfoa::Callbacks>;

Network train_network(const Dataset& training, const Dataset* test, Training options) {
  const Context context = chosen(options.context);
  StoppableUntilStarted stoppable;
  options.on_start = [&, given = options.on_start](const tinyfoa::TrainingPlan& plan) {
    stoppable.started = true;
    if (given) given(plan);
  };
  options.on_batch = check_signals;
  options.on_note = log_note;
  // The context goes on to other work, which the plan's limit on its cache would slow.
  const auto lift_limit = [](const Context* used) { used->limit_buffer_cache(SIZE_MAX); };
  const std::unique_ptr<const Context, decltype(lift_limit)> limited(&context);
  return tinyfoa::train(context, training, test, options, options);
}

template <class Guard, class Function, class... Arguments, class... Keys>
void define_training(nb::module_& module, const char* name, Function function, const char* doc,
                     const std::tuple<Arguments...>& arguments, const Keys&... more) {
  using O = tinyfoa::TrainOptions;
  define_with<Guard>(
      module, name, function, doc, arguments, key("architecture", &O::architecture),
      key("layers", &O::layers), key("width", &O::width), key("channels", &O::channels),
      key("start", &O::from), key("epochs", &O::epochs), key("schedule", &O::schedule),
      key("slices", &O::slices), key("learning_rate", &O::learning_rate), key("decay", &O::decay),
      key("batch", &O::batch), key("seed", &O::seed), key("shuffle", &O::shuffle),
      key("memory_budget", &O::memory_budget), key("context", &Training::context), more...);
}

void bind_network(nb::module_& module) {
  record<tinyfoa::CExport>(module, "CExport", "A network as C99 that allocates nothing.",
                           key("prefix", &tinyfoa::CExport::prefix),
                           key("header", &tinyfoa::CExport::header),
                           key("source", &tinyfoa::CExport::source));
  record<tinyfoa::Evaluation>(module, "Evaluation",
                              "`confusion` counts each true and predicted class.",
                              key("samples", &tinyfoa::Evaluation::samples),
                              key("accuracy", &tinyfoa::Evaluation::accuracy),
                              key("confusion", &tinyfoa::Evaluation::confusion));

  nb::class_<Network> type(module, "Network", "A trained binary network. It never changes.");
  type.def_static(
          "load",
          [](const Path& path, const std::optional<Context>& context) {
            return Network::load(chosen(context), existing(path));
          },
          "path"_a, "context"_a = nb::none(), nb::call_guard<Stoppable>(),
          "Maps a file from `save` or from `ferrule train`.")
      .def(
          "logits",
          [](const Network& self, const ArrayLike& samples) {
            const Tensor values = as_tensor(samples, self.context());
            const Stoppable stoppable;
            return self.logits(values);
          },
          "samples"_a, "[count, classes] for raw samples.")
      .def_prop_ro("schema", &Network::schema, nb::rv_policy::copy)
      .def_prop_ro("architecture", &Network::architecture)
      .def_prop_ro("widths", &Network::widths);
  show_fields(type, {"architecture", "widths"});
  define(
      type, "save", [](const Network& self, const Path& path) { self.save(path); },
      "Writes one safetensors file, atomically.", "path"_a);
  define(
      type, "evaluate",
      [](const Network& self, const Dataset& data, bool any_scale) {
        if (!any_scale) tinyfoa::check_scale(self, data, log_note);
        return tinyfoa::evaluate(self, data);
      },
      "Classes are matched by name. Data in other units is refused, unless `any_scale`.", "data"_a,
      nb::kw_only(), "any_scale"_a = false);
  define(type, "export_c", tinyfoa::export_c, "The text of NAME.h and NAME.c.", "name"_a);
}

void bind_reports(nb::module_& module) {
  using P = tinyfoa::TrainingPlan;
  record<P>(module, "TrainingPlan", "How a run would go. The peak is the whole process's.",
            key("parameters", &P::parameters), key("weight_bytes", &P::weight_bytes),
            key("peak_bytes", &P::peak_bytes), key("tensor_bytes", &P::tensor_bytes),
            key("epochs", &P::epochs), key("learning_rate", &P::learning_rate),
            key("slices", &P::slices), key("batch", &P::batch), key("spills", &P::spills));
  using S = tinyfoa::Progress;
  record<S>(module, "Progress", "The state after a step.", key("layer", &S::layer),
            key("epoch", &S::epoch), key("samples_done", &S::samples_done),
            key("samples", &S::samples), key("loss", &S::loss));
  using L = tinyfoa::LayerResult;
  record<L>(module, "LayerResult", "The state after a layer.", key("layer", &L::layer),
            key("test_accuracy", &L::test_accuracy), key("train_seconds", &L::train_seconds));
}

}  // namespace

void bind_tinyfoa(nb::module_ module) {
  bind_network(module);
  bind_reports(module);
  using O = tinyfoa::TrainOptions;
  using C = tinyfoa::Callbacks;
  define_training<Released>(
      module, "train", train_network,
      "Trains a layer at a time, or fine-tunes the network `start`. Zeros choose what suits the "
      "data. "
      "It restarts the context's seed.",
      std::tuple("training"_a, "test"_a = nb::none()), path_key("scratch", &O::scratch),
      path_key("checkpoint", &O::checkpoint), key("resume", &O::resume),
      key("checkpoint_seconds", &O::checkpoint_seconds), key("any_scale", &O::any_scale),
      key("on_start", &C::on_start), key("on_step", &C::on_step), key("on_layer", &C::on_layer));
  define_training<Stoppable>(
      module, "plan",
      +[](const Dataset& training, const Training& options) {
        return tinyfoa::plan(chosen(options.context), training, options);
      },
      "What `train` would choose and need.", std::tuple("training"_a));
}

}  // namespace ferrule::python
