#include "generation/logits.hpp"

#include "ferrule/io.hpp"

namespace ferrule::language {

std::vector<float> read_logits(Sequence& sequence, std::span<const Token> tokens,
                               Sequence::Logits wanted) {
  const Tensor ids =
      sequence.model().context().from_data({std::ssize(tokens)}, DType::i32, std::as_bytes(tokens));
  const Tensor logits = sequence.feed(ids, wanted);
  if (!logits.defined()) return {};
  std::vector<float> values = logits.to_vector();
  check_mapped_files();
  return values;
}

}  // namespace ferrule::language
