// Chooses backends at run time: records a network once, and replays it on each one that is named.
// Usage: backends [NAME_OR_LIBRARY...]
#include <ferrule/ferrule.hpp>
#include <iostream>

using namespace ferrule;

int main(int argc, char** argv) try {
  std::vector<std::string> names(argv + 1, argv + argc);
  if (names.empty()) names = {"highway", "void"};

  const Context reference = Context::open({.chain = {"reference"}});
  const nn::Layer network =
      nn::sequential(reference, nn::input({32}), nn::dense(64), nn::relu(), nn::dense(4));
  Tape tape;
  const Tensor expected = network(reference.random({8, 32}));
  tape.stop();

  for (const std::string& name : names) {
    // Whatever the first backend lacks falls back to the next.
    std::vector<std::string> chain{name};
    if (name != "reference") chain.emplace_back("reference");
    const Context context = Context::open({.chain = chain});
    const Tensor result = tape.replay(context, {}, {expected})[0];

    std::cout << name << ": " << to_string(result);
    if (context.holds_values()) {
      const float difference = amax(abs(result.to(reference) - expected)).item();
      std::cout << (difference < 1e-5 ? " agrees with" : " differs from") << " reference";
    }
    std::cout << '\n';
    for (const OpStatistics& op : context.op_statistics()) {
      std::cout << "  " << op.calls << " x " << op.op << " on " << op.backend << '\n';
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
