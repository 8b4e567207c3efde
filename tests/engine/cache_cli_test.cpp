// Every subcommand of `warpfold cache` but warm.
#include "tests/support/bundles.h"
#include "tests/support/cache_command.h"

namespace warpfold::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using nlohmann::json;
using runtime::Entry;
using runtime::write_file_atomically;

// Three entries, 0, 1 and 2, and a stranger's file.
struct FilledCache : CacheCommand {
  std::vector<Entry> entries{sample_entry(0, 3000, "compute_120"),
                             sample_entry(1, 1000, "compute_80"),
                             sample_entry(2, 2000, "emulator")};
  std::string bundle = parent.path() / "a \"bundle\" $(x).wfb";
  std::string other = parent.path() / "other";

  FilledCache() {
    entries[0].labels = {"scan", "sum", {"u8", "i64"}};
    entries[1].labels = {"reduce", "max", {"f32"}};
    entries[0].binary.resources = {30, 1, 2};
    entries[1].binary.resources = {64, 0, 0};
    entries[2].description = "\033[31m\"odd\"\n\xff";
    for (int number = 0; number < 3; ++number) {
      cache.store(entries[number]);
      set_age(path_of(number), 24h * 20 * number);
    }
    write_file_atomically(cache.directory() / "notes.wfk", {"mine"});
  }

  [[nodiscard]] fs::path path_of(int number) const { return cache.path_of(entries.at(number).key); }

  // The entries' numbers, in the order listed.
  [[nodiscard]] std::string listed(const Words& flags = {"--sort", "last-use"}) const {
    std::string numbers;
    const json report = json_of(joined({"list"}, flags));
    for (const json& each : report["kernels"]) {
      numbers +=
          std::to_string(std::ranges::find(entries, each["key"].get<std::string>(), &Entry::key) -
                         entries.begin());
    }
    return numbers;
  }
};

TEST_CASE_FIXTURE(CacheCommand, "a cache that does not exist is empty, and is not made") {
  CHECK(text_of({"path"}) == cache.directory().string() + "\n");
  CHECK(text_of({"path", "--dir", "/else where"}) == "/else where\n");
  CHECK(text_of({"list"}).empty());
  CHECK(json_of({"stats"})["entries"] == 0);
  CHECK(json_of({"verify"})["valid"] == 0);
  CHECK(json_of({"prune"})["removed"] == 0);
  CHECK(json_of({"clear"})["removed"] == 0);
  check_fails({"export", parent.path() / "bundle"}, 1, "no kernel for a GPU");
  check_fails({"verify", "--dir", cache.directory()}, 1, "No such file");
  CHECK(names_in(parent.path()).empty());
}

TEST_CASE_FIXTURE(CacheCommand, "each has help, and wrong usage exits with 2") {
  for (const char* name :
       {"path", "stats", "list", "show", "verify", "prune", "clear", "warm", "export", "import"}) {
    CHECK(contains(text_of({name, "--help"}), "--json"));
  }
  check_fails({}, 2, "One of path, stats");
  check_fails({"prune", "--max-size", "lots"}, 2, "--max-size: 'lots' is not a size");
  check_fails({"prune", "--older-than", "30"}, 2, "with a unit");
  check_fails({"list", "--sort", "colour"}, 2, "not one of kernel, key");
  check_fails({"list", "--type", "f33"}, 2, "unknown type 'f33'");
  check_fails({"show", "../x"}, 2, "not the start of a key");
  environment = {"WARPFOLD_CACHE_MAX_SIZE=1,5G"};
  check_fails({"prune"}, 2, "WARPFOLD_CACHE_MAX_SIZE: '1,5G'");
}

TEST_CASE_FIXTURE(FilledCache, "list filters and sorts") {
  CHECK(listed() == "012");
  CHECK(listed({"--sort", "size"}) == "021");
  CHECK(listed({"--sort", "registers"}) == "102");
  CHECK(listed({"--sort", "arch", "--reverse"}) == "012");
  CHECK(listed({"--sort", "operator"}) == "102");
  CHECK(listed({"--sort", "type"}) == "120");
  CHECK(listed({"--op", "max"}) == "1");
  CHECK(listed({"--op", "max, sum", "--op", "tiny", "--type", "int64"}) == "0");
  CHECK(listed({"--arch", "emulator"}) == "2");
  CHECK(listed({"--call", "reduce"}) == "1");
  CHECK(listed({"--min-size", "3kB"}) == "0");
  CHECK(listed({"--min-registers", "31"}) == "1");
  CHECK(listed({"--older-than", "1w", "--newer-than", "30 days"}) == "1");
  const std::string table = text_of({"list"});
  CHECK(contains(table, entries[1].key.substr(0, 12) + "  max       f32     compute_80"));
  CHECK(contains(table, "64   20d ago  tiny kernel 1"));
  CHECK(contains(table, "?[31m\"odd\"?"));
}

TEST_CASE_FIXTURE(FilledCache, "stats") {
  environment = {"WARPFOLD_CACHE_MAX_SIZE=500m"};
  const json stats = json_of({"stats"});
  CHECK(stats["entries"] == 3);
  CHECK(stats["bytes"] ==
        fs::file_size(path_of(0)) + fs::file_size(path_of(1)) + fs::file_size(path_of(2)));
  CHECK(stats["by_arch"]["compute_80"]["entries"] == 1);
  CHECK(contains(text_of({"stats"}), "of at most 500.0 MiB"));
}

TEST_CASE_FIXTURE(FilledCache, "show") {
  const std::string key = entries[0].key.substr(0, 6);
  CHECK(contains(text_of({"show", key}), "tiny kernel 0"));
  CHECK(json_of({"show", path_of(0)})["local_bytes"] == 2);
  CHECK(text_of({"show", key, "--source"}) == entries[0].source);
  CHECK((text_of({"show", key, "--ptx"}) == entries[0].binary.code));
  check_fails({"show", key, "--cubin", other}, 1, "has no cubin");
  check_fails({"show", entries[2].key, "--ptx"}, 1, "has no PTX");
  check_fails({"show", "0123456789"}, 1, "no key in");
  fs::copy_file(path_of(0), cache.path_of(key + std::string(26, '0')));
  check_fails({"show", key}, 1, "2 keys start with");

  const runtime::DiskCache real(WF_SOURCE_ROOT "/tests/fixtures/v1");
  const Entry entry = real.find(real.survey().at(0).key).value_or(Entry{});
  CHECK((text_of({"show", entry.key, "--dir", real.directory(), "--cubin", other, "--ptx"}) ==
         entry.binary.ptx));
  CHECK((read_file(other) == entry.binary.code));
}

TEST_CASE_FIXTURE(FilledCache,
                  "verify names each damaged entry and fails, until it has repaired them") {
  write_file_atomically(cache.path_of(sample_entry(3).key), {newer_entry()});
  CHECK(contains(text_of({"verify"}), "3 valid, 0 bad, 1 in a newer format"));
  fs::resize_file(path_of(0), 0);
  fs::resize_file(path_of(1), fs::file_size(path_of(1)) / 2);
  std::string bytes = read_file(path_of(2));
  bytes[500] ^= 1;
  write_file_atomically(path_of(2), {bytes});
  for (int number = 0; number < 3; ++number)
    check_fails({"verify"}, 1, "damaged: " + path_of(number).string());
  check_fails({"show", entries[2].key}, 1, "fails its checksum");
  CHECK(json_of({"stats"})["by_state"]["damaged"] == 3);
  CHECK(json_of({"verify", "--repair"})["problems"].size() == 3);
  CHECK(names() == std::set<std::string>{"notes.wfk", sample_entry(3).key + ".wfk"});
  CHECK(json_of({"verify"})["problems"].empty());
}

TEST_CASE_FIXTURE(FilledCache, "prune") {
  CHECK(json_of({"prune"})["removed"] == 0);
  CHECK(json_of({"prune", "--max-size", "4k", "--dry-run"})["removed_keys"] ==
        json{entries[2].key, entries[1].key});
  CHECK(listed() == "012");
  CHECK(contains(text_of({"prune", "--older-than", "30d"}), "removed 1 kernel from"));
  CHECK(listed() == "01");
  environment = {"WARPFOLD_CACHE_MAX_ENTRIES=1"};
  CHECK(json_of({"prune"})["kept"] == 1);
  CHECK(listed() == "0");
}

TEST_CASE_FIXTURE(FilledCache, "clear leaves strangers' files and newer formats alone") {
  CHECK(json_of({"clear", "--dry-run"})["removed"] == 3);
  CHECK(json_of({"clear", "--arch", "emulator"})["kept"] == 2);
  CHECK(listed() == "01");
  cache.store(entries[2]);
  write_file_atomically(path_of(0), {newer_entry()});
  write_file_atomically(path_of(1), {"WARP"});
  write_file_atomically(cache.directory() / ".warpfold-tmp-1", {"left by a crash"});
  CHECK(json_of({"clear"})["removed"] == 2);
  CHECK(names() == std::set<std::string>{"notes.wfk", entries[0].key + ".wfk"});
}

TEST_CASE_FIXTURE(FilledCache, "export and import carry the GPU's kernels, and no others") {
  CHECK(json_of({"export", bundle, "--op", "max"})["entries"] == 1);
  CHECK(json_of({"export", bundle})["left_out"] == 1);
  CHECK(json_of({"import", bundle, "--dir", other, "--dry-run"})["added"] == 2);
  CHECK(!fs::exists(other));
  CHECK(json_of({"import", bundle, "--dir", other})["added"] == 2);
  const runtime::DiskCache imported(other);
  CHECK(names_in(other).size() == 2);
  for (const int number : {0, 1}) CHECK((imported.find(entries[number].key) == entries[number]));
  fs::resize_file(imported.path_of(entries[0].key), 5);
  CHECK(json_of({"import", bundle, "--dir", other})["added"] == 1);
  CHECK(listed({"--bundle", bundle, "--sort", "size"}) == "01");

  environment = {"WARPFOLD_CACHE_MAX_ENTRIES=3"};
  CHECK(json_of({"import", WF_SOURCE_ROOT "/tests/fixtures/v1/bundle.wfb",
                 "--dry-run"})["evicted"] == 2);
  check_fails({"import", WF_SOURCE_ROOT "/tests/fixtures/v1/bundle.wfb"}, 0, "another release");
  CHECK(listed() == "330");
  CHECK(json_of({"export", bundle})["left_out"] == 2);
  CHECK(json_of({"export", bundle, "--other-releases"})["entries"] == 2);
  CHECK(json_of({"clear", "--other-releases"})["removed"] == 2);
}

TEST_CASE_FIXTURE(FilledCache, "export makes no bundle with a gap, and replaces only a bundle") {
  check_fails({"export", bundle, "--op", "sum,summ"}, 1, "no kernel to export for --op summ");
  check_fails({"export", "/dev/null"}, 1, "not a regular file");
  check_fails({"export", cache.directory() / "notes.wfk"}, 1, "exists and is not a bundle");
  CHECK(read_file(cache.directory() / "notes.wfk") == "mine");
  fs::resize_file(path_of(0), 100);
  check_fails({"export", bundle}, 1, "verify --repair");
  check_fails({"export", bundle, "--op", "max"}, 1, "verify --repair");
  CHECK(!fs::exists(bundle));
}

TEST_CASE_FIXTURE(FilledCache, "a bundle that is refused changes nothing") {
  const std::set<std::string> before = names();
  const auto check_refused = [&](const std::string& bytes, std::string_view reason) {
    write_file_atomically(bundle, {bytes});
    check_fails({"import", bundle}, 1, reason);
    CHECK(names() == before);
    CHECK(names_in(parent.path()).size() == 2);
  };
  std::map<std::string, std::string> sound;
  for (const int number : {5, 6})
    sound[sample_entry(number).key] = runtime::encode_entry(sample_entry(number, 5000));
  std::string last_damaged = bundle_of(sound);
  last_damaged.back() ^= 1;
  check_refused(last_damaged, "fails its checksum");
  check_refused("#!/bin/sh\n", "not a Warpfold bundle");
  check_refused(bundle_of({{"../../" + std::string(26, 'a'), sound.begin()->second}}),
                "is malformed");
  environment = {"WARPFOLD_CACHE_MAX_SIZE=8k"};
  check_refused(bundle_of(sound), "too large for a cache of at most");
  environment = {"prlimit", "--fsize=2000"};
  check_refused(bundle_of(sound), "File too large");
}

}  // namespace
}  // namespace warpfold::test
