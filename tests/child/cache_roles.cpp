#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <random>

#include "runtime/cache/kernel_store.h"
#include "runtime/cuda/nvrtc_compiler.h"
#include "runtime/digest.h"
#include "tests/child/roles.h"
#include "tests/support/entries.h"
#include "tests/support/planning.h"

namespace warpfold::test {
namespace {

constexpr uid_t kNobody = 65534;

void adopt(const std::string& manner) {
  // Root may write anywhere.
  if (manner == "unprivileged" && ::geteuid() == 0 && ::seteuid(kNobody) != 0) {
    throw std::runtime_error("cannot give up root");
  }
  const rlimit small{1000, 1000};
  if (manner == "small-files") ::setrlimit(RLIMIT_FSIZE, &small);
}

// One may vanish, but none may be seen in part.
int read_every_entry(const runtime::DiskCache& cache) {
  int read = 0;
  for (const runtime::StoredFile& file : cache.survey()) {
    const auto found = cache.inspect(file.key);
    if (!found) continue;
    if (found->state != runtime::EntryState::kValid) {
      throw std::runtime_error("entry " + file.key + " " + found->problem);
    }
    ++read;
  }
  return read;
}

}  // namespace

Json fetch_scan(const std::string& manner) {
  const runtime::NvrtcCompiler nvrtc(std::nullopt);
  // Another user may not be able to reach it.
  if (manner == "unprivileged") static_cast<void>(nvrtc.library());
  adopt(manner);
  Json report{{"warnings", Json::array()}};
  runtime::KernelStore store(runtime::resolve_settings({}),
                             [&](LogLevel level, std::string_view text) {
                               if (level == LogLevel::kWarning) report["warnings"].push_back(text);
                               if (text.starts_with("gave up")) report["gave_up"] = true;
                             });
  const View x{nullptr, f32, {1 << 20}};
  store.fetch(HookedCompiler(nvrtc,
                             [&] {
                               if (manner == "stop") ::raise(SIGSTOP);
                             }),
              stub_of(Invocation(x, x, ops::sum, ScanOptions{}), 90), 90,
              [&](const runtime::Entry& entry) {
                report["key"] = entry.key;
                report["binary"] = runtime::digest_of(entry.binary.code);
              });
  // LeakSanitizer cannot inspect a process that has changed its user.
  if (::getuid() == 0 && (::seteuid(0) != 0 || ::prctl(PR_SET_DUMPABLE, 1) != 0)) {
    throw std::runtime_error("cannot be root again");
  }
  report.update({{"compiles", store.compiles()},
                 {"hits", store.disk_hits()},
                 {"faults", injected_faults()},
                 {"nvrtc", has_loaded_nvrtc()}});
  return report;
}

Json churn(unsigned seed) {
  const runtime::NvrtcCompiler nvrtc(std::nullopt);
  const runtime::CacheSettings settings =
      runtime::resolve_settings({.max_wait = std::chrono::seconds(1)});
  runtime::KernelStore store(settings, {});
  const runtime::DiskCache cache(runtime::default_cache_directory());
  ::alarm(600);  // in case the test itself is killed
  for (std::mt19937 random(seed);;) {
    const int number = static_cast<int>(random() % 20);
    switch (random() % 8) {
      case 0:
        store.fetch(nvrtc, tiny_kernel(number), 90, [&](const runtime::Entry& entry) {
          if (entry.source != tiny_kernel(number).text) throw std::runtime_error("a wrong kernel");
        });
        break;
      case 1:
        for (const auto& file : plan_prune(cache, cache.survey(), settings.cap).remove)
          cache.remove(file.key);
        cache.remove_leftovers(std::chrono::system_clock::now() - runtime::kLeftoverAge);
        break;
      case 2: read_every_entry(cache); break;
      default: cache.store(sample_entry(number, 200'000));
    }
  }
}

Json read_until_told() {
  static volatile std::sig_atomic_t is_told = 0;
  std::signal(SIGUSR1, [](int) { is_told = 1; });
  ::alarm(600);
  const runtime::DiskCache cache(runtime::default_cache_directory());
  int read = read_every_entry(cache);
  ::raise(SIGSTOP);
  while (is_told == 0) read += read_every_entry(cache);
  return read;
}

}  // namespace warpfold::test
