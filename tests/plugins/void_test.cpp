#include <boost/test/unit_test.hpp>

#include "raw_plugin.hpp"

BOOST_AUTO_TEST_SUITE(void_test)

BOOST_AUTO_TEST_CASE(every_op_is_accepted_and_touches_no_memory) {
  FerruleTensor huge = raw::tensor(nullptr, FERRULE_F32, {int64_t{1} << 40});
  huge.memory = FERRULE_MEMORY_NONE;
  for (uint32_t op = 0; op < FERRULE_OP_COUNT; ++op) {
    BOOST_TEST(raw::run(raw::load("void"), op, {huge}, {huge}).status == FERRULE_OK);
  }
}

BOOST_AUTO_TEST_CASE(memory_takes_values_and_gives_none_back) {
  const FerrulePlugin& plugin = raw::load("void");
  BOOST_TEST(plugin.find_extension(nullptr, FERRULE_VARIANTS_EXTENSION) == nullptr);
  const auto* memory = static_cast<const FerruleMemoryExtension*>(
      plugin.find_extension(nullptr, FERRULE_MEMORY_EXTENSION));
  BOOST_TEST_REQUIRE(memory != nullptr);
  BOOST_TEST(memory->memory == uint32_t{FERRULE_MEMORY_NONE});

  std::array<char, 256> message{};
  FerruleError error = {.text = message.data(), .capacity = message.size()};
  float value = 1;
  void* buffer = &value;
  BOOST_TEST(memory->allocate(nullptr, uint64_t{1} << 60, &buffer, &error) == FERRULE_OK);
  BOOST_TEST(buffer == nullptr);
  BOOST_TEST(memory->copy_in(nullptr, buffer, 0, &value, sizeof value, &error) == FERRULE_OK);
  BOOST_TEST(memory->synchronize(nullptr, &error) == FERRULE_OK);
  BOOST_TEST(memory->copy_out(nullptr, buffer, 0, &value, sizeof value, &error) ==
             FERRULE_INVALID_ARGUMENT);
  BOOST_TEST(
      std::string(message.data()).starts_with("the void backend holds shapes and no values"));
  memory->release(nullptr, buffer);
}

BOOST_AUTO_TEST_SUITE_END()
