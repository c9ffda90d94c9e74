// Embeds sentences with all-MiniLM-L6-v2, and prints the cosine similarity of each pair.
// FOLDER has tokenizer.json and onnx/model.onnx, of Hugging Face's Xenova/all-MiniLM-L6-v2.
// Usage: sentence_embeddings FOLDER SENTENCE...
#include <cstdio>
#include <ferrule/ferrule.hpp>
#include <ferrule/hardware.hpp>
#include <ferrule/onnx.hpp>
#include <ferrule/tokenizer.hpp>

using namespace ferrule;

namespace {

/// The length that the model was trained with.
constexpr int64_t kMostTokens = 256;

/// A unit vector for each sentence: the mean of its tokens' last hidden states.
Tensor embed(const Context& context, const std::string& folder, std::span<char*> sentences) {
  const Tokenizer tokenizer = Tokenizer::open(folder + "/tokenizer.json");
  std::vector<std::vector<Token>> texts;
  int64_t length = 0;
  for (const char* sentence : sentences) {
    std::vector<Token>& tokens = texts.emplace_back(tokenizer.encode(sentence));
    // A long one keeps its closing token.
    if (std::ssize(tokens) > kMostTokens)
      tokens.erase(tokens.begin() + kMostTokens - 1, tokens.end() - 1);
    length = std::max(length, std::ssize(tokens));
  }
  std::vector<Token> ids;
  std::vector<int32_t> is_token;
  for (const std::vector<Token>& tokens : texts) {
    for (int64_t place = 0; place < length; ++place) {
      is_token.push_back(place < std::ssize(tokens) ? 1 : 0);
      ids.push_back(place < std::ssize(tokens) ? tokens[place] : 0);
    }
  }

  // A model reads its integers on the host, even if it runs on a device.
  const Context host = host_context(context);
  const Shape shape{std::ssize(texts), length};
  const Tensor mask = host.from_data(shape, is_token);
  const nn::Layer encoder = onnx::load(context, folder + "/onnx/model.onnx");
  const Tensor states = encoder(host.from_data(shape, ids), mask, host.zeros(shape, DType::i32));
  const Tensor sums = sum(states * unsqueeze(cast(mask, DType::f32), 2).to(context), {1});
  return sums * rsqrt(sum(sums * sums, {1}, true));
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) throw InputError("usage: sentence_embeddings FOLDER SENTENCE...");
  const std::span sentences(argv + 2, argv + argc);
  const Tensor embeddings = embed(Context::open(), argv[1], sentences);
  const std::vector<float> similarities = matmul(embeddings, transpose(embeddings)).to_vector();
  for (size_t row = 0; row < sentences.size(); ++row) {
    for (size_t column = 0; column < sentences.size(); ++column) {
      std::printf("%6.3f ", similarities[row * sentences.size() + column]);
    }
    std::printf(" %s\n", sentences[row]);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
