#include "runtime/cache/pruning.h"

#include <algorithm>
#include <tuple>

#include "runtime/fail.h"

namespace warpfold::runtime {
namespace {

constexpr std::chrono::minutes kTimeBetweenSurveys{1};

Amount share_of(const Amount& cap, std::uint64_t parts) {
  return {cap.bytes / parts, cap.entries / parts};
}

}  // namespace

Amount amount_of(const std::vector<StoredFile>& files) {
  Amount amount;
  for (const StoredFile& file : files) amount.add(file.bytes);
  return amount;
}

PrunePlan plan_prune(const DiskCache& cache, std::vector<StoredFile> files, const Amount& cap,
                     FileTime used_since) {
  std::erase_if(files, [&](const StoredFile& file) {
    return cache.format_of(file.key) != DiskCache::Format::kOurs;
  });
  std::ranges::sort(files, {},
                    [](const StoredFile& file) { return std::tie(file.last_use, file.key); });
  Amount kept = amount_of(files);
  auto end = files.begin();
  for (; end != files.end() && (kept.exceeds(cap) || end->last_use < used_since); ++end) {
    kept = {kept.bytes - end->bytes, kept.entries - 1};
  }
  files.erase(end, files.end());
  return {std::move(files), kept};
}

bool CapKeeper::is_survey_due() const {
  const Amount likely{surveyed_.bytes + added_.bytes, surveyed_.entries + added_.entries};
  return !last_survey_ || std::chrono::steady_clock::now() - *last_survey_ > kTimeBetweenSurveys ||
         likely.exceeds(cap_) || added_.exceeds(share_of(cap_, 20));
}

void CapKeeper::after_store(const std::string& key, std::uint64_t bytes) {
  std::unique_lock lock(mutex_);
  added_.add(bytes);
  // The thread that is at it sees to what others add meanwhile, so that they need not wait.
  while (!is_surveying_ && added_.entries != 0 && is_survey_due()) {
    is_surveying_ = true;
    added_ = {};
    last_survey_ = std::chrono::steady_clock::now();
    lock.unlock();
    try {
      const Amount kept = prune(key, bytes);
      lock.lock();
      surveyed_ = kept;
      is_surveying_ = false;
    } catch (...) {
      lock.lock();
      surveyed_ = {};
      is_surveying_ = false;
      throw;
    }
  }
}

Amount CapKeeper::prune(const std::string& key, std::uint64_t bytes) const {
  cache_.remove_leftovers(std::chrono::system_clock::now() - kLeftoverAge);
  std::vector<StoredFile> files = cache_.survey();
  if (const Amount all = amount_of(files); !all.exceeds(cap_)) return all;

  // Clocks differ between the machines that share a directory.
  for (StoredFile& file : files) {
    if (file.key == key) file.last_use = FileTime::max();
  }
  // A tenth is freed beyond what must be, or else every store into a full cache would survey it.
  const Amount slack = share_of(cap_, 10);
  const PrunePlan plan =
      plan_prune(cache_, std::move(files),
                 {std::max(bytes, cap_.bytes - slack.bytes), cap_.entries - slack.entries});
  // One file that must stay, such as another user's, is no reason to keep the others.
  std::string problem;
  for (const StoredFile& file : plan.remove) {
    try {
      cache_.remove(file.key);
    } catch (const Error& error) {
      problem = error.what();
    }
  }
  if (!problem.empty()) fail(ErrorCode::kIo, "{}", problem);
  return plan.kept;
}

}  // namespace warpfold::runtime
