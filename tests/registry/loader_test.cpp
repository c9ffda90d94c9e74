#include "registry/loader.hpp"

#include <link.h>

#include <algorithm>
#include <cstring>
#include <thread>

#include "ferrule/error.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

using namespace ferrule;
using namespace ferrule::registry;
using namespace ferrule::test;
namespace fs = std::filesystem;

namespace loader_test {

fs::path sample(const std::string& variant) {
  return build_dir() / "tests/plugins" / ("libsample_" + variant + ".so");
}

Plugin load(const fs::path& library) {
  return load_plugin({.name = "mine", .candidates = {library}});
}

Plugin load_bytes(const std::string& bytes) { return load(TempDir().write("libx.so", bytes)); }

template <class Change>
std::string with_header(const Change& change) {
  std::string bytes = read_file(sample("good"));
  ElfW(Ehdr) header;
  std::memcpy(&header, bytes.data(), sizeof header);
  change(header);
  std::memcpy(bytes.data(), &header, sizeof header);
  return bytes;
}

}  // namespace loader_test

BOOST_AUTO_TEST_SUITE(loader_test)

BOOST_AUTO_TEST_CASE(loads_the_first_candidate_that_exists) {
  const Plugin plugin = load_plugin(
      {.name = "mine", .candidates = {sample("absent"), sample("good"), sample("shorter")}});
  BOOST_TEST(plugin.library == sample("good"));
  BOOST_TEST(plugin.descriptor.name == "sample");
  BOOST_TEST(plugin.descriptor.version == "2.5");
  for (const FerruleKernel kernel : plugin.kernels) {
    BOOST_TEST(kernel(nullptr, nullptr) == FERRULE_OUT_OF_MEMORY);
  }
}

BOOST_AUTO_TEST_CASE(a_broken_candidate_is_not_replaced_by_the_next) {
  CHECK_ERROR(InputError,
              load_plugin({.name = "mine", .candidates = {sample("no_entry"), sample("good")}}),
              "cannot load backend \"mine\" from " + sample("no_entry").string());
}

BOOST_AUTO_TEST_CASE(a_missing_library_lists_the_paths_tried) {
  const BackendEntry entry{
      .name = "mine", .candidates = {sample("a"), sample("b")}, .origin = "my.toml:3"};
  CHECK_ERROR(InputError, load_plugin(entry),
              "\"mine\" (my.toml:3): library not found; tried " + sample("a").string() + ", " +
                  sample("b").string());
  CHECK_ERROR(InputError, load_plugin({.name = "mine"}), "it names no library");
}

BOOST_AUTO_TEST_CASE(shorter_tables_are_filled_with_zeros) {
  const Plugin plugin = load(sample("shorter"));
  BOOST_CHECK(plugin.descriptor.target == nullptr);
  BOOST_TEST(plugin.descriptor.version == "unknown");
  BOOST_TEST(std::ranges::count(plugin.kernels, nullptr) == 2);
  BOOST_CHECK(plugin.kernels[FERRULE_OP_COUNT - 3] != nullptr);
}

BOOST_AUTO_TEST_CASE(longer_tables_are_cut) {
  const Plugin plugin = load(sample("longer"));
  BOOST_TEST(plugin.descriptor.abi_minor == FERRULE_ABI_MINOR + 1);
  BOOST_TEST(plugin.descriptor.struct_size == sizeof(FerrulePlugin));
  BOOST_TEST(plugin.descriptor.target(nullptr) == "sample target");
  BOOST_TEST(std::ranges::count(plugin.kernels, nullptr) == 0);
}

BOOST_AUTO_TEST_CASE(a_faulty_plugin_is_refused_with_its_cause) {
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"wrong_major", "ABI version 99.7, but this Ferrule has 1."},
      {"no_entry", "not a Ferrule plugin"},
      {"unresolved", "refused it: " + sample("unresolved").string() +
                         ": undefined symbol: function_that_nobody_defines"},
      {"null_descriptor", "returned no descriptor"},
      {"no_name", "has no name"},
      {"no_ops", "has no ops table"},
      {"no_supports", "has no supports function"},
      {"no_descriptor_size", "set it to sizeof(FerrulePlugin)"},
      {"no_table_size", "set it to sizeof(FerruleTensorOps)"},
  };
  for (const auto& fault : faults) {
    CHECK_ERROR(InputError, load(sample(fault.first)), fault.second);
    BOOST_CHECK_THROW(load(sample(fault.first)), InputError);
  }
}

BOOST_AUTO_TEST_CASE(a_partial_copy_is_refused_at_any_length) {
  const std::string whole = read_file(sample("good"));
  const std::string sectionless = with_header([](auto& header) { header.e_shnum = 0; });
  BOOST_TEST(load_bytes(sectionless).descriptor.name == "sample");
  CHECK_ERROR(InputError, load_bytes(sectionless.substr(0, 4096)), "truncated");
  for (size_t length = SELFMAG; length < whole.size(); length += (length / 8) + 1) {
    CHECK_ERROR(InputError, load_bytes(whole.substr(0, length)), "truncated");
  }
  CHECK_ERROR(InputError, load_bytes(whole.substr(0, whole.size() - 1)), "truncated");
  CHECK_ERROR(InputError, load_bytes(whole.substr(0, 4096).append(whole.size() - 4096, '\0')),
              "damaged");
}

BOOST_AUTO_TEST_CASE(a_library_for_another_machine_is_named) {
  CHECK_ERROR(InputError,
              load_bytes(with_header([](auto& header) { header.e_machine = EM_PPC64; })),
              "another CPU (PowerPC64, but");
  CHECK_ERROR(InputError,
              load_bytes(with_header([](auto& header) { header.e_ident[EI_CLASS] = ELFCLASS32; })),
              "32-bit, but this program is 64-bit");
  CHECK_ERROR(InputError,
              load_bytes(with_header([](auto& header) { header.e_ident[EI_DATA] = ELFDATA2MSB; })),
              "big-endian");
}

BOOST_AUTO_TEST_CASE(other_kinds_of_file_are_named) {
  CHECK_ERROR(InputError, load_bytes(""), "it is empty");
  CHECK_ERROR(InputError, load_bytes("<html>"), "not an ELF shared library");
  CHECK_ERROR(InputError, load_bytes("MZ"), "a Windows binary");
  CHECK_ERROR(InputError, load_bytes("!<arch>\n"), "a static library");
  CHECK_ERROR(InputError, load_bytes("version https://git-lfs.github.com/spec/v1\n"),
              "Git LFS pointer");
  CHECK_ERROR(InputError, load_bytes(with_header([](auto& header) { header.e_type = ET_REL; })),
              "-shared");
  const TempDir folder;
  CHECK_ERROR(InputError, load(folder.path()), "it is a directory");
  fs::create_symlink(folder.path() / "gone", folder.path() / "link.so");
  CHECK_ERROR(InputError, load(folder.path() / "link.so"), "a link to nothing");
}

BOOST_AUTO_TEST_CASE(racing_loads_share_one_library_that_stays_loaded) {
  const TempDir folder;
  const fs::path library = folder.write("libx.so", read_file(sample("good")));
  std::array<FerruleKernel, 4> kernels{};
  {
    std::vector<std::jthread> threads;
    threads.reserve(kernels.size());
    for (FerruleKernel& kernel : kernels) {
      threads.emplace_back([&, slot = &kernel] { *slot = load(library).kernels[0]; });
    }
  }
  BOOST_TEST(std::ranges::count(kernels, kernels[0]) == 4);
  BOOST_TEST(kernels[0](nullptr, nullptr) == FERRULE_OUT_OF_MEMORY);
}

BOOST_AUTO_TEST_CASE(op_names_and_ids_agree) {
  BOOST_TEST(op_name(FERRULE_OP_ABS) == "abs");
  for (uint32_t op = 0; op < FERRULE_OP_COUNT; ++op) BOOST_TEST(op_id(op_name(op)) == op);
  CHECK_ERROR(InputError, op_id("clmap"), "did you mean \"clamp\"?");
  CHECK_ERROR(InputError, op_name(FERRULE_OP_COUNT), "no op has the id");
}

BOOST_AUTO_TEST_SUITE_END()
