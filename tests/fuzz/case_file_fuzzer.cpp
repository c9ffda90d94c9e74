// A case file. Most attributes are read only as the op is called, so the case also runs, on the
// void backend.
#include <set>

#include "cases/case_file.hpp"
#include "cases/case_file_contents.hpp"
#include "ferrule/plan.hpp"
#include "fuzz/tensor_files.hpp"
#include "support/files.hpp"

namespace ferrule::fuzz {
namespace {

constexpr size_t kLargestSeed = 4'096;

/// Keeps the smallest file of each op.
void offer(std::map<std::string, std::string>& smallest, const std::string& file) {
  if (file.size() > kLargestSeed) return;
  const Metadata metadata = read_safetensors(reference(), scratch_file("seed", file)).metadata();
  std::string& kept = smallest[metadata.at("op") + (metadata.contains("layout") ? " saved" : "")];
  if (kept.empty() || file.size() < kept.size()) kept = file;
}

/// What a failed check saves, for the first case of each slot.
std::vector<std::string> saved_cases() {
  std::vector<std::string> files;
  std::set<uint32_t> slots;
  for (const conformance::Case& builtin : conformance::builtin_cases()) {
    if (slots.contains(builtin.slot)) continue;
    const conformance::Sample sample = builtin.make(reference(), 0);
    if (sample.refused) continue;
    slots.insert(builtin.slot);
    files.push_back(test::read_file(conformance::save_case(
        scratch_folder(), "saved", sample, conformance::expect(reference(), sample))));
  }
  return files;
}

}  // namespace

std::vector<std::string> seeds() {
  std::map<std::string, std::string> smallest;
  for (const std::string& file : fixtures("cases", ".safetensors")) offer(smallest, file);
  for (const std::string& file : saved_cases()) offer(smallest, file);
  std::vector<std::string> inputs;
  inputs.reserve(smallest.size());
  for (const auto& [op, file] : smallest) inputs.push_back(without_length(file));
  return inputs;
}

void test_input(std::string_view bytes) {
  static const Planner planner;
  const std::string path = scratch_file("input.safetensors", with_length(bytes));
  conformance::Result result;
  conformance::run_case(conformance::read_case(path, reference()), planner.context(), result);
  if (result.check == "case file") throw InputError(result.message);
}

}  // namespace ferrule::fuzz
