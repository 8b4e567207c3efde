#include "runtime/cache/kernel_store.h"

#include <fmt/ranges.h>

#include <chrono>

#include "runtime/cache/bundle.h"
#include "runtime/fail.h"
#include "runtime/file_lock.h"
#include "runtime/fork.h"
#include "runtime/poll.h"

namespace warpfold::runtime {

class KernelStore::Fetch {
 public:
  Fetch(KernelStore& store, const Compiler& compiler, const Stub& source, int architecture,
        const UseEntry& use)
      : store_(store),
        own_(store.own_ ? &*store.own_ : nullptr),
        compiler_(compiler),
        source_(source),
        architecture_(architecture),
        use_(use),
        likely_(compiler.likely_recipe(architecture)),
        lookup_(compiler, source, architecture, use) {}

  void run() {
    if (find_without_compiler()) return;
    if (!store_.settings_.may_compile) {
      fail_as_miss(
          ErrorCode::kNotCached,
          "WARPFOLD_NO_COMPILE or no_compile forbids a compile; see `warpfold cache warm`");
    }
    Recipe recipe;
    try {
      recipe = compiler_.recipe(architecture_);
    } catch (const Error& error) {
      if (own_ != nullptr && is_own_hit(lookup_.suitable(*own_))) return;
      fail_as_miss(error.code(), fmt::format("it cannot be compiled: {}", error.what()));
    }
    build(entry_for(source_, recipe, architecture_));
  }

 private:
  [[nodiscard]] std::string title() const {
    return fmt::format("{} for {}", source_.description,
                       likely_ ? likely_->target : fmt::format("sm_{}", architecture_));
  }

  [[noreturn]] void fail_as_miss(ErrorCode code, std::string_view why) {
    count_miss();
    std::vector<std::string> notes;
    if (own_ != nullptr) notes.push_back("tried " + lookup_.describe(*own_));
    for (const auto& layer : store_.layers_) notes.push_back("tried " + lookup_.describe(*layer));
    notes.insert(notes.end(), store_.bad_layers_.begin(), store_.bad_layers_.end());
    notes.insert(notes.end(), lookup_.faults().begin(), lookup_.faults().end());
    if (notes.empty()) notes.emplace_back("it has no directory and no layer");
    fail(code, "the kernel {} is not in the cache ({}), and {}", title(), fmt::join(notes, "; "),
         why);
  }

  void report_faults() const {
    store_.faults_ += lookup_.faults().size();
    for (const std::string& fault : lookup_.faults()) store_.log(LogLevel::kInfo, fault);
  }

  void count_miss() const {
    ++store_.misses_;
    report_faults();
  }

  bool is_hit(const std::optional<std::string>& key) const {
    if (!key) return false;
    ++store_.disk_hits_;
    report_faults();
    store_.log(LogLevel::kInfo, "disk cache hit: " + title());
    return true;
  }

  bool is_own_hit(const std::optional<std::string>& key) const {
    if (key) own_->mark_used(*key);
    return is_hit(key);
  }

  // The directory's entries must be the installed compiler's, so that an upgrade takes effect.
  // Where nothing can be compiled, and in a layer that someone chose to ship, any compiler's serve.
  bool find_without_compiler() {
    if (own_ != nullptr && likely_ && is_own_hit(lookup_.exact(*own_, *likely_))) return true;
    for (const std::unique_ptr<Layer>& layer : store_.layers_) {
      if (likely_ && is_hit(lookup_.exact(*layer, *likely_))) return true;
      if (is_hit(lookup_.suitable(*layer))) return true;
    }
    const bool can_compile = likely_ && store_.settings_.may_compile;
    return own_ != nullptr &&
           is_own_hit(lookup_.suitable(*own_, can_compile ? &likely_->build : nullptr));
  }

  // Returns whether someone else has stored the entry. If not, it is this thread's to compile.
  bool wait_for_others(LockFile& claim, const Recipe& recipe) {
    try {
      make_directories(own_->directory());
    } catch (const Error&) {
      return false;  // the store reports it
    }
    bool is_stored = false;
    const std::chrono::milliseconds limit = store_.settings_.max_wait;
    // The look comes after the claim, since the last holder stored the entry before it let go.
    const bool is_settled = poll_until(limit, [&] {
      const bool is_claimed = claim.try_take();
      is_stored = is_own_hit(lookup_.exact(*own_, recipe));
      return is_claimed || is_stored;
    });
    if (!is_settled) {
      store_.log(LogLevel::kInfo,
                 fmt::format("gave up after {} ms on another process's compile of {}",
                             limit.count(), title()));
    }
    return is_stored;
  }

  void build(Entry entry) {
    std::optional<LockFile> claim;
    if (own_ != nullptr &&
        wait_for_others(claim.emplace(own_->lock_path_of(entry.key)), entry.recipe)) {
      return;
    }
    count_miss();
    const auto start = std::chrono::steady_clock::now();
    entry.binary = compiler_.compile(source_, entry.recipe);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    ++store_.compiles_;
    store_.compile_seconds_ += taken.count();
    store_.log(LogLevel::kInfo, fmt::format("compiled {} for {} in {:.0f} ms", source_.description,
                                            entry.recipe.target, 1000 * taken.count()));
    const std::uint64_t bytes = store_.store(entry);
    claim.reset();
    if (bytes != 0) store_.keep_within_cap(entry.key, bytes);
    use_(entry);
  }

  KernelStore& store_;
  const DiskCache* own_;
  const Compiler& compiler_;
  const Stub& source_;
  int architecture_;
  const UseEntry& use_;
  std::optional<Recipe> likely_;
  Lookup lookup_;
};

KernelStore::KernelStore(CacheSettings settings, Logger logger)
    : settings_(std::move(settings)), logger_(std::move(logger)) {
  if (settings_.directory) keeper_.emplace(own_.emplace(*settings_.directory), settings_.cap);
}

void KernelStore::fetch(const Compiler& compiler, const Stub& source, int architecture,
                        const UseEntry& use) {
  enter_library();
  std::call_once(opened_, [&] { open_layers(); });
  Fetch(*this, compiler, source, architecture, use).run();
}

void KernelStore::open_layers() {
  for (const std::string& problem : settings_.bad_variables) {
    log(LogLevel::kWarning, problem);
  }
  for (const std::filesystem::path& path : settings_.layers) {
    try {
      if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
        DiskCache(path).check_readable();
        layers_.push_back(std::make_unique<DiskCache>(path));
      } else {
        layers_.push_back(std::make_unique<Bundle>(path));
      }
    } catch (const std::exception& error) {
      bad_layers_.emplace_back(error.what());
      log(LogLevel::kWarning, fmt::format("{}; that cache layer is skipped", error.what()));
    }
  }
}

// Returns the bytes that were written.
std::uint64_t KernelStore::store(const Entry& entry) {
  std::string problem = settings_.why_no_directory;
  // A second try outlives a stale handle, or someone who cleared the directory meanwhile.
  for (int tries = 0; own_ && tries < 2; ++tries) {
    try {
      return own_->store(entry, settings_.cap.entries == 0 ? 0 : settings_.cap.bytes);
    } catch (const std::exception& error) {
      problem = error.what();
    }
  }
  if (!problem.empty() && failed_stores_++ == 0) {
    log(LogLevel::kWarning, problem + "; kernels are cached in memory only");
  }
  return 0;
}

void KernelStore::keep_within_cap(const std::string& key, std::uint64_t bytes) {
  try {
    if (keeper_) keeper_->after_store(key, bytes);
  } catch (const std::exception& error) {
    if (warned_of_prune_.exchange(true)) return;
    log(LogLevel::kWarning, fmt::format("{}; the cache may outgrow its caps", error.what()));
  }
}

void KernelStore::log(LogLevel level, const std::string& message) const {
  try {
    if (logger_) logger_(level, message);
  } catch (...) {
    // A message that cannot be delivered is no reason to fail the call.
    rethrow_if_thread_is_ending();
  }
}

}  // namespace warpfold::runtime
