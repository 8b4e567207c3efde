#include <set>

#include "runtime/cache/disk_cache.h"
#include "runtime/digest.h"
#include "runtime/files.h"
#include "tests/support/cases.h"

namespace warpfold::test {
namespace {

namespace fs = std::filesystem;
using runtime::Entry;
using runtime::write_file_atomically;
using State = runtime::DiskCache::File::State;

Entry sample(const std::string& text = "text", const std::string& target = "sm_90") {
  Entry entry = runtime::describe_entry({"symbol", "a sample", text},
                                        {"NVRTC 13.0", target, {"-a"}}, "headers");
  entry.binary = std::string("bin\0ary", 7);
  return entry;
}

struct Fixture {
  runtime::TemporaryDirectory parent;
  runtime::DiskCache cache{parent.path() / "not yet" / "made"};

  [[nodiscard]] fs::path path_of(const Entry& entry) const {
    return cache.directory() / (entry.key + ".wfk");
  }

  // Scans with a new engine, as a new process would.
  static EngineStats scan_with(const CacheOptions& options,
                               std::vector<std::string>* warnings = nullptr) {
    const Engine fresh({.device = device(),
                        .cache = options,
                        .logger = [&](LogLevel level, std::string_view text) {
                          if (level == LogLevel::kWarning && warnings != nullptr)
                            warnings->emplace_back(text);
                        }});
    CHECK(run({}, {2, 3, 4}, {}, fresh) == Values{2, 5, 9});
    CHECK(run({.op = "prod"}, {2, 3, 4}, {}, fresh) == Values{2, 6, 24});
    return fresh.stats();
  }
};

TEST_CASE("the key covers all that a binary depends on, and not the description") {
  const auto key = [](const runtime::KernelSource& source, const runtime::Recipe& recipe,
                      const runtime::Header& header) {
    return runtime::describe_entry(source, recipe, runtime::digest_of_headers({&header, 1})).key;
  };
  const std::string base = key({"k", "", "a+b"}, {"13.0", "sm_90", {"-x"}}, {"h", "1"});
  CHECK(base == key({"k", "another", "a+b"}, {"13.0", "sm_90", {"-x"}}, {"h", "1"}));
  const std::set keys{base,
                      key({"k", "", "a*b"}, {"13.0", "sm_90", {"-x"}}, {"h", "1"}),
                      key({"ka", "", "+b"}, {"13.0", "sm_90", {"-x"}}, {"h", "1"}),
                      key({"k", "", "a+b"}, {"13.1", "sm_90", {"-x"}}, {"h", "1"}),
                      key({"k", "", "a+b"}, {"13.0", "sm_80", {"-x"}}, {"h", "1"}),
                      key({"k", "", "a+b"}, {"13.0", "sm_90", {"-y"}}, {"h", "1"}),
                      key({"k", "", "a+b"}, {"13.0", "sm_90", {"-x"}}, {"h", "2"})};
  CHECK(keys.size() == 7);
}

TEST_CASE("format version 1, built from its specification, is read") {
  using namespace std::string_literals;
  const std::string body =
      "\3\0\0\0key\1\0\0\0k"s + "\5\0\0\0later\2\0\0\0??"s + "\6\0\0\0binary\3\0\0\0bin"s;
  const auto entry = runtime::decode_entry("WARPFOLD\1\0\0\0"s + runtime::digest_of(body) + body);
  Entry expected;
  expected.key = "k";
  expected.binary = "bin";
  CHECK(entry == expected);
  CHECK(runtime::digest_of("") == "99aa06d3014798d86001c324468d497f");
}

TEST_CASE("every truncation and every flipped bit of an entry is detected") {
  const std::string bytes = runtime::encode_entry(sample());
  CHECK(runtime::decode_entry(bytes) == sample());
  int accepted = 0;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    accepted += runtime::decode_entry(bytes.substr(0, at)) ? 1 : 0;
    for (int bit = 0; bit < 8; ++bit) {
      std::string flipped = bytes;
      flipped[at] = static_cast<char>(flipped[at] ^ 1 << bit);
      accepted += runtime::decode_entry(flipped) ? 1 : 0;
    }
  }
  CHECK(accepted == 0);
}

TEST_CASE_FIXTURE(Fixture,
                  "an entry is one file in a private directory, found only by its own key") {
  cache.store(sample());
  CHECK(fs::status(cache.directory()).permissions() == fs::perms::owner_all);
  CHECK(std::distance(fs::directory_iterator(cache.directory()), {}) == 1);
  CHECK(cache.find(sample().key) == sample());
  fs::copy_file(path_of(sample()), path_of(sample("other")));
  CHECK(!cache.find(sample("other").key));
}

TEST_CASE_FIXTURE(Fixture, "host code that others may write is not loaded") {
  const Entry host = sample("text", "emulator");
  cache.store(host);
  CHECK(cache.find(host.key) == host);
  fs::permissions(path_of(host), fs::perms::group_write, fs::perm_options::add);
  CHECK(!cache.find(host.key));
}

TEST_CASE_FIXTURE(Fixture, "clear leaves strangers' files and newer formats alone") {
  CHECK(cache.clear() == 0);
  cache.store(sample());
  write_file_atomically(path_of(sample("damaged")), {"WARP"});
  write_file_atomically(path_of(sample("newer")), {std::string("WARPFOLD\2\0\0\0", 12)});
  write_file_atomically(cache.directory() / "notes.wfk", {"mine"});
  write_file_atomically(cache.directory() / ".warpfold-tmp-1", {"left by a crash"});
  std::multiset<State> states;
  for (const auto& file : cache.list()) states.insert(file.state);
  CHECK(states == std::multiset{State::kValid, State::kDamaged, State::kNewerFormat});

  CHECK(cache.clear() == 2);
  const std::set<fs::path> left(fs::directory_iterator(cache.directory()), {});
  CHECK(left == std::set{path_of(sample("newer")), cache.directory() / "notes.wfk"});
}

TEST_CASE_FIXTURE(Fixture, "a new engine finds kernels on disk, and repairs a damaged one") {
  const CacheOptions options{.directory = cache.directory()};
  CHECK(scan_with(options).compiles == 2);
  CHECK(scan_with(options).disk_hits == 2);
  const runtime::DiskCache::File file = cache.list().at(0);
  fs::resize_file(file.path, file.bytes / 2);
  CHECK(scan_with(options).compiles == 1);
  CHECK(scan_with(options).compiles == 0);
}

TEST_CASE_FIXTURE(Fixture, "a cache that cannot be written gives one warning, and work goes on") {
  write_file_atomically(parent.path() / "not yet", {"a file in the way"});
  std::vector<std::string> warnings;
  scan_with({.directory = cache.directory()}, &warnings);
  REQUIRE(warnings.size() == 1);
  CHECK(contains(warnings[0], cache.directory().string()));
}

TEST_CASE("the default directory") {
  const ScopedVariable own("WARPFOLD_CACHE_DIR", std::nullopt);
  const ScopedVariable home("HOME", "/home/someone");
  const ScopedVariable relative("XDG_CACHE_HOME", "relative");
  CHECK(runtime::default_cache_directory() == "/home/someone/.cache/warpfold");
  {
    const ScopedVariable absolute("XDG_CACHE_HOME", "/var/cache");
    CHECK(runtime::default_cache_directory() == "/var/cache/warpfold");
  }
  const ScopedVariable homeless("HOME", std::nullopt);
  std::vector<std::string> warnings;
  Fixture::scan_with({}, &warnings);
  REQUIRE(warnings.size() == 1);
  CHECK(contains(warnings[0], "set WARPFOLD_CACHE_DIR"));
}

}  // namespace
}  // namespace warpfold::test
