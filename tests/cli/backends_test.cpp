#include <boost/test/unit_test.hpp>
#include <nlohmann/json.hpp>

#include "run.hpp"
#include "support/files.hpp"

using namespace ferrule::test;
using nlohmann::json;

namespace backends_test {

json entry(const json& listing, const std::string& name) {
  for (const json& backend : listing.at("backends")) {
    if (backend.at("name") == name) return backend;
  }
  throw std::runtime_error("no entry " + name + " in " + listing.dump());
}

}  // namespace backends_test

BOOST_AUTO_TEST_SUITE(backends_test)

BOOST_AUTO_TEST_CASE(lists_every_entry_as_json) {
  const Outcome outcome = run_ferrule({"backends", "--json"});
  BOOST_TEST(outcome.status == 0);
  const json listing = json::parse(outcome.out);
  BOOST_TEST(listing.at("chain").dump() == R"(["highway","reference"])");
  for (const std::string name : {"highway", "reference", "void"}) {
    const json backend = entry(listing, name);
    const std::filesystem::path library = backend.at("library").get<std::string>();
    BOOST_TEST(library.is_absolute());
    BOOST_TEST(equivalent(library, build_dir() / "lib/ferrule" / ("libferrule_" + name + ".so")));
    BOOST_TEST(backend.at("loaded").get<bool>());
    BOOST_TEST(backend.at("error").is_null());
    check_contains(backend.at("ops").dump(), R"("clamp")");
  }
  BOOST_TEST(!entry(listing, "highway").at("target").get<std::string>().empty());
}

BOOST_AUTO_TEST_CASE(what_a_plugin_prints_stays_out_of_json) {
  const Outcome outcome = run_ferrule(
      {"backends", "--json", "--backend", build_dir() / "tests/plugins/libcli_idle.so"});
  BOOST_TEST(json::accept(outcome.out), outcome.out);
  check_contains(outcome.err, "idle: loaded");
}

BOOST_AUTO_TEST_CASE(shows_the_chain_and_routes) {
  const TempDir folder;
  const std::string config = folder.write("routes.toml", "[route]\nlinear = \"highway\"\n");
  const Outcome text = run_ferrule({"backends", "--config", config, "--backend", "reference"});
  BOOST_TEST(text.status == 0);
  for (const char* part :
       {"libferrule_void.so", "ABI 1.", "chain: reference\n", "route: linear on highway\n"}) {
    check_contains(text.out, part);
  }
  const json listing = json::parse(run_ferrule({"backends", "--config", config, "--json"}).out);
  BOOST_TEST(listing.at("routes").dump() == R"({"linear":"highway"})");
  check_refused({"backends", "--backend", "hihgway"}, "highway");
  check_refused({"backends", "--config", folder.path() / "absent.toml"}, "absent.toml");
}

BOOST_AUTO_TEST_CASE(a_broken_library_is_explained_and_hides_no_other) {
  const TempDir folder;
  const std::string whole = read_file(build_dir() / "lib/ferrule/libferrule_reference.so");
  folder.write("truncated.so", whole.substr(0, whole.size() / 2));
  folder.write("text.so", "This is a text file, with a name like that of a shared library.\n");
  folder.write("foreign.so", read_file(build_dir() / "tests/plugins/libsample_no_entry.so"));

  for (const auto& [file, cause] :
       std::vector<std::pair<std::string, std::string>>{{"missing.so", "not found"},
                                                        {"truncated.so", "it is truncated"},
                                                        {"text.so", "not an ELF"},
                                                        {"foreign.so", "not a Ferrule plugin"}}) {
    BOOST_TEST_INFO_SCOPE(file);
    const std::string config =
        folder.write("broken.toml", "[backends.broken]\nlibrary = \"./" + file + "\"\n");
    const Outcome unused = run_ferrule({"backends", "--config", config});
    BOOST_TEST(unused.status == 0);
    check_contains(unused.out, cause);

    const Outcome chained =
        run_ferrule({"backends", "--config", config, "--backend", "broken,reference", "--json"});
    BOOST_TEST(chained.status == 2);
    check_contains(chained.err, cause);
    const json listing = json::parse(chained.out);
    const json broken = entry(listing, "broken");
    BOOST_TEST(!broken.at("loaded").get<bool>());
    check_contains(broken.at("library"), file);
    check_contains(broken.at("error"), cause);
    BOOST_TEST(entry(listing, "reference").at("loaded").get<bool>());

    check_refused({"train", "--data", "x", "--config", config, "--backend", "broken,reference"},
                  cause);
  }
}

BOOST_AUTO_TEST_CASE(json_survives_a_path_that_is_not_utf8) {
  const TempDir folder;
  const Outcome outcome =
      run_ferrule({"backends", "--json", "--backend", folder.path() / "\"\xff.so"});
  BOOST_TEST(outcome.status == 2);
  check_contains(json::parse(outcome.out).at("chain").at(0), "\"\xef\xbf\xbd.so");
}

BOOST_AUTO_TEST_SUITE_END()
