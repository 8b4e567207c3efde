// Where a kernel comes from, with real NVRTC and no GPU.
#include "runtime/cache/kernel_store.h"

#include <pthread.h>

#include <thread>

#include "runtime/backend.h"
#include "runtime/cache/bundle.h"
#include "runtime/cuda/nvrtc_compiler.h"
#include "runtime/cuda/nvrtc_recipe.h"
#include "tests/support/entries.h"
#include "tests/support/harness.h"

namespace warpfold::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using runtime::Entry;

struct Outcome {
  Entry entry;
  std::uint64_t compiles = 0;
  std::uint64_t bad_entries = 0;
  std::vector<std::string> warnings;
};

struct Store : TemporaryCache {
  runtime::DiskCache layer{parent.path() / "layer"};

  // As a new process would.
  Outcome fetch(
      CacheOptions options = {}, int number = 1, int architecture = 90,
      const runtime::UseEntry& check = [](const Entry&) {}) const {
    if (options.directory.empty()) options.directory = cache.directory();
    Outcome outcome;
    runtime::KernelStore store(runtime::resolve_settings(options),
                               [&](LogLevel level, std::string_view text) {
                                 if (level == LogLevel::kWarning)
                                   outcome.warnings.emplace_back(text);
                               });
    store.fetch(runtime::NvrtcCompiler(std::nullopt), tiny_kernel(number), architecture,
                [&](const Entry& entry) {
                  check(entry);
                  outcome.entry = entry;
                });
    outcome.compiles = store.compiles();
    outcome.bad_entries = store.bad_entries();
    CHECK(store.misses() == outcome.compiles);
    CHECK(store.disk_hits() == 1 - outcome.compiles);
    CHECK((store.compile_seconds() > 0) == (outcome.compiles != 0));
    return outcome;
  }

  // Kernel 1, as if another NVRTC had built it.
  [[nodiscard]] Entry from_other_nvrtc(int version) const {
    Entry entry =
        runtime::entry_for(tiny_kernel(1), runtime::nvrtc_recipe(version, "other", {true, 90}), 90);
    entry.binary = fetch({.on_disk = false}).entry.binary;
    return entry;
  }
};

TEST_CASE_FIXTURE(Store, "a damaged entry is a miss, never reaches the driver, and is rebuilt") {
  const Entry good = fetch().entry;
  const fs::path path = cache.path_of(good.key);
  const std::string bytes = read_file(path);
  const auto flipped = [&](std::size_t at) {
    return std::string(bytes).replace(at, 1, 1, char(bytes[at] ^ 2));
  };
  CHECK(fetch().compiles == 0);
  for (const std::string& damaged : {std::string(), bytes.substr(0, bytes.size() / 2),
                                     flipped(bytes.size() - 100), flipped(8)}) {
    runtime::write_file_atomically(path, {damaged});
    const Outcome outcome = fetch({}, 1, 90, [&](const Entry& entry) { CHECK((entry == good)); });
    CHECK((outcome.compiles == 1 && outcome.bad_entries == 1));
    CHECK(outcome.warnings.empty());
    CHECK((read_file(path) == bytes));
  }
}

TEST_CASE_FIXTURE(Store, "so is a sound entry that the device refuses") {
  Entry bad = fetch().entry;
  bad.binary.code = "nonsense";
  cache.store(bad);
  int refusals = 0;
  const auto device = [&](const Entry& entry) {
    if (entry.binary.code != "nonsense") return;
    ++refusals;
    throw runtime::BadBinary("an invalid image");
  };
  check_error([&] { fetch({.no_compile = true}, 1, 90, device); }, ErrorCode::kNotCached,
              "an invalid image");
  CHECK(fetch({}, 1, 90, device).compiles == 1);
  CHECK(fetch({}, 1, 90, device).compiles == 0);
  CHECK(refusals == 2);

  // A fault of the device says nothing against the entry.
  const auto broken = [](const Entry&) { throw Error(ErrorCode::kDevice, "an illegal address"); };
  check_error([&] { fetch({.no_compile = true}, 1, 90, broken); }, ErrorCode::kDevice,
              "illegal address");
}

TEST_CASE_FIXTURE(Store, "another NVRTC's entry serves only where nothing can be compiled") {
  const Entry other = from_other_nvrtc(12040);
  cache.store(other);
  CHECK(fetch({.no_compile = true}).entry.key == other.key);
  {
    const ScopedVariable none("WARPFOLD_NVRTC", parent.path());
    CHECK(fetch().entry.key == other.key);
    check_error([&] { fetch({}, 2); }, ErrorCode::kNoCompiler,
                "tiny kernel 2 for sm_90 is not in the cache");
    const ScopedVariable broken("WARPFOLD_NVRTC", "libm.so.6");
    CHECK(fetch().entry.key == other.key);
  }
  CHECK(fetch().compiles == 1);
  CHECK(count(runtime::EntryState::kValid) == 2);
}

TEST_CASE_FIXTURE(Store, "with no compile a miss names the kernel, and what came near") {
  check_error([&] { fetch({.no_compile = true}); }, ErrorCode::kNotCached,
              "tiny kernel 1 for sm_90");
  CHECK(!fs::exists(cache.directory()));
  fetch({}, 1, 80);
  check_error([&] { fetch({.no_compile = true}); }, ErrorCode::kNotCached,
              "were built by " + cache.find(cache.keys().at(0)).value_or(Entry{}).recipe.compiler +
                  " for sm_80");
  CHECK(fetch({.no_compile = true}, 1, 86).entry.recipe.target == "sm_80");
  CHECK(fetch({}, 1, 86).entry.recipe.target == "sm_86");

  fs::resize_file(cache.path_of(fetch().entry.key), 100);
  check_error([&] { fetch({.no_compile = true}); }, ErrorCode::kNotCached, "fails its checksum");
  const CacheOptions shipped{.layers = {{WF_SOURCE_ROOT "/tests/fixtures/v1/bundle.wfb", "/typo"}},
                             .no_compile = true};
  check_error([&] { fetch(shipped); }, ErrorCode::kNotCached,
              "another release, Warpfold 0.1.0; cannot open /typo");
}

TEST_CASE_FIXTURE(Store,
                  "the installed NVRTC's own entry is no hit under a driver that is too old") {
  fetch();
  runtime::KernelStore store(runtime::resolve_settings({.directory = cache.directory()}), {});
  const runtime::NvrtcCompiler any(std::nullopt);
  const ScopedVariable same("WARPFOLD_NVRTC", any.library().path);
  check_error(
      [&] { store.fetch(runtime::NvrtcCompiler(11080), tiny_kernel(1), 90, [](const Entry&) {}); },
      ErrorCode::kNoCompiler, "under a CUDA 11.8 driver");
}

TEST_CASE_FIXTURE(Store, "a logger may end its thread, and the kernel's lock is released") {
  runtime::KernelStore store(runtime::resolve_settings({.directory = cache.directory()}),
                             [](LogLevel, std::string_view) { ::pthread_exit(nullptr); });
  std::thread([&] {
    store.fetch(runtime::NvrtcCompiler(std::nullopt), tiny_kernel(1), 90, [](const Entry&) {});
  }).join();
  CHECK((store.compiles() == 1 && names().empty()));
}

TEST_CASE_FIXTURE(Store, "layers are directories or bundles, of any NVRTC, and are never written") {
  const Entry other = from_other_nvrtc(12040);
  layer.store(other);
  set_age(layer.path_of(other.key), 1h);
  const auto before = fs::last_write_time(layer.path_of(other.key));
  const fs::path bundle = parent.path() / "bundle";
  runtime::write_bundle(bundle, layer, layer.survey());
  for (const fs::path& each : {layer.directory(), bundle}) {
    CHECK(fetch({.layers = {{each}}}).entry.key == other.key);
    CHECK(fetch({.on_disk = false, .layers = {{each}}}).entry.key == other.key);
  }
  CHECK(!fs::exists(cache.directory()));
  CHECK(fetch({.layers = {{layer.directory()}}}, 2).compiles == 1);
  CHECK(names_in(layer.directory()).size() == 1);
  CHECK((fs::last_write_time(layer.path_of(other.key)) == before));

  fs::resize_file(bundle, 100);
  const Outcome outcome = fetch({.layers = {{bundle, parent.path() / "typo", layer.directory()}}});
  CHECK(outcome.entry.key == other.key);
  REQUIRE(outcome.warnings.size() == 2);
  CHECK(contains(outcome.warnings[0], "is truncated"));
  CHECK(contains(outcome.warnings[1], "typo"));
}

TEST_CASE_FIXTURE(Store, "a hit counts as a use, and the caps evict what was used longest ago") {
  std::vector<std::string> keys;
  for (int number = 0; number < 3; ++number) {
    keys.push_back(fetch({}, number).entry.key);
    set_age(cache.path_of(keys.back()), 1h * (9 - number));
  }
  fetch({}, 0);
  keys.push_back(fetch({.max_entries = 3}, 3).entry.key);
  CHECK(names() == std::set{keys[0] + ".wfk", keys[2] + ".wfk", keys[3] + ".wfk"});
}

TEST_CASE_FIXTURE(Store, "an entry that is beyond the caps by itself evicts nothing") {
  fetch({}, 1);
  for (const CacheOptions& options :
       {CacheOptions{.max_bytes = 100}, CacheOptions{.max_entries = 0}}) {
    CHECK(contains(fetch(options, 2).warnings.at(0), "beyond the caps"));
    CHECK(fetch({}, 1).compiles == 0);
  }
}

TEST_CASE_FIXTURE(Store, "many kernels in a cache that cannot be written give one warning") {
  runtime::write_file_atomically(parent.path() / "not yet", {"a file in the way"});
  std::vector<std::string> warnings;
  runtime::KernelStore store(runtime::resolve_settings({.directory = cache.directory()}),
                             [&](LogLevel level, std::string_view text) {
                               if (level == LogLevel::kWarning) warnings.emplace_back(text);
                               throw std::runtime_error("a logger that fails");
                             });
  for (int number = 0; number < 3; ++number) {
    store.fetch(runtime::NvrtcCompiler(std::nullopt), tiny_kernel(number), 90, [](const Entry&) {});
  }
  CHECK((store.compiles() == 3 && store.failed_stores() == 3));
  REQUIRE(warnings.size() == 1);
  CHECK(contains(warnings[0], cache.directory().string()));
}

TEST_CASE_FIXTURE(Store, "a syntax error gives the log each time, and stores nothing") {
  runtime::KernelStore store(runtime::resolve_settings({.directory = cache.directory()}), {});
  const runtime::NvrtcCompiler nvrtc(std::nullopt);
  int used = 0;
  const auto use = [&](const Entry&) { ++used; };
  for (int time = 0; time < 3; ++time) {
    check_error(
        [&] {
          store.fetch(nvrtc, {"k", "broken", "int x = no_such_name;"}, 90, use);
        },
        ErrorCode::kCompileFailed, "no_such_name");
  }
  CHECK((used == 0 && names().empty()));
  store.fetch(nvrtc, tiny_kernel(1), 90, use);
  CHECK((used == 1 && store.misses() == 4 && store.compiles() == 1));
}

}  // namespace
}  // namespace warpfold::test
