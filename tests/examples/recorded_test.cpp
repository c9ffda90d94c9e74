#include "cnn.hpp"
#include "support/tensors.hpp"

using namespace ferrule;

namespace recorded_test {

std::vector<double> values_of(const Tensor& tensor) {
  const std::vector<float> values = tensor.to_vector();
  return {values.begin(), values.end()};
}

}  // namespace recorded_test

BOOST_AUTO_TEST_SUITE(recorded_test)

BOOST_AUTO_TEST_CASE(graphviz_shows_ops_attributes_and_sources) {
  const Context context = test::context();
  const Tensor x = context.ones({1, 1, 4, 4});
  const Tensor weight = context.ones({2, 1, 3, 3}).set_requires_grad();
  const Tape tape;
  const Tensor y = conv2d(x, weight, {}, {.padding = {1, 0}});
  clamp_in_place(cast(y, DType::f16), -0.5, 2);
  BOOST_TEST(tape.to_graphviz({{weight, "weight"}, {context.ones({}), "unused"}}) ==
             R"(digraph tape {
  node [shape=box];
  v0 [label="f32[1, 1, 4, 4]", shape=ellipse];
  v1 [label="weight\nf32[2, 1, 3, 3]\nrequires grad", shape=ellipse, style=filled];
  v2 [label="conv2d\nstride = [1, 1]\npadding = [1, 0]\ndilation = [1, 1]\ngroups = 1\nf32[1, 2, 4, 2]"];
  v3 [label="cast\nf16[1, 2, 4, 2]"];
  v4 [label="clamp (in place)\nmin = -0.5\nmax = 2\nf16[1, 2, 4, 2]"];
  v0 -> v2 [label="0"];
  v1 -> v2 [label="1"];
  v2 -> v3;
  v3 -> v4;
}
)");
}

BOOST_AUTO_TEST_CASE(graphviz_escapes_labels) {
  const Tensor x = test::context().ones({2});
  const Tape tape;
  abs(x);
  const std::string graph = tape.to_graphviz({{x, "a \"b\" \\N &lt;\tgröße\nc\\"}});
  BOOST_TEST(graph.find(R"(v0 [label="a \"b\" \\N &amp;lt; größe\nc\\\nf32[2]")") !=
             std::string::npos);
}

BOOST_AUTO_TEST_CASE(a_network_replays_on_another_backend_as_it_runs_there) {
  const Shape shape{3, 1, cnn::kSide, cnn::kSide};
  for (const auto& [from, to] : {std::pair{"reference", "highway"}, {"highway", "reference"}}) {
    const Context source = Context::open({.chain = {from}});
    const Context target = Context::open({.chain = {to}});
    const nn::Layer network = cnn::make_network(source);
    const nn::Layer twin = cnn::make_network(target);
    for (const auto& [name, parameter] : network.named_parameters()) {
      twin.parameter(name).assign(parameter);
    }

    const Tensor recorded = source.random(shape);
    Tape tape;
    const Tensor logits = network(recorded);
    tape.stop();

    const Tensor fresh = target.random(shape, Distribution::normal(0, 1));
    const Tensor replayed = tape.replay(target, {{recorded, fresh}}, {logits}).at(0);
    BOOST_CHECK(replayed.context() == target);
    CHECK_VALUES(replayed, values_of(twin(fresh)));
    BOOST_CHECK(values_of(replayed) != values_of(logits));
  }
}

BOOST_AUTO_TEST_SUITE_END()
