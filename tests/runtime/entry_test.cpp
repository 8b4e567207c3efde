// Keys, and the entry format.
#include "runtime/digest.h"
#include "runtime/process.h"
#include "tests/support/entries.h"
#include "tests/support/harness.h"

namespace warpfold::test {
namespace {

namespace fs = std::filesystem;
using runtime::EntryState;

TEST_CASE("the key covers all that a binary depends on, and its end only the source") {
  const auto key = [](const runtime::Stub& source, const runtime::Recipe& recipe,
                      std::string_view templates = "1") {
    return runtime::entry_for(source, recipe, 90, templates).key;
  };
  const runtime::Stub source{"k", "", "a+b"};
  const runtime::Recipe recipe{"13.0", "sm_90", {"-x"}, "b"};
  const std::string base = key(source, recipe);
  CHECK(base == key({"k", "another", "a+b", {"scan", "named"}}, recipe));
  std::set keys{base};
  for (const std::string& other :
       {key({"k", "", "a*b"}, recipe), key({"ka", "", "+b"}, recipe), key(source, recipe, "2")}) {
    CHECK(keys.insert(other).second);
    CHECK(runtime::family_of(other) != runtime::family_of(base));
  }
  for (const std::string& other :
       {key(source, {"13.1", "sm_90", {"-x"}, "b"}), key(source, {"13.0", "sm_80", {"-x"}, "b"}),
        key(source, {"13.0", "sm_90", {"-y"}, "b"}), key(source, {"13.0", "sm_90", {"-x"}, "c"})}) {
    CHECK(keys.insert(other).second);
    CHECK(runtime::family_of(other) == runtime::family_of(base));
  }
}

TEST_CASE("the templates' digest follows their bytes, and not their time or place") {
  const auto digest = [](std::string_view text) {
    const runtime::TemporaryDirectory directory;
    const fs::path header = directory.path() / "header.cuh";
    const fs::path output = directory.path() / "embedded.cpp";
    runtime::write_file_atomically(header, {text});
    fs::last_write_time(header, fs::last_write_time("/"));
    runtime::run_process({"cmake", "-DDIRECTORY=" + directory.path().string(),
                          "-DOUTPUT=" + output.string(), "-P",
                          std::string(WF_SOURCE_ROOT) + "/cmake/embed_templates.cmake"});
    const std::string made = read_file(output);
    return made.substr(made.find("embedded_templates_digest"));
  };
  CHECK(digest("int a;") == digest("int a;"));
  CHECK(digest("int a;") != digest("int b;"));
}

TEST_CASE("an entry of version 1 opens, whole") {
  const runtime::DiskCache cache(WF_SOURCE_ROOT "/tests/fixtures/v1");
  const runtime::Entry entry = cache.find(cache.survey().at(0).key).value_or(runtime::Entry{});
  CHECK(entry.key == "54acdcc649ce023a72bcf5148a1d1203");
  CHECK(entry.release == "0.1.0");
  CHECK(entry.description == "tiny kernel 1");
  CHECK((entry.labels == runtime::Labels{"launch", "tiny", {"i32"}}));
  CHECK(entry.recipe.compiler == "NVRTC 13.0");
  CHECK(entry.recipe.build == "65be0db342ad51a0");
  CHECK(entry.recipe.target == "sm_90");
  CHECK(entry.recipe.options.at(2) == "--fmad=false");
  CHECK(entry.architecture == 90);
  CHECK(entry.symbol == "tiny");
  CHECK(entry.source == "extern \"C\" __global__ void tiny(int* x) { *x = 1; }");
  CHECK((entry.binary.resources == runtime::Resources{8, 0, 0}));
  CHECK(contains(entry.binary.ptx, ".entry tiny("));
  CHECK(runtime::digest_of(entry.binary.code) == "3f371c0ca0a9d8f0de20dac1bd5f9ea9");
}

TEST_CASE("a section that this release does not know is skipped") {
  using namespace std::string_literals;
  const runtime::Entry entry = sample_entry(1);
  const std::string start = "WARPFOLD\1\0\0\0"s;
  const std::string body = runtime::encode_entry(entry).substr(44) + "\5\0\0\0later\2\0\0\0??"s;
  const std::string checksum =
      runtime::digest_of(runtime::digest_of(start) + runtime::digest_of(body));
  CHECK((runtime::decode_entry(start + checksum + body, entry.key).entry == entry));
  CHECK(runtime::digest_of("") == "99aa06d3014798d86001c324468d497f");
}

TEST_CASE("every truncation and every flipped bit is damage, even in the version") {
  const runtime::Entry entry = sample_entry(1);
  const std::string bytes = runtime::encode_entry(entry);
  const auto state_of = [&](const std::string& file) {
    return runtime::decode_entry(file, entry.key).state;
  };
  REQUIRE(state_of(bytes) == EntryState::kValid);
  int missed = 0;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    missed += state_of(bytes.substr(0, at)) != EntryState::kDamaged ? 1 : 0;
    for (int bit = 0; bit < 8; ++bit) {
      std::string flipped = bytes;
      flipped[at] = static_cast<char>(flipped[at] ^ 1 << bit);
      missed += state_of(flipped) != EntryState::kDamaged ? 1 : 0;
    }
  }
  CHECK(missed == 0);
  CHECK(state_of(newer_entry()) == EntryState::kNewerFormat);
}

TEST_CASE("an entry cannot claim a key that its contents do not give") {
  runtime::Entry entry = sample_entry(1);
  entry.key = sample_entry(2).key;
  CHECK(contains(runtime::decode_entry(runtime::encode_entry(entry), entry.key).problem,
                 "does not fit"));
}

}  // namespace
}  // namespace warpfold::test
