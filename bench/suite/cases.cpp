#include "suite/cases.hpp"

#include <fnmatch.h>

#include "base/refuse.hpp"
#include "base/text.hpp"
#include "suite/workloads.hpp"

namespace ferrule::bench {
namespace {

/// The stem, and then each stage's first convolution, its others and its shortcut.
constexpr Convolution kResNet18[] = {
    {3, 224, 64, 7, 2},   {64, 56, 64, 3, 1},   {64, 56, 128, 3, 2},  {128, 28, 128, 3, 1},
    {64, 56, 128, 1, 2},  {128, 28, 256, 3, 2}, {256, 14, 256, 3, 1}, {128, 28, 256, 1, 2},
    {256, 14, 512, 3, 2}, {512, 7, 512, 3, 1},  {256, 14, 512, 1, 2}};
constexpr int64_t kConvBatch = 8;

Case elementwise_case(const std::string& op, const Elements& elements) {
  const std::vector<Case> cases = elementwise_cases(elements);
  return *std::ranges::find(cases, op, &Case::op);
}

std::vector<Case> all_cases() {
  using enum DType;
  std::vector<Case> all;
  const auto add = [&](const char* group, const std::vector<Case>& cases) {
    for (const Case& item : cases) all.emplace_back(item).name = group + ("/" + item.name);
  };
  const auto add_tenfold = [&](const Case& small, Case large) {
    large.tenth = "scaling/" + small.name;
    add("scaling", {small, large});
  };

  add("linear",
      {linear_case({1024, 1024, 1024}), linear_case({100, 2000, 2000}),
       linear_case({2000, 100, 2000}), linear_case({1, 4096, 4096}), linear_case({64, 64, 64})});
  for (const Convolution& layer : kResNet18) add("conv", {conv_case(Pass::forward, 1, layer)});
  for (const Pass pass : {Pass::forward, Pass::input_grad, Pass::weight_grad}) {
    for (const Convolution& layer : kResNet18) {
      add("conv", {conv_case(pass, kConvBatch, layer)});
    }
  }
  for (const Elements elements : {Elements{"1e3", 1}, {"1e6", 1000}, {"3e7", 30'000}}) {
    add("elementwise", elementwise_cases(elements));
  }
  for (const DType dtype : {q4_k, q6_k, q8_0, iq4_xs, iq4_nl, iq2_xs}) {
    add("quantized",
        {uncached_linear_case({1, 4096, 4096, dtype}), uncached_linear_case({4, 4096, 4096, dtype}),
         linear_case({128, 4096, 4096, dtype})});
  }
  add("transformer", {attention_case(1, 128), attention_case(1, 4096), attention_case(128, 128),
                      attention_case(512, 512)});
  add("binary",
      {linear_case({1, 2048, 2000, bits, bits}), linear_case({100, 2048, 2000, bits, bits}),
       linear_case({100, 768, 2000, bits, f32})});
  add("training", {cnn_step_case(1), cnn_step_case(64)});

  add_tenfold(linear_case({200, 2000, 2000}), linear_case({2000, 2000, 2000}));
  add_tenfold(linear_case({32, 4096, 4096, q4_k}), linear_case({320, 4096, 4096, q4_k}));
  add_tenfold(linear_case({200, 2048, 2000, bits, bits}),
              linear_case({2000, 2048, 2000, bits, bits}));
  add_tenfold(conv_case(Pass::forward, 4, kResNet18[3]),
              conv_case(Pass::forward, 40, kResNet18[3]));
  for (const char* op : {"add", "softmax"}) {
    add_tenfold(elementwise_case(op, {"1e7", 10'000}), elementwise_case(op, {"1e8", 100'000}));
  }
  add_tenfold(attention_case(1, 1000), attention_case(1, 10'000));
  add_tenfold(cnn_step_case(64), cnn_step_case(640));
  return all;
}

bool matches(const std::string& glob, const Case& item) {
  const auto fits = [&](const std::string& text) {
    return fnmatch(glob.c_str(), text.c_str(), 0) == 0;
  };
  return fits(item.name) || std::ranges::any_of(split_text(item.name, '/'), fits);
}

}  // namespace

std::vector<Case> select_cases(const std::vector<std::string>& globs) {
  std::vector<Case> cases = all_cases();
  if (globs.empty()) return cases;
  for (const std::string& glob : globs) {
    if (std::ranges::any_of(cases, [&](const Case& item) { return matches(glob, item); })) continue;
    refuse("no case matches {}; `ferrule bench --list` names them", in_quotes(glob));
  }
  std::erase_if(cases, [&](const Case& item) {
    return std::ranges::none_of(globs,
                                [&](const std::string& glob) { return matches(glob, item); });
  });
  return cases;
}

}  // namespace ferrule::bench
