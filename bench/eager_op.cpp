// Repeats one op on 8 elements. Run it twice under `valgrind --tool=callgrind`, with two counts:
// the difference in instructions, over the difference in counts, is the cost of one op.
#include <algorithm>
#include <charconv>
#include <iostream>
#include <string_view>

#include "ferrule/context.hpp"
#include "ferrule/ops.hpp"

namespace {

using namespace ferrule;

struct Loop {
  std::string_view name;
  void (*run)(const Tensor& x, const Tensor& y, uint64_t count);
};

template <class Op>
constexpr Loop loop(std::string_view name, Op /*op*/) {
  return {name, [](const Tensor& x, const Tensor& y, uint64_t count) {
            for (uint64_t done = 0; done < count; ++done) Op()(x, y);
          }};
}

using In = const Tensor&;
constexpr std::array kLoops{
    loop("abs", [](In x, In) { abs(x); }),
    loop("sign", [](In x, In) { sign(x); }),
    loop("clamp", [](In x, In) { clamp(x, -1, 1); }),
    loop("lt", [](In x, In) { lt(x, 0.5); }),
    loop("ge", [](In x, In) { ge(x, 0.5); }),
    loop("relu", [](In x, In) { relu(x); }),
    loop("exp", [](In x, In) { exp(x); }),
    loop("gelu", [](In x, In) { gelu(x); }),
    loop("add", [](In x, In y) { add(x, y); }),
    loop("mul", [](In x, In y) { mul(x, y); }),
    loop("add_number", [](In x, In) { add(x, 1); }),
    loop("clamp_in_place", [](In x, In) { clamp_in_place(x, -1, 1); }),
    loop("where", [](In x, In y) { where(x, x, y); }),
    loop("cast", [](In x, In) { cast(x, DType::i32); }),
    loop("reshape", [](In x, In) { reshape(x, {2, 4}); }),
    loop("softmax", [](In x, In) { softmax(x); }),
    loop("rms_norm", [](In x, In y) { rms_norm(x, y); }),
    loop("sum", [](In x, In) { sum(x); }),
};

bool parse(std::string_view text, uint64_t& count) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  return error == std::errc() && end == text.end();
}

int usage() {
  std::cerr << "usage: ferrule_eager_op OP COUNT\nOP is one of:";
  for (const Loop& known : kLoops) std::cerr << ' ' << known.name;
  std::cerr << '\n';
  return 2;
}

}  // namespace

int main(int argc, char** argv) try {
  uint64_t count = 0;
  if (argc != 3 || !parse(argv[2], count)) return usage();
  const auto* chosen = std::ranges::find(kLoops, std::string_view(argv[1]), &Loop::name);
  if (chosen == kLoops.end()) return usage();

  const Context context = Context::open();
  const Tensor x = context.from_data({8}, {-4, -3, -2, -1, 0, 1, 2, 3});
  const Tensor y = context.from_data({8}, {1, 2, 3, 4, 5, 6, 7, 8});
  chosen->run(x, y, count);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "ferrule_eager_op: " << error.what() << '\n';
  return 1;
}
