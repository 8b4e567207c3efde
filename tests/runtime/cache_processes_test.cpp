// Many processes on one cache: faults, kills and pauses. They compile with real NVRTC.
#include <csignal>
#include <list>
#include <random>
#include <thread>

#include "runtime/cache/pruning.h"
#include "runtime/poll.h"
#include "tests/support/child.h"
#include "tests/support/entries.h"
#include "tests/support/harness.h"

namespace warpfold::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using nlohmann::json;
using runtime::EntryState;

constexpr int kProcesses = 32;

struct SharedCache : TemporaryCache {
  [[nodiscard]] Words child(const Words& role, const Words& environment = {}) const {
    return joined(joined(joined({"WARPFOLD_CACHE_MAX_WAIT=5min"}, environment),
                         {"WARPFOLD_CACHE_DIR=" + cache.directory().string(), WF_CHILD}),
                  role);
  }

  [[nodiscard]] json fetch(const Words& environment = {}, const std::string& manner = "") const {
    return Child(child({"fetch", manner}, environment)).report();
  }

  static std::string fault(std::string_view call, int error) {
    return fmt::format("CHILD_FAULT={} {}", call, error);
  }

  void check_only_entry(const json& report) const {
    CHECK(names() == std::set{report["key"].get<std::string>() + ".wfk"});
    CHECK(count(EntryState::kValid) == 1);
  }

  void check_works_in_memory(const json& report, const std::string& named) const {
    CHECK(report["compiles"] == 1);
    REQUIRE(report["warnings"].size() == 1);
    CHECK(contains(report["warnings"][0].get<std::string>(), named));
    CHECK(names().empty());
  }
};

TEST_CASE_FIXTURE(SharedCache, "32 processes with one cold key compile it once") {
  std::list<Child> children;
  while (children.size() < kProcesses) children.emplace_back(child({"fetch"}));
  int compiles = 0;
  for (Child& each : children) compiles += each.report()["compiles"].get<int>();
  CHECK(compiles == 1);
  check_only_entry(children.front().report());
}

TEST_CASE_FIXTURE(SharedCache, "they all succeed through ENOENT, ESTALE and EBUSY") {
  constexpr std::array kCalls{"open", "read", "rename", "flock", "close"};
  constexpr std::array kErrors{ENOENT, ESTALE, EBUSY};
  std::list<Child> children;
  for (std::size_t i = 0; i < kProcesses; ++i) {
    children.emplace_back(
        child({"fetch"}, {fault(kCalls[i % kCalls.size()], kErrors[i % kErrors.size()])}));
  }
  int faults = 0;
  for (Child& each : children) {
    CHECK(each.report()["binary"] == children.front().report()["binary"]);
    faults += each.report()["faults"].get<int>();
  }
  CHECK(faults >= kProcesses / 4);
  check_only_entry(children.front().report());
}

TEST_CASE_FIXTURE(SharedCache, "a process that is killed in its compile holds nobody up") {
  Child first(child({"fetch", "stop"}));
  REQUIRE(first.wait_until_stopped());
  CHECK(names().size() == 1);
  Child second(child({"fetch"}));
  first.send(SIGKILL);
  const json report = second.report();
  CHECK((report["compiles"] == 1 && !report.contains("gave_up")));
  check_only_entry(report);
}

TEST_CASE_FIXTURE(SharedCache,
                  "one that is paused there holds others up for a bounded time, and may go on") {
  Child first(child({"fetch", "stop"}));
  REQUIRE(first.wait_until_stopped());
  const json second = fetch({"WARPFOLD_CACHE_MAX_WAIT=1s"});
  CHECK((second["compiles"] == 1 && second.contains("gave_up")));

  // Any use of a lock would count as a fault.
  const json warm = fetch({fault("flock", EIO)});
  CHECK((warm["hits"] == 1 && warm["faults"] == 0));
  first.send(SIGCONT);
  CHECK(first.report()["binary"] == second["binary"]);
  check_only_entry(second);
}

TEST_CASE_FIXTURE(SharedCache,
                  "another install path and working directory give a hit, without loading NVRTC") {
  const json first = fetch();
  CHECK(first["nvrtc"] == true);
  fs::copy_file(WF_CHILD, parent.path() / "elsewhere");
  const json second =
      Child({"-C", parent.path(), "WARPFOLD_CACHE_DIR=not yet/made", "./elsewhere", "fetch"})
          .report();
  CHECK(second["key"] == first["key"]);
  CHECK((second["compiles"] == 0 && second["nvrtc"] == false));
}

TEST_CASE_FIXTURE(
    SharedCache,
    "a full disk, a quota or a size limit gives one warning, and leaves no part of a file") {
  for (const std::string& each :
       {fault("write", ENOSPC), fault("close", EDQUOT), fault("open", EROFS)}) {
    check_works_in_memory(fetch({each}), cache.directory());
  }
  check_works_in_memory(fetch({}, "small-files"), "File too large");
}

TEST_CASE_FIXTURE(SharedCache, "so does a missing HOME") {
  check_works_in_memory(
      Child({"-u", "HOME", "-u", "XDG_CACHE_HOME", "-u", "WARPFOLD_CACHE_DIR", WF_CHILD, "fetch"})
          .report(),
      "set WARPFOLD_CACHE_DIR");
}

TEST_CASE_FIXTURE(SharedCache, "so does a read-only directory, which still gives hits") {
  const auto open_to_all = [&](int mode) {
    runtime::make_directories(cache.directory());
    fs::permissions(parent.path(), fs::perms(0755));
    fs::permissions(cache.directory().parent_path(), fs::perms(0755));
    fs::permissions(cache.directory(), fs::perms(mode));
  };
  open_to_all(0555);
  check_works_in_memory(fetch({}, "unprivileged"), cache.directory());
  open_to_all(0755);
  fs::permissions(cache.path_of(fetch()["key"]), fs::perms(0444));
  open_to_all(0555);
  const json report = fetch({}, "unprivileged");
  CHECK((report["hits"] == 1 && report["warnings"].empty()));
  open_to_all(0);
  const json shut =
      fetch({"WARPFOLD_CACHE_ON_DISK=0", "WARPFOLD_CACHE_LAYERS=" + cache.directory().string()},
            "unprivileged");
  CHECK(contains(shut["warnings"].at(0).get<std::string>(),
                 "Permission denied; that cache layer is skipped"));
  open_to_all(0755);
}

TEST_CASE_FIXTURE(SharedCache,
                  "500 entries go through caps of 1 MiB and 50 while another process reads") {
  const runtime::Amount cap{1 << 20, 50};
  const std::set<std::string> unrelated{"notes.txt", "kernel.wfk", sample_entry(0).key};
  runtime::make_directories(cache.directory());
  for (const std::string& name : unrelated) {
    runtime::write_file_atomically(cache.directory() / name, {"mine"});
    set_age(cache.directory() / name, 1000h);
  }
  runtime::CapKeeper keeper(cache, cap);
  const auto insert = [&](int number) {
    // The first half is bound by the count, and the second by the size.
    const runtime::Entry entry = sample_entry(number, number < 250 ? 1000 : 50'000);
    keeper.after_store(entry.key, cache.store(entry));
    return !runtime::amount_of(cache.survey()).exceeds(cap);
  };
  insert(0);
  Child reader(child({"read"}));
  REQUIRE(reader.wait_until_stopped());
  reader.send(SIGCONT);
  int within = 0;
  for (int number = 0; number < 500; ++number) within += insert(number) ? 1 : 0;
  reader.send(SIGUSR1);
  CHECK(within == 500);
  CHECK(reader.report() > 0);
  CHECK(cache.survey().size() >= 15);
  CHECK(names().size() == count(EntryState::kValid) + unrelated.size());
  CHECK(std::ranges::includes(names(), unrelated));
}

TEST_CASE_FIXTURE(SharedCache,
                  "32 processes killed at random while they fill and prune leave no bad entry") {
  std::mt19937 random(7);
  std::vector<std::unique_ptr<Child>> children(kProcesses);
  const auto start = [&](std::unique_ptr<Child>& slot) {
    slot = std::make_unique<Child>(
        child({"churn", std::to_string(random() % 1000)}, {"WARPFOLD_CACHE_MAX_ENTRIES=12"}));
  };
  const auto kill = [&](Child& victim) {
    victim.send(SIGKILL);
    const runtime::ProcessResult result = victim.wait();
    CHECK_MESSAGE(result.exit_code == 128 + SIGKILL, result.errors);
  };
  for (auto& slot : children) start(slot);
  REQUIRE(runtime::poll_until(120s, [&] { return cache.survey().size() >= 10; }));
  for (int round = 0; round < 64; ++round) {
    std::this_thread::sleep_for(1ms * (random() % 40));
    auto& slot = children[random() % kProcesses];
    kill(*slot);
    start(slot);
  }
  for (auto& slot : children) kill(*slot);

  const std::size_t entries = cache.survey().size();
  CHECK(entries > 0);
  CHECK(count(EntryState::kValid) == entries);
  cache.remove_leftovers(runtime::FileTime::max());
  CHECK(names().size() == entries);
  CHECK(fetch()["warnings"].empty());
}

}  // namespace
}  // namespace warpfold::test
