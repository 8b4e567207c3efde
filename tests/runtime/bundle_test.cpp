#include "runtime/cache/bundle.h"

#include "tests/support/bundles.h"
#include "tests/support/entries.h"
#include "tests/support/harness.h"

namespace warpfold::test {
namespace {

namespace fs = std::filesystem;
using runtime::encode_entry;
using runtime::Entry;

struct BundleFile : TemporaryCache {
  fs::path path = parent.path() / "kernels.wfb";

  void read_all() const {
    const runtime::Bundle bundle(path);
    for (const auto& item : bundle.items()) static_cast<void>(bundle.read(item));
  }

  void check_refused(const std::string& bytes, std::string_view reason) const {
    runtime::write_file_atomically(path, {bytes});
    check_error([&] { read_all(); }, ErrorCode::kIo, reason);
  }

  static std::string holding(const Entry& entry) {
    return bundle_of({{entry.key, encode_entry(entry)}});
  }
};

TEST_CASE("a bundle of version 1 opens, whole") {
  const runtime::Bundle bundle(WF_SOURCE_ROOT "/tests/fixtures/v1/bundle.wfb");
  std::set<std::string> found;
  for (const auto& item : bundle.items()) {
    const Entry entry = bundle.read(item).entry;
    found.insert(entry.description + " for " + entry.recipe.target);
  }
  CHECK(found == std::set<std::string>{"tiny kernel 1 for sm_90", "tiny kernel 2 for compute_80"});
}

TEST_CASE_FIXTURE(BundleFile, "a bundle is written as specified, and finds its entries") {
  std::map<std::string, std::string> entries;
  for (int number = 0; number < 5; ++number) {
    cache.store(sample_entry(number));
    entries[sample_entry(number).key] = encode_entry(sample_entry(number));
  }
  runtime::write_bundle(path, cache, cache.survey());
  CHECK((read_file(path) == bundle_of(entries)));
  const runtime::Bundle bundle(path);
  const std::string key = sample_entry(3).key;
  CHECK((bundle.find(key) == sample_entry(3)));
  CHECK(bundle.keys(runtime::family_of(key)) == std::vector{key});
  CHECK(!bundle.find(sample_entry(5).key));
}

TEST_CASE_FIXTURE(BundleFile, "every truncation, and a flipped bit in every byte, is refused") {
  const std::string bytes = holding(sample_entry(1, 10));
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    std::string flipped = bytes;
    flipped[at] = static_cast<char>(flipped[at] ^ 1 << at % 8);
    check_refused(flipped, "is refused: ");
    check_refused(bytes.substr(0, at), "is refused: ");
  }
  check_refused(bytes + '\n', "is too long");
}

TEST_CASE_FIXTURE(BundleFile, "what is foreign or oversized is refused with the reason") {
  const Entry entry = sample_entry(1);
  check_refused("PK\3\4", "not a Warpfold bundle");
  check_refused(encode_entry(entry), "not a Warpfold bundle");
  check_refused(holding(entry).replace(8, 1, "\2"), "needs a newer Warpfold");
  check_refused(holding(entry).replace(12, 4, "\xff\xff\xff\xff"), "beyond the limits");
  check_refused(bundle_of({{"../../../../../../../../../../ab", encode_entry(entry)}}),
                "is malformed");
  check_refused(bundle_of({{sample_entry(2).key, encode_entry(entry)}}), "belongs to the key");
  check_refused(bundle_of({{entry.key, newer_entry()}}), "newer Warpfold");
  runtime::write_file_atomically(path, {holding(entry)});
  fs::resize_file(path, 17ULL << 30);
  check_error([&] { read_all(); }, ErrorCode::kIo, "beyond the limits");
}

TEST_CASE_FIXTURE(BundleFile, "host code does not travel, whatever it is labelled") {
  for (const char* target : {"emulator", "sm_90", "compute_90"}) {
    Entry entry = sample_entry(1, 100, target);
    entry.binary.code = runtime::InputFile("/proc/self/exe").read(4096);
    check_refused(holding(entry), "not code for a GPU");
    CHECK(!runtime::Bundle(path).find(entry.key));
  }
}

}  // namespace
}  // namespace warpfold::test
