#include "training/layer_trainer.hpp"

#include <fmt/core.h>

namespace ferrule::tinyfoa {
namespace {

// The share of a new batch in the running activation scale, as in batch normalization.
constexpr double kScaleMomentum = 0.1;
// A head learns at every step, and a block of weights only in its turn.
constexpr double kHeadRateShare = 0.5;

std::string name_of(const Tile& tile) { return fmt::format("latent.{}", tile.index); }

WeightSource saved_weights(const ModelFile& checkpoint) {
  return [&](const Tile& tile) { return checkpoint.tensor(name_of(tile), tile.shape, DType::f32); };
}

}  // namespace

LayerTrainer::LayerTrainer(BinaryLayer& layer, const Recipe& recipe, const WeightSource& source)
    : layer_(layer),
      recipe_(recipe),
      taped_(layer.activation_parameters()),
      timetable_(layer.geometry(), recipe),
      weights_(layer, timetable_, recipe, source),
      optimizers_(weights_.tiles().size()) {
  if (layer.votes()) head_optimizer_.emplace(std::vector{layer.head(), layer.head_bias()});
}

LayerTrainer::LayerTrainer(BinaryLayer& layer, const Recipe& recipe, const ModelFile& checkpoint,
                           int64_t steps_done)
    : LayerTrainer(layer, recipe, saved_weights(checkpoint)) {
  // Summing them anew would round otherwise than the last step did.
  const Tensor& magnitudes = weights_.magnitudes();
  slice_write_in_place(magnitudes, checkpoint.tensor("magnitudes", magnitudes.shape(), DType::f32));
  weights_.update_scale();
  begin_turn(timetable_.turn(steps_done - 1));
  checkpoint.load(optimizer_state());
}

void LayerTrainer::save(FileContents& contents) const {
  for (const Tile& tile : weights_.tiles()) {
    contents.add(name_of(tile), tile.shape, DType::f32,
                 [this, &tile] { return weights_.read(tile); });
  }
  contents.add("magnitudes", weights_.magnitudes().shape(), DType::f32,
               [this] { return weights_.magnitudes(); });
  contents.add(optimizer_state());
}

std::vector<NamedParameter> LayerTrainer::optimizer_state() const {
  std::vector<NamedParameter> all;
  const auto add = [&](const auto& owner, const std::vector<NamedParameter>& state) {
    for (const auto& [name, value] : state)
      all.push_back({fmt::format("adam.{}.{}", owner, name), value});
  };
  for (size_t index = 0; index < optimizers_.size(); ++index) {
    if (optimizers_[index]) add(index, optimizers_[index]->state());
  }
  if (bias_optimizer_) add("bias", bias_optimizer_->state());
  if (head_optimizer_) add("head", head_optimizer_->state());
  return all;
}

void LayerTrainer::begin_turn(int64_t turn) {
  const bool is_first = turn_ < 0;
  turn_ = turn;
  const bool keeps_state = recipe_.schedule == Schedule::freeze;
  if (keeps_state && !is_first) return;

  // The old block goes before the new one comes, so that the two are never in memory together.
  for (const Tile& tile : weights_.tiles()) {
    optimizers_[tile.index].reset();
    weights_.release(tile);
  }
  bias_rows_ = {0, layer_.geometry().outputs};
  for (const Tile& tile : weights_.tiles()) {
    if (!keeps_state && !timetable_.learns(tile.block, turn)) continue;
    optimizers_[tile.index] = layer_.optimizer_for(weights_.acquire(tile));
    if (!keeps_state) bias_rows_ = timetable_.rows(tile.block);
  }
  bias_ = Parameter(slice(layer_.bias(), 0, bias_rows_.start, bias_rows_.stop));
  std::vector<Parameter> small = taped_;
  small.push_back(bias_);
  bias_optimizer_.emplace(small);
}

Tensor LayerTrainer::step(Tensor x, const Tensor& labels, int64_t step) {
  if (timetable_.turn(step) != turn_) begin_turn(timetable_.turn(step));
  // A plain mean at first, so that the starting value leaves no trace in a short run.
  const double share = std::max(kScaleMomentum, 1 / static_cast<double>(step + 1));
  const auto noise = [&](const Tensor& like, double deviation, int64_t stream) {
    const Seed seed{recipe_.seed.value, recipe_.seed.stream + static_cast<uint64_t>(stream)};
    return like.context().random(like.shape(), Distribution::normal(0, deviation), seed);
  };
  if (recipe_.input_noise > 0) x = x + noise(x, recipe_.input_noise, 2 * step);

  // The tape starts at z: the product before it is of bits, and its gradient is taken by tiles.
  Tensor loss;
  Tensor dz;
  std::vector<Gradients::Entry> small;
  std::vector<Gradients::Entry> head;
  {
    Tensor z = layer_.sums(x);
    if (recipe_.sum_noise > 0) z = z + noise(z, recipe_.sum_noise, 2 * step + 1) * mean(abs(z));
    z.set_requires_grad();
    const Tape tape;
    loss = layer_.loss(z, labels, share);
    const Gradients gradients = tape.gradients(loss);
    dz = gradients[z];
    for (const Parameter& parameter : taped_) {
      small.push_back({parameter, gradients[parameter]});
    }
    if (head_optimizer_) {
      head = {{layer_.head(), gradients[layer_.head()]},
              {layer_.head_bias(), gradients[layer_.head_bias()]}};
    }
  }
  if (head_optimizer_) {
    head_optimizer_->set_learning_rate(kHeadRateShare * timetable_.learning_rate(step));
    head_optimizer_->step(Gradients(std::move(head)));
  }
  update_weights(x, dz, step);

  small.push_back({bias_, sum(slice(dz, 1, bias_rows_.start, bias_rows_.stop), {0})});
  if (bias_optimizer_) {
    bias_optimizer_->set_learning_rate(timetable_.learning_rate(step));
    bias_optimizer_->step(Gradients(std::move(small)));
  }
  clamp_in_place(bias_, -1, 1);
  slice_write_in_place(layer_.bias(), bias_, {bias_rows_.start});
  return loss;
}

void LayerTrainer::update_weights(const Tensor& x, const Tensor& dz, int64_t step) {
  const double learning_rate = timetable_.learning_rate(step);
  const std::vector<Tile>& tiles = weights_.tiles();
  Tensor input;
  int64_t block = -1;
  for (size_t done = 0; done < tiles.size(); ++done) {
    // Back and forth, so that each step starts with the tiles that are still in the cache.
    const Tile& tile = tiles[step % 2 == 0 ? done : tiles.size() - 1 - done];
    const std::unique_ptr<PartOptimizer>& adam = optimizers_[tile.index];
    if (!adam || !timetable_.learns(tile.block, turn_)) continue;
    if (tile.block != block) {
      input = {};
      input = layer_.block_input(x, tile.columns);
      block = tile.block;
    }
    adam->step(slice(dz, 1, tile.rows.start, tile.rows.stop), input, learning_rate);
  }
  weights_.update_scale();
}

}  // namespace ferrule::tinyfoa
