// A program may set any locale, and files must mean the same in it.
#include <locale>

#include "ferrule/io.hpp"
#include "ferrule/registry.hpp"
#include "ferrule/tinyfoa.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

using namespace ferrule;

namespace turkish_test {

struct Turkish : test::TempDir {
  Turkish() { std::locale::global(std::locale("tr_TR.UTF-8")); }
  ~Turkish() { std::locale::global(std::locale::classic()); }

  const Context context = test::context();
};

bool contains(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

}  // namespace turkish_test

BOOST_FIXTURE_TEST_SUITE(turkish_test, Turkish)

BOOST_AUTO_TEST_CASE(tensor_files_keep_their_spelling) {
  const Tensor counts = context.full({1000}, 7, DType::i32);
  const std::string safetensors = path() / "counts.safetensors";
  write_safetensors(safetensors, {{"counts", counts}});
  BOOST_TEST(contains(test::read_file(safetensors), R"("dtype":"I32","shape":[1000])"));
  BOOST_TEST(read_safetensors(context, safetensors).tensor("counts").to_vector<int32_t>() ==
             std::vector(1000, 7));

  const std::string npy = path() / "counts.npy";
  write_npy(npy, counts);
  BOOST_TEST(contains(test::read_file(npy), "(1000,)"));
  BOOST_TEST(read_npy(context, npy).to_vector<int32_t>() == std::vector(1000, 7));
}

BOOST_AUTO_TEST_CASE(a_plugin_gets_numbers_as_they_were_typed) {
  const Registry registry =
      Registry::load(write("my.toml", "[backends.void.options]\nshare = 0.25\ncount = 12000\n"));
  BOOST_TEST(registry.backend("void").options.at("share") == "0.25");
  BOOST_TEST(registry.backend("void").options.at("count") == "12000");
}

BOOST_AUTO_TEST_CASE(a_table_is_read_learnt_and_saved) {
  const auto data = tinyfoa::open_dataset(
      write("WALKS.CSV", "ID,a,b,KIND\n1,1.5,0.125,walk\n2,-2.25,1e3,run\n3,3,4,walk\n"));
  const std::vector<int64_t> rows{0, 1};
  const Tensor samples = data->read(context, rows).samples;
  CHECK_VALUES(samples, {1.5, 0.125, -2.25, 1000});

  const auto network =
      tinyfoa::train(context, *data, nullptr, {.layers = 1, .width = 1024, .epochs = 1});
  const std::string model = path() / "model.safetensors";
  network.save(model);
  BOOST_TEST(read_safetensors(context, model).metadata().at("widths") == "1024");
  BOOST_TEST(tinyfoa::Network::load(context, model).logits(samples).to_vector() ==
             network.logits(samples).to_vector());
}

BOOST_AUTO_TEST_SUITE_END()
