#include "runtime/cache/pruning.h"

#include <algorithm>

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
  std::erase_if(files, [&](const StoredFile& file) { return cache.is_newer_format(file.key); });
  std::ranges::stable_sort(files, {}, &StoredFile::last_use);
  Amount kept = amount_of(files);
  auto end = files.begin();
  for (; end != files.end() && (kept.exceeds(cap) || end->last_use < used_since); ++end) {
    kept = {kept.bytes - end->bytes, kept.entries - 1};
  }
  files.erase(end, files.end());
  return {std::move(files), kept};
}

void CapKeeper::after_store(const std::string& key, std::uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  added_.add(bytes);
  const Amount likely{surveyed_.bytes + added_.bytes, surveyed_.entries + added_.entries};
  if (last_survey_ && now - *last_survey_ < kTimeBetweenSurveys && !likely.exceeds(cap_) &&
      !added_.exceeds(share_of(cap_, 20))) {
    return;
  }
  last_survey_ = now;
  added_ = {};
  cache_.remove_leftovers(std::chrono::system_clock::now() - kLeftoverAge);
  std::vector<StoredFile> files = cache_.survey();
  surveyed_ = amount_of(files);
  if (!surveyed_.exceeds(cap_)) return;

  // Clocks differ between the machines that share a directory.
  for (StoredFile& file : files) {
    if (file.key == key) file.last_use = FileTime::max();
  }
  // A tenth is freed beyond what must be, or else every store into a full cache would survey it.
  const Amount slack = share_of(cap_, 10);
  const PrunePlan plan =
      plan_prune(cache_, std::move(files),
                 {std::max(bytes, cap_.bytes - slack.bytes), cap_.entries - slack.entries});
  surveyed_ = plan.kept;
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
}

}  // namespace warpfold::runtime
