// warpfold cache warm.
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <set>

#include "engine/cli/cache/commands.h"
#include "engine/cli/cache/progress.h"
#include "engine/cli/output.h"
#include "engine/codegen/stub.h"
#include "runtime/cache/kernel_store.h"
#include "runtime/cuda/cuda_backend.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/nvrtc_compiler.h"
#include "runtime/cuda/nvrtc_recipe.h"
#include "runtime/digest.h"
#include "runtime/emulator/emulator_backend.h"
#include "runtime/emulator/host_compiler.h"
#include "runtime/fail.h"
#include "runtime/parallel.h"
#include "runtime/units.h"

namespace warpfold::cli {
namespace {

using detail::WantedKernel;
using runtime::fail;

struct Destination {
  std::string name;
  int architecture;
  std::shared_ptr<const runtime::Compiler> compiler;
};

struct Job {
  const WantedKernel* wanted;
  const Destination* destination;
  runtime::Stub source = {};
  std::string key = {};      // once it is cached
  std::string failure = {};  // or else why not
};

std::vector<Destination> local_gpus() {
  try {
    const auto nvrtc = std::make_shared<runtime::NvrtcCompiler>(runtime::driver().version);
    const std::set<int> architectures = runtime::architectures_of_gpus();
    std::vector<Destination> all;
    all.reserve(architectures.size());
    for (const int each : architectures) all.push_back({fmt::format("sm_{}", each), each, nvrtc});
    return all;
  } catch (const Error& error) {
    fail(error.code(), "name the GPUs to build for, as in --arch sm_90, since none is here: {}",
         error.what());
  }
}

// The driver is left alone.
std::vector<Destination> named_destinations(const std::vector<std::string>& names) {
  const auto nvrtc = std::make_shared<runtime::NvrtcCompiler>(std::nullopt);
  std::vector<Destination> all;
  for (const std::string& name : names) {
    if (std::ranges::count(all, name, &Destination::name) != 0) continue;
    if (name == runtime::kEmulatorTarget) {
      all.push_back(
          {name, runtime::kEmulatedDevice.architecture, std::make_shared<runtime::HostCompiler>()});
      continue;
    }
    const runtime::Target target = runtime::parse_target(name).value_or(runtime::Target{});
    std::vector<int> known = nvrtc->library().architectures;
    std::erase_if(known, [](int each) { return each < runtime::kOldestArchitecture; });
    if (!target.is_cubin || std::ranges::count(known, target.architecture) == 0) {
      fail(ErrorCode::kUnsupported, "NVRTC {} cannot build kernels for {}, but for sm_{}",
           runtime::cuda_version_text(nvrtc->library().version), name, fmt::join(known, ", sm_"));
    }
    all.push_back({name, target.architecture, nvrtc});
  }
  return all;
}

detail::Manifest wanted_kernels(const WarmRequest& request) {
  auto [kernels, refusals] = covering_kernels(request.coverage);
  if (kernels.empty() && !request.coverage.ops.empty()) {
    fail(ErrorCode::kInvalidArgument, "no call fits these flags{}",
         refusals.empty() ? ": only a reduce takes several axes, and only a scan flags"
                          : ": " + refusals[0]);
  }
  for (const std::string& refusal : refusals) warn("skipping " + refusal);
  detail::Manifest all{std::move(kernels), {}};
  for (const std::string& path : request.manifests) {
    const detail::Manifest one = detail::read_manifest(path);
    if (one.kernels.empty()) warn(path + " has no calls");
    all.kernels.insert(all.kernels.end(), one.kernels.begin(), one.kernels.end());
    all.bad_lines.insert(all.bad_lines.end(), one.bad_lines.begin(), one.bad_lines.end());
  }
  return all;
}

std::vector<Job> distinct_jobs(const std::vector<WantedKernel>& kernels,
                               const std::vector<Destination>& destinations, bool portable) {
  std::vector<Job> jobs;
  for (const Destination& destination : destinations) {
    std::set<std::string> seen;
    for (const WantedKernel& wanted : kernels) {
      try {
        runtime::Stub source = detail::write_stub(
            wanted.kernel,
            detail::feature_level(destination.architecture, portable || wanted.portable));
        if (seen.emplace(runtime::digest_of(source.text)).second) {
          jobs.push_back({&wanted, &destination, std::move(source)});
        }
      } catch (const Error& error) {
        jobs.push_back({.wanted = &wanted, .destination = &destination, .failure = error.what()});
      }
    }
  }
  return jobs;
}

void run_job(Job& job, runtime::KernelStore& store) {
  try {
    store.fetch(*job.destination->compiler, job.source, job.destination->architecture,
                [&](const runtime::Entry& entry) { job.key = entry.key; });
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kNoCompiler) throw;
    job.failure = detail::explained(error, job.wanted->call, job.wanted->kernel).what();
  }
}

// Returns how many it compiled. An engine goes on when it cannot store, but here that is the point.
std::uint64_t run_jobs(const CacheContext& context, std::vector<Job>& jobs, std::size_t threads) {
  runtime::CacheSettings settings = context.settings;
  settings.layers.clear();
  settings.may_compile = true;
  runtime::make_directories(context.cache.directory());
  runtime::KernelStore store(settings, logger_from(context.log_level));
  ProgressBar progress(jobs.size(),
                       context.log_level.value_or(LogLevel::kWarning) == LogLevel::kWarning);
  runtime::run_in_parallel(jobs.size(), threads, [&](std::size_t index) {
    const std::uint64_t misses = store.misses();
    if (jobs[index].failure.empty() && store.failed_stores() == 0) run_job(jobs[index], store);
    progress.advance(store.misses() != misses);
  });
  if (store.failed_stores() != 0) {
    fail(ErrorCode::kIo, "cannot keep the kernels in {}", context.cache.directory().string());
  }
  return store.compiles();
}

// Returns how many of the keys from `before` have gone.
std::uint64_t check_all_kept(const CacheContext& context, const std::vector<Job>& jobs,
                             const std::vector<std::string>& before) {
  const std::vector<std::string> after = context.cache.keys();
  const auto is_gone = [&](const std::string& key) {
    return !std::ranges::binary_search(after, key);
  };
  const auto lost = std::ranges::count_if(
      jobs, [&](const Job& job) { return job.failure.empty() && is_gone(job.key); });
  if (lost == 0) return std::ranges::count_if(before, is_gone);
  fail(ErrorCode::kIo,
       "{} of {} did not stay in a cache of at most {} entries in {}; raise "
       "WARPFOLD_CACHE_MAX_SIZE or WARPFOLD_CACHE_MAX_ENTRIES",
       lost, kernels_text(jobs.size()), context.settings.cap.entries,
       runtime::size_text(context.settings.cap.bytes));
}

}  // namespace

bool warm_cache(const CacheContext& context, const WarmRequest& request) {
  const auto start = std::chrono::steady_clock::now();
  const auto [wanted, bad_lines] = wanted_kernels(request);
  const std::vector<Destination> destinations =
      request.targets.empty() ? local_gpus() : named_destinations(request.targets);
  std::vector<Job> jobs = distinct_jobs(wanted, destinations, request.portable);
  std::uint64_t compiled = 0;
  std::uint64_t evicted = 0;
  if (!request.dry_run) {
    const std::vector<std::string> before = context.cache.keys();
    compiled = run_jobs(context, jobs, request.jobs.value_or(runtime::default_thread_count()));
    evicted = check_all_kept(context, jobs, before);
    warn_of_evictions(evicted);
  }
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;

  Json kernels = Json::array();
  Json failures = Json::array();
  for (const auto& [origin, problem] : bad_lines) {
    failures.push_back({{"origin", origin}, {"arch", nullptr}, {"error", problem}});
    fmt::print(stderr, "warpfold: {}: {}\n", origin, problem);
  }
  for (const Job& job : jobs) {
    const std::string& arch = job.destination->name;
    if (!job.failure.empty()) {
      failures.push_back({{"origin", job.wanted->origin}, {"arch", arch}, {"error", job.failure}});
      fmt::print(stderr, "warpfold: {}, for {}: {}\n", job.wanted->origin, arch, job.failure);
      continue;
    }
    kernels.push_back({{"key", request.dry_run ? Json() : Json(job.key)},
                       {"arch", arch},
                       {"description", job.source.description}});
    if (request.dry_run && !context.json) fmt::print("{}  {}\n", arch, job.source.description);
  }
  const std::uint64_t cached = request.dry_run ? 0 : kernels.size() - compiled;
  if (context.json) {
    print_json({{"directory", context.cache.directory().string()},
                {"dry_run", request.dry_run},
                {"compiled", compiled},
                {"already_cached", cached},
                {"evicted", evicted},
                {"seconds", taken.count()},
                {"failures", failures},
                {"kernels", kernels}});
  } else if (request.dry_run) {
    fmt::print("would warm {}\n", kernels_text(kernels.size()));
  } else {
    fmt::print("{}: {} compiled, {} already cached, {} failed, in {:.1f} s\n",
               kernels_text(kernels.size() + failures.size()), compiled, cached, failures.size(),
               taken.count());
  }
  return failures.empty();
}

}  // namespace warpfold::cli
