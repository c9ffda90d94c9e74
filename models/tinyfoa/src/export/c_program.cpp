#include "export/c_program.hpp"

#include "export/c_text.hpp"

namespace ferrule::tinyfoa {

void CProgram::use(const CPart& part) {
  if (!used_.insert(part.text.data()).second) return;
  functions.append("\n").append(part.text);
  code_bytes += part.code_bytes;
}

std::string CProgram::floats(const std::string& name, const Tensor& values) {
  const std::vector<float> all = values.to_vector();
  constants += fmt::format("\nstatic const float {}[{}] = {{", name, all.size());
  CList items(constants);
  for (const float value : all) items.add(c_float(value));
  constants += "\n};\n";
  constant_bytes += all.size() * sizeof(float);
  return name;
}

std::string CProgram::bits(const std::string& name, const Tensor& values, bool pads_rows) {
  constexpr int64_t kBits = 32;
  std::vector<uint8_t> bytes(values.byte_size());
  values.read_bytes(std::as_writable_bytes(std::span(bytes)));
  const int64_t length = values.shape(-1);
  const int64_t rows = values.shape().element_count() / length;
  const int64_t stride = pads_rows ? (length + kBits - 1) / kBits * kBits : length;
  std::vector<uint32_t> words((rows * stride + kBits - 1) / kBits);
  for (int64_t row = 0; row < rows; ++row) {
    const uint8_t* stored = bytes.data() + row * (std::ssize(bytes) / rows);
    for (int64_t index = 0, at = row * stride; index < length; ++index, ++at) {
      words[at / kBits] |= (stored[index / 8] >> (index % 8) & 1U) << (at % kBits);
    }
  }
  constants += fmt::format("\nstatic const uint32_t {}[{}] = {{", name, words.size());
  CList items(constants);
  for (const uint32_t word : words) items.add(fmt::format("{:#010x}", word));
  constants += "\n};\n";
  constant_bytes += words.size() * sizeof(uint32_t);
  return name;
}

void CProgram::list(const std::string& declaration, const std::vector<std::string>& items,
                    size_t bytes) {
  constants += "\n" + declaration + " = {";
  CList lines(constants);
  for (const std::string& item : items) lines.add(item);
  constants += "\n};\n";
  constant_bytes += bytes;
}

std::string CProgram::buffer(std::string_view type, const std::string& name, int64_t count) {
  buffers += fmt::format("static {} {}[{}];\n", type, name, count);
  buffer_bytes += count * sizeof(float);
  return name;
}

}  // namespace ferrule::tinyfoa
