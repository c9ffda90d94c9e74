#include "conformed.hpp"
#include "model_file.hpp"

namespace ferrule::tinyfoa {

Network Network::load(const Context& context, const std::string& path) {
  return Network(ModelFile(context, path, kModelFormat).read_model());
}

void Network::save(const std::string& path) const {
  contents_of(*model_, kModelFormat).write(path);
}

Tensor Network::logits(const Tensor& samples) const { return model_->logits(samples); }
const Context& Network::context() const { return model_->context(); }
const Schema& Network::schema() const { return model_->schema(); }
Architecture Network::architecture() const { return model_->architecture(); }
std::vector<int64_t> Network::widths() const { return model_->widths(); }
std::vector<NamedParameter> Network::named_parameters() const { return model_->named_parameters(); }

Evaluation evaluate(const Network& network, const Dataset& data) {
  const Conformed conformed(data, network.schema());
  Evaluation result{.samples = data.size()};
  int64_t correct = 0;
  for (const Batch& batch : data::Batches(network.context(), conformed,
                                          {.size = Model::kInferenceRows, .shuffle = false})) {
    const auto predicted = argmax(network.logits(batch.samples), -1).to_vector<int32_t>();
    const auto labels = batch.labels.to_vector<int32_t>();
    for (size_t index = 0; index < labels.size(); ++index) {
      ++result.confusion[{labels[index], predicted[index]}];
      correct += labels[index] == predicted[index] ? 1 : 0;
    }
  }
  result.accuracy = static_cast<double>(correct) / static_cast<double>(result.samples);
  return result;
}

}  // namespace ferrule::tinyfoa
