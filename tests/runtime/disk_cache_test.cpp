// The cache's directory, its pruning and its settings.
#include <sys/stat.h>

#include "runtime/cache/settings.h"
#include "runtime/file_lock.h"
#include "tests/support/entries.h"
#include "tests/support/harness.h"

namespace warpfold::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using runtime::Entry;
using runtime::write_file_atomically;

TEST_CASE_FIXTURE(TemporaryCache,
                  "an entry is one file in a private directory, found only by its own key") {
  const Entry entry = sample_entry(1);
  const std::string other = sample_entry(2).key;
  cache.store(entry);
  CHECK(fs::status(cache.directory()).permissions() == fs::perms::owner_all);
  CHECK(names() == std::set{entry.key + ".wfk"});
  CHECK((cache.find(entry.key) == entry));
  fs::copy_file(cache.path_of(entry.key), cache.path_of(other));
  CHECK(!cache.find(other));
  CHECK(count(runtime::EntryState::kDamaged) == 1);
}

TEST_CASE_FIXTURE(TemporaryCache,
                  "a pipe, a directory or a huge file under an entry's name is a quick miss") {
  runtime::make_directories(cache.path_of(sample_entry(1).key));
  ::mkfifo(cache.path_of(sample_entry(2).key).c_str(), 0600);
  cache.store(sample_entry(3));
  fs::resize_file(cache.path_of(sample_entry(3).key), 100ULL << 30);
  for (const int number : {1, 2, 3}) CHECK(!cache.find(sample_entry(number).key));
  CHECK(cache.survey().size() == 1);
}

TEST_CASE_FIXTURE(TemporaryCache,
                  "host code is neither loaded from nor put in a place that others may write") {
  const Entry host = sample_entry(1, 100, "emulator");
  const Entry gpu = sample_entry(2);
  cache.store(host);
  cache.store(gpu);
  for (const fs::path& path : {cache.path_of(host.key), cache.directory()}) {
    for (const fs::perms writer : {fs::perms::group_write, fs::perms::others_write}) {
      CHECK(cache.find(host.key));
      fs::permissions(path, writer, fs::perm_options::add);
      CHECK(!cache.find(host.key));
      CHECK(cache.find(gpu.key));
      fs::permissions(path, writer, fs::perm_options::remove);
    }
  }
  fs::permissions(cache.directory(), fs::perms::all);
  check_error([&] { cache.store(host); }, ErrorCode::kIo, "other users may write");
  const ScopedVariable unsafe("TMPDIR", cache.directory());
  check_error([] { const runtime::TemporaryDirectory made; }, ErrorCode::kIo, "set TMPDIR");
}

TEST_CASE_FIXTURE(TemporaryCache,
                  "a newer format's entry is neither replaced, counted nor pruned") {
  const Entry entry = sample_entry(1);
  cache.store(sample_entry(2));
  write_file_atomically(cache.path_of(entry.key), {newer_entry()});
  CHECK(cache.store(entry) == 0);
  CHECK(read_file(cache.path_of(entry.key)) == newer_entry());
  CHECK(runtime::plan_prune(cache, cache.survey(), {1 << 20, 1}).remove.empty());
  CHECK(runtime::plan_prune(cache, cache.survey(), {}).remove.size() == 1);

  // Nor is one that cannot be read, since it may be.
  const std::vector<runtime::StoredFile> files = cache.survey();
  fs::remove(cache.path_of(entry.key));
  fs::create_directory(cache.path_of(entry.key));
  CHECK(runtime::plan_prune(cache, files, {}).remove.size() == 1);
}

TEST_CASE_FIXTURE(TemporaryCache, "the least recently used go first, by size, count or age") {
  std::uint64_t each = 0;
  for (int number = 0; number < 5; ++number) {
    each = cache.store(sample_entry(number));
    set_age(cache.path_of(sample_entry(number).key), 24h * (10 - number));
  }
  cache.mark_used(sample_entry(0).key);
  const auto victims = [&](runtime::Amount cap, runtime::FileTime since = {}) {
    std::vector<std::string> keys;
    for (const auto& file : runtime::plan_prune(cache, cache.survey(), cap, since).remove)
      keys.push_back(file.key);
    return keys;
  };
  const std::vector two{sample_entry(1).key, sample_entry(2).key};
  CHECK(victims({5 * each, 5}).empty());
  CHECK(victims({4 * each - 1, 5}) == two);
  CHECK(victims({5 * each, 3}) == two);
  CHECK(victims({5 * each, 5}, std::chrono::system_clock::now() - 180h) == two);
}

TEST_CASE_FIXTURE(TemporaryCache,
                  "the entry just stored is spared, even if others' clocks are ahead") {
  runtime::CapKeeper keeper(cache, {1 << 20, 1});
  cache.store(sample_entry(1));
  set_age(cache.path_of(sample_entry(1).key), -1h);
  keeper.after_store(sample_entry(2).key, cache.store(sample_entry(2)));
  CHECK(names() == std::set{sample_entry(2).key + ".wfk"});
}

TEST_CASE_FIXTURE(TemporaryCache, "leftovers go, but not those of a process that is at work") {
  runtime::make_directories(cache.directory());
  for (const char* name : {".warpfold-tmp-old", ".warpfold-tmp-new", "notes"}) {
    write_file_atomically(cache.directory() / name, {"x"});
    if (!contains(name, "new")) set_age(cache.directory() / name, 1h);
  }
  write_file_atomically(cache.lock_path_of(sample_entry(1).key), {});
  runtime::LockFile held(cache.lock_path_of(sample_entry(2).key));
  REQUIRE(held.try_take());
  cache.remove_leftovers(std::chrono::system_clock::now() - runtime::kLeftoverAge);
  CHECK(names() == std::set<std::string>{".warpfold-tmp-new", "notes",
                                         ".warpfold-lock-" + sample_entry(2).key});
}

TEST_CASE_FIXTURE(TemporaryCache,
                  "in a group's directory the group may lock and mark a GPU's entries") {
  const auto is_shared = [](const fs::path& path) {
    return (fs::status(path).permissions() & fs::perms::group_write) != fs::perms::none;
  };
  const Entry entry = sample_entry(1);
  for (const int mode : {0700, 02770, 01777}) {
    runtime::make_directories(cache.directory());
    fs::permissions(cache.directory(), fs::perms(mode));
    cache.store(entry);
    CHECK(is_shared(cache.path_of(entry.key)) == (mode == 02770));
    runtime::LockFile lock(cache.lock_path_of(entry.key));
    REQUIRE(lock.try_take());
    if (mode == 02770) CHECK(is_shared(cache.lock_path_of(entry.key)));
  }
}

TEST_CASE("the default directory") {
  const ScopedVariable own("WARPFOLD_CACHE_DIR", std::nullopt);
  const ScopedVariable home("HOME", "/home/someone");
  const ScopedVariable relative("XDG_CACHE_HOME", "relative");
  CHECK(runtime::default_cache_directory() == "/home/someone/.cache/warpfold");
  const ScopedVariable absolute("XDG_CACHE_HOME", "/var/cache");
  CHECK(runtime::default_cache_directory() == "/var/cache/warpfold");
}

TEST_CASE("options win over the environment, and a cap that cannot be read evicts nothing") {
  CHECK(runtime::resolve_settings({}).cap.bytes == 1 << 30);
  const ScopedVariable size("WARPFOLD_CACHE_MAX_SIZE", "0.5GiB");
  const ScopedVariable entries("WARPFOLD_CACHE_MAX_ENTRIES", "many");
  const ScopedVariable layers("WARPFOLD_CACHE_LAYERS", "/a::b");
  const ScopedVariable manifest("WARPFOLD_MANIFEST", "/m");
  const ScopedVariable forbidden("WARPFOLD_NO_COMPILE", "yes");
  const runtime::CacheSettings inherited = runtime::resolve_settings({});
  CHECK(inherited.cap.bytes == 512 << 20);
  CHECK(inherited.cap.entries == ~0ULL);
  CHECK(contains(inherited.bad_variables.at(0), "WARPFOLD_CACHE_MAX_ENTRIES: 'many'"));
  CHECK(inherited.layers == std::vector<fs::path>{"/a", fs::current_path() / "b"});
  CHECK((inherited.manifest == "/m" && !inherited.may_compile));

  const runtime::CacheSettings given = runtime::resolve_settings({.max_bytes = 5,
                                                                  .max_entries = 6,
                                                                  .layers = std::vector<fs::path>{},
                                                                  .no_compile = false,
                                                                  .manifest = ""});
  CHECK((given.cap.bytes == 5 && given.cap.entries == 6 && given.bad_variables.empty()));
  CHECK((given.layers.empty() && !given.manifest && given.may_compile));
  const ScopedVariable unlimited("WARPFOLD_CACHE_MAX_SIZE", "Unlimited");
  CHECK(runtime::resolve_settings({}).cap.bytes == ~0ULL);
  CHECK(runtime::resolve_settings({}).bad_variables.size() == 1);
  for (const char* off : {"0 ", "false", "n", "OFF", ""}) {
    const ScopedVariable allowed("WARPFOLD_NO_COMPILE", off);
    CHECK(runtime::resolve_settings({}).may_compile);
  }
}

}  // namespace
}  // namespace warpfold::test
