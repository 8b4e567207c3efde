// Warpfold as a guest in a process: signals, forks, locales and the exit.
#include "tests/support/child.h"
#include "tests/support/harness.h"

namespace warpfold::test {
namespace {

using nlohmann::json;

Words playing(const std::string& role, const Words& environment = {}) {
  return joined(environment,
                {on_gpu() ? "WARPFOLD_DEVICE=cuda" : "WARPFOLD_DEVICE=emulator", WF_CHILD, role});
}

TEST_CASE(
    "signals reach the host's handlers all through a first compile, and leave them as they were") {
  CHECK(Child(playing("signals")).report() ==
        json{{"intact", 3}, {"handled", true}, {"compiled", true}});
}

TEST_CASE("a fork before the first use works, on both sides") {
  CHECK(Child(playing("fork-first")).report() == json{6, 6});
}

TEST_CASE("after it the child gets an error that names the fork, whatever locks were held") {
  const runtime::TemporaryDirectory cold;
  CHECK(Child(playing("fork-busy", {"WARPFOLD_CACHE_DIR=" + cold.path().string()})).report() == 20);
}

TEST_CASE("a process may exit with work queued, and an engine and a plan in globals") {
  Child child(playing("exit-busy"));
  CHECK(child.report() > 0);
  CHECK(child.wait().errors.empty());
}

TEST_CASE("or while threads compile, and a compile after NVRTC's end is a plain error") {
  for (int round = 0; round < 10; ++round) CHECK(Child(playing("exit-compiling")).report() == true);
}

TEST_CASE("neither the library nor a compile for a named architecture loads the driver") {
  const runtime::TemporaryDirectory cache;
  const Words tripwire{"LD_LIBRARY_PATH=" WF_TRIPWIRE,
                       "WARPFOLD_CACHE_DIR=" + cache.path().string()};
  CHECK(Child(joined(tripwire, {WF_CHILD, "fetch"})).report()["compiles"] == 1);
  CHECK(Child(joined(tripwire, {"WARPFOLD_DEVICE=cuda", WF_CHILD, "calls"})).wait().exit_code ==
        99);
}

TEST_CASE("under de_DE the source, the key, the cubin and the result are as under C" *
          doctest::skip(!std::filesystem::exists("/usr/share/i18n/locales/de_DE"))) {
  const runtime::TemporaryDirectory locales;
  REQUIRE(runtime::run_process(
              {"localedef", "-i", "de_DE", "-f", "ISO-8859-15", locales.path() / "de_DE"})
              .exit_code == 0);
  json plain = Child(playing("locale", {"LC_ALL=C"})).report();
  json german =
      Child(playing("locale", {"LC_ALL=de_DE", "LOCPATH=" + locales.path().string()})).report();
  CHECK((plain["point"] == "." && german["point"] == ","));
  CHECK(german["entry"] == plain["entry"]);
  CHECK(german["size"] == "1.5 GiB");
  CHECK(german["seeded"] == 1.25);
}

}  // namespace
}  // namespace warpfold::test
