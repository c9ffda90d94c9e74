#include <dlfcn.h>
#include <sys/stat.h>

#include <algorithm>

#include "installation.hpp"

using namespace ferrule;
using namespace ferrule::test;
namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;
using Options = std::map<std::string, std::string>;

BOOST_FIXTURE_TEST_SUITE(layers_test, Installation)

BOOST_AUTO_TEST_CASE(shipped_registry_names_the_plugins_beside_it) {
  const Registry registry = load();
  BOOST_TEST(registry.chain == Names({"highway", "reference"}));
  BOOST_TEST(registry.threads == 0);
  BOOST_TEST(registry.routes.empty());
  for (const std::string name : {"highway", "reference", "void"}) {
    BOOST_TEST(registry.backend(name).candidates ==
               Paths({installed / ("libferrule_" + name + ".so")}));
  }
}

BOOST_AUTO_TEST_CASE(drop_ins_come_after_the_installation_and_before_the_user) {
  folder.write(installed / "backends.d/a.toml", "chain = ['void']\nthreads = 1");
  const fs::path given = folder.write("given.toml", "chain = ['highway']\nthreads = 2");
  const auto loaded = [&] { return registry::load_registry(installed, {}, {}, {given}); };
  BOOST_TEST(loaded().threads == 2);

  const std::string named = folder.write("first.toml", "threads = 3").string() + ":" +
                            folder.write("second.toml", "threads = 4").string();
  const ScopedVariable drop_ins("FERRULE_DROP_INS", named.c_str());
  const ScopedVariable xdg("XDG_CONFIG_HOME", (root / "xdg").c_str());
  folder.write("xdg/ferrule/backends.toml", "chain = ['reference']");
  BOOST_TEST(loaded().threads == 4);
  BOOST_TEST(loaded().chain == Names({"reference"}));

  const ScopedVariable missing("FERRULE_DROP_INS", "nowhere.toml");
  CHECK_ERROR(InputError, load(), "$FERRULE_DROP_INS");
}

BOOST_AUTO_TEST_CASE(each_layer_overrides_the_ones_before) {
  folder.write(installed / "backends.d/20-b.toml", "chain = ['void']\nthreads = 2");
  folder.write(installed / "backends.d/10-a.toml", "chain = ['highway']\nthreads = 1");
  folder.write(installed / "backends.d/30-c.toml.dpkg-old", "not TOML");
  folder.write(installed / "backends.d/.#20-b.toml", "not TOML");
  BOOST_TEST(load().chain == Names({"void"}));

  const ScopedVariable xdg("XDG_CONFIG_HOME", (root / "xdg").c_str());
  folder.write("xdg/ferrule/backends.toml", "chain = ['reference']");
  BOOST_TEST(load().chain == Names({"reference"}));
  BOOST_TEST(load().threads == 2);

  const fs::path named = folder.write("named.toml", "chain = ['void', 'highway']\nthreads = 3");
  const ScopedVariable config("FERRULE_CONFIG", named.c_str());
  BOOST_TEST(load().chain == Names({"void", "highway"}));
  BOOST_TEST(load_text("chain = ['highway']").chain == Names({"highway"}));
  BOOST_TEST(load_text("").threads == 2);  // The argument replaces the variable.

  const ScopedVariable backend("FERRULE_BACKEND", "reference, void");
  BOOST_TEST(load_text("chain = ['highway']").chain == Names({"reference", "void"}));
  BOOST_TEST(load({}, {"highway"}).chain == Names({"highway"}));
}

BOOST_AUTO_TEST_CASE(a_drop_in_may_be_named_in_capitals) {
  folder.write(installed / "backends.d/ACME.TOML", "threads = 3");
  BOOST_TEST(load().threads == 3);
}

BOOST_AUTO_TEST_CASE(a_pipe_that_nobody_named_is_not_waited_for) {
  const fs::path pipe = folder.write(installed / "backends.d/a.toml", "");
  fs::remove(pipe);
  BOOST_REQUIRE(mkfifo(pipe.c_str(), 0600) == 0);
  CHECK_ERROR(InputError, load(), "a.toml: it is a pipe");
}

BOOST_AUTO_TEST_CASE(tables_merge_by_key) {
  folder.write(installed / "backends.d/a.toml",
               "backends.highway.options = {a = 1, b = 2}\nroute = {abs = 'void', sign = 'void'}");
  const Registry registry =
      load_text("[route]\nsign = 'reference'\n[backends.highway.options]\nb = 3");
  const BackendEntry& highway = registry.backend("highway");
  BOOST_CHECK(highway.options == Options({{"a", "1"}, {"b", "3"}}));
  BOOST_TEST(highway.candidates == Paths({installed / "libferrule_highway.so"}));
  BOOST_TEST(highway.origin == (root / "my.toml:4").string());
  BOOST_CHECK(registry.routes == Options({{"abs", "void"}, {"sign", "reference"}}));
}

BOOST_AUTO_TEST_CASE(a_later_layer_may_define_a_name) {
  folder.write(installed / "backends.d/a.toml",
               "chain = ['mine']\nroute.abs = 'mine'\nbackends.mine.options.fast = true");
  const Registry registry = load_text("backends.mine.library = 'libs/libmine.so'");
  BOOST_TEST(registry.chain == Names({"mine"}));
  BOOST_TEST(registry.routes.at("abs") == "mine");
  BOOST_TEST(registry.backend("mine").options.at("fast") == "true");
  BOOST_TEST(registry.backend("mine").candidates == Paths({root / "libs/libmine.so"}));
}

BOOST_AUTO_TEST_CASE(home_serves_for_the_user_file_and_for_a_tilde) {
  const ScopedVariable home("HOME", (root / "home").c_str());
  folder.write("home/.config/ferrule/backends.toml", "backends.mine.library = '~/libmine.so'");
  for (const char* unusable : {static_cast<const char*>(nullptr), "", "relative"}) {
    const ScopedVariable xdg("XDG_CONFIG_HOME", unusable);
    BOOST_TEST(load().backend("mine").candidates == Paths({root / "home/libmine.so"}));
  }
  folder.write("home/mine.toml", "threads = 5");
  BOOST_TEST(load("~/mine.toml").threads == 5);
  const ScopedVariable no_home("HOME", nullptr);
  CHECK_ERROR(InputError, load_text("backends.a.library = '~/a.so'"),
              "my.toml:1: cannot expand ~/a.so");
}

BOOST_AUTO_TEST_CASE(the_current_directory_is_never_searched) {
  for (const std::string place : {"", "ferrule/", ".config/ferrule/"}) {
    folder.write("elsewhere/" + place + "backends.toml", "threads = 7");
  }
  const ScopedVariable xdg("XDG_CONFIG_HOME", ".");
  const ScopedVariable home("HOME", "");
  const ScopedVariable search("LD_LIBRARY_PATH", ":.:lib");
  const Registry registry = load_text("backends.mine.library = 'mine'");
  BOOST_TEST(registry.threads == 0);
  for (const fs::path& candidate : registry.backend("mine").candidates) {
    BOOST_TEST(candidate.is_absolute());
    BOOST_TEST(!candidate.string().starts_with((root / "elsewhere").string()));
  }
}

BOOST_AUTO_TEST_CASE(a_bare_name_is_searched_for) {
  const ScopedVariable search("LD_LIBRARY_PATH", "/opt/vendor");
  const auto candidates = [&](const std::string& library) {
    return load_text("backends.x.library = '" + library + "'").backend("x").candidates;
  };
  Paths first = candidates("x");
  BOOST_TEST(first.back() == "/usr/lib/libx.so");
  first.resize(6);
  BOOST_TEST(first == Paths({root / "x.so", root / "libx.so", installed / "x.so",
                             installed / "libx.so", "/opt/vendor/x.so", "/opt/vendor/libx.so"}));
  BOOST_TEST(candidates("libx")[0] == root / "libx.so");
  BOOST_TEST(candidates("libx.so.1")[0] == root / "libx.so.1");
  BOOST_TEST(std::ranges::count(candidates("liberty"), root / "libliberty.so") == 1);
}

BOOST_AUTO_TEST_CASE(a_parent_step_follows_links) {
  folder.write("real/conf/my.toml", "backends.x.library = '../libx.so'");
  fs::create_directory_symlink(root / "real/conf", root / "link");
  BOOST_TEST(load("../link/my.toml").backend("x").candidates == Paths({root / "real/libx.so"}));
}

BOOST_AUTO_TEST_CASE(a_named_file_must_be_there) {
  CHECK_ERROR(InputError, load("absent.toml"),
              (root / "elsewhere/absent.toml: No such file").string());
  CHECK_ERROR(InputError, load(root), "it is a directory");
  const ScopedVariable config("FERRULE_CONFIG", "absent.toml");
  CHECK_ERROR(InputError, load(), "$FERRULE_CONFIG: cannot read the registry file");
}

BOOST_AUTO_TEST_CASE(a_user_file_that_cannot_be_read_is_not_skipped) {
  const ScopedVariable xdg("XDG_CONFIG_HOME", root.c_str());
  fs::create_directory(root / "ferrule");
  fs::create_symlink(root / "gone", root / "ferrule/backends.toml");
  CHECK_ERROR(InputError, load(), "ferrule/backends.toml: No such file");
}

BOOST_AUTO_TEST_CASE(a_missing_installation_is_named_when_it_matters) {
  fs::remove_all(installed);
  CHECK_ERROR(InputError, load(), (installed / "backends.toml is missing").string());
  CHECK_ERROR(InputError, load({}, {"highway"}), (installed / "backends.toml is missing").string());
  BOOST_TEST(load_text("chain = ['x']\nbackends.x.library = 'x'").chain == Names({"x"}));
}

BOOST_AUTO_TEST_CASE(a_moved_library_finds_the_registry_beside_its_real_file) {
  fs::copy_file(build_dir() / "tests/plugins/libregistry_probe.so", root / "lib/libprobe.so");
  folder.write(installed / "backends.d/mark.toml", "threads = 77");
  fs::create_symlink(root / "lib/libprobe.so", "liblink.so");
  void* library = dlopen("./liblink.so", RTLD_NOW);
  BOOST_REQUIRE(library != nullptr);
  fs::current_path(root);
  BOOST_TEST(reinterpret_cast<int (*)()>(dlsym(library, "registry_threads"))() == 77);
}

BOOST_AUTO_TEST_CASE(a_path_in_a_chain_gets_its_own_entry) {
  Registry registry = load();
  const std::string first = root / "elsewhere/highway";
  const std::string second = root / "elsewhere/libx.so";
  registry.set_chain({"./highway", "libx.so", "highway"});
  BOOST_TEST(registry.chain == Names({first, second, "highway"}));
  BOOST_TEST(registry.backend(first).candidates == Paths({first}));
  registry.set_chain({second});
  BOOST_TEST(registry.backends.size() == load().backends.size() + 2);
}

BOOST_AUTO_TEST_CASE(a_bad_chain_changes_nothing) {
  Registry registry = load();
  CHECK_ERROR(InputError, registry.set_chain({"a.so", "refrence"}), R"(did you mean "reference"?)");
  CHECK_ERROR(InputError, registry.set_chain({"a.so", "./a.so"}), "twice");
  CHECK_ERROR(InputError, registry.set_chain({}), "the chain is empty");
  BOOST_TEST(registry.chain == Names({"highway", "reference"}));
  BOOST_TEST(registry.backends.size() == load().backends.size());
  const ScopedVariable backend("FERRULE_BACKEND", "highway,");
  CHECK_ERROR(InputError, load(), "$FERRULE_BACKEND: the chain has an empty name");
}

BOOST_AUTO_TEST_SUITE_END()
