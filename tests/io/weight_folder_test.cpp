#include "ferrule/gguf.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

using namespace ferrule;

namespace weight_folder_test {

struct Fixture : test::TempDir {
  void write_shard(const std::string& file, const std::vector<std::string>& names) const {
    std::vector<NamedTensor> tensors;
    tensors.reserve(names.size());
    for (const std::string& name : names) tensors.push_back({name, context.zeros({2})});
    write_safetensors(path() / file, tensors);
  }
  std::vector<TensorFile> open() const { return open_weight_folder(context, path()); }
  std::vector<TensorFile> open_with_index(const std::string& members) const {
    write("model.safetensors.index.json", R"({"metadata": {}, "weight_map": {)" + members + "}}");
    return open();
  }

  Context context = test::context();
};

}  // namespace weight_folder_test

BOOST_FIXTURE_TEST_SUITE(weight_folder_test, Fixture)

BOOST_AUTO_TEST_CASE(one_file) {
  write_shard("model.safetensors", {"a"});
  BOOST_REQUIRE(open().size() == 1);
  BOOST_TEST(open()[0].contains("a"));
}

BOOST_AUTO_TEST_CASE(shards_which_may_be_links) {
  write_shard("one", {"a", "c"});
  write_shard("blob", {"b"});
  std::filesystem::create_symlink(path() / "blob", path() / "two");
  const std::vector<TensorFile> shards = open_with_index(R"("a": "one", "b": "two", "c": "one")");
  BOOST_REQUIRE(shards.size() == 2);
  BOOST_TEST((shards[0].contains("a") && shards[0].contains("c") && shards[1].contains("b")));
}

BOOST_AUTO_TEST_CASE(the_index_must_fit_its_shards) {
  write_shard("one", {"a"});
  CHECK_ERROR(InputError, open_with_index(R"("a": "one", "b": "two")"),
              R"(shard "two" is missing)");
  CHECK_ERROR(InputError, open_with_index(R"("a": "one", "b": "one")"),
              R"(tensor "b" in the shard "one")");
  write_shard("two", {"a", "b"});
  CHECK_ERROR(InputError, open_with_index(R"("a": "one", "b": "two")"), R"(tensor "a" is in both)");
  CHECK_ERROR(InputError, open_with_index(""), "weight_map");
  write("model.safetensors.index.json", "version https://git-lfs.github.com/spec/v1\n");
  CHECK_ERROR(InputError, open(), "Git LFS pointer");
  const auto index = write("model.safetensors.index.json", std::string("\xFF\xFE{\0", 4));
  CHECK_ERROR(InputError, open(), "index.json:1: the text is not UTF-8");
  std::filesystem::resize_file(index, 100'000'001);
  CHECK_ERROR(InputError, open(), "it has 100000001 bytes, and the limit is 100000000");
}

BOOST_AUTO_TEST_CASE(shards_stay_in_the_folder) {
  for (const std::string name : {R"("../one")", R"("/one")", R"("..")", R"("a\u0000")", "1"}) {
    CHECK_ERROR(InputError, open_with_index(R"("a": )" + name),
                "the name of a file in this folder");
  }
}

BOOST_AUTO_TEST_CASE(says_what_the_folder_has_instead) {
  CHECK_ERROR(InputError, open_weight_folder(context, path() / "absent"), "No such file");
  CHECK_ERROR(InputError, open(), "neither model.safetensors nor model.safetensors.index.json");
  write("pytorch_model.bin", "");
  CHECK_ERROR(InputError, open(), R"("pytorch_model.bin", a Python pickle)");
  write("model-00001-of-00002.safetensors", "");
  CHECK_ERROR(InputError, open(), "which lists the shards");
  write("a.gguf", "");
  CHECK_ERROR(InputError, open(), R"(name a GGUF file in it, such as "a.gguf")");
}

BOOST_AUTO_TEST_SUITE_END()
