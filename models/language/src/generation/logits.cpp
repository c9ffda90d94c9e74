#include "generation/logits.hpp"

#include "ferrule/io.hpp"

namespace ferrule::language {
namespace {

std::vector<float> values_of(const Tensor& logits) {
  if (!logits.defined()) return {};
  std::vector<float> values = logits.to_vector();
  check_mapped_files();
  return values;
}

}  // namespace

std::vector<float> read_logits(Sequence& sequence, std::span<const Token> tokens,
                               Sequence::Logits wanted) {
  const Tensor ids =
      sequence.model().context().from_data({std::ssize(tokens)}, DType::i32, std::as_bytes(tokens));
  return values_of(sequence.feed(ids, wanted));
}

std::vector<float> read_logits(Sequence& sequence, const Tensor& embeddings,
                               Sequence::Logits wanted) {
  return values_of(sequence.feed_embeddings(embeddings, wanted));
}

}  // namespace ferrule::language
