#include "end_tokens.hpp"

#include <algorithm>

namespace ferrule::tokenizer {
namespace {

std::vector<Token> find_each(const Vocabulary& vocabulary,
                             std::initializer_list<std::string_view> spellings) {
  std::vector<Token> tokens;
  for (const std::string_view spelling : spellings) {
    if (const Token token = vocabulary.find(spelling); token != kNoToken) tokens.push_back(token);
  }
  return tokens;
}

/// To Gemma and Qwen, </s> is a tag of HTML.
bool is_end_of_sequence(const Definition& definition, Token closing_s) {
  return definition.vocabulary.kind(closing_s) == TokenKind::kSpecial ||
         definition.begin_token == definition.vocabulary.find("<s>");
}

}  // namespace

std::vector<Token> spelled_as_ends(const Definition& definition) {
  const Vocabulary& vocabulary = definition.vocabulary;
  std::vector<Token> tokens = find_each(vocabulary, {"<|im_end|>",
                                                     "<|eot_id|>",
                                                     "<|eom_id|>",
                                                     "<|eot|>",
                                                     "<|end_of_text|>",
                                                     "<|endoftext|>",
                                                     "<|return|>",
                                                     "<|call|>",
                                                     "<|calls|>",
                                                     "<|flush|>",
                                                     "<|assistant_end|>",
                                                     "<|tools_suffix|>",
                                                     "<eos>",
                                                     "<end_of_turn>",
                                                     "<turn|>",
                                                     "<|tool_response>",
                                                     "<end_of_utterance>",
                                                     "<EOT>",
                                                     "_<EOT>",
                                                     "\u2581<EOT>",
                                                     "[EOT]",
                                                     "[EOS]",
                                                     "[e~[",
                                                     "<\uFF5Cend\u2581of\u2581sentence\uFF5C>"});
  // Where tool calls have ends of their own, <|end|> only parts the messages of one turn.
  const bool parts_messages = !find_each(vocabulary, {"<|call|>", "<|calls|>"}).empty() &&
                              !find_each(vocabulary, {"<|return|>", "<|flush|>"}).empty();
  if (const Token end = vocabulary.find("<|end|>"); end != kNoToken && !parts_messages) {
    tokens.push_back(end);
  }
  if (const Token end = vocabulary.find("</s>");
      end != kNoToken && is_end_of_sequence(definition, end)) {
    tokens.push_back(end);
  }
  return tokens;
}

std::vector<Token> spelled_as_infill_ends(const Vocabulary& vocabulary) {
  return find_each(vocabulary,
                   {"<|fim_pad|>", "<fim-pad>", "<fim_pad>", "<PAD>", "[PAD]", "<|fim_repo|>",
                    "<|repo_name|>", "<fim-repo>", "<REPO>", "<reponame>", "<|file_sep|>"});
}

void complete_end_tokens(Definition& definition) {
  std::vector<Token> candidates = std::move(definition.end_tokens);
  std::ranges::copy(spelled_as_ends(definition), std::back_inserter(candidates));
  definition.end_tokens.clear();
  for (const Token token : candidates) {
    if (std::ranges::count(definition.end_tokens, token) == 0) {
      definition.end_tokens.push_back(token);
    }
  }
}

}  // namespace ferrule::tokenizer
