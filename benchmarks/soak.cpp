// Many threads run mixed calls on one engine beside a competing kernel. It fails on a hang, on a
// result with other bits than a quiet run's, and on growth in memory.
#include <fmt/format.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <atomic>
#include <chrono>
#include <fstream>
#include <future>
#include <random>

#include "benchmarks/cuda_support.h"
#include "benchmarks/soak_jobs.h"

namespace warpfold::bench {
namespace {

using namespace std::chrono_literals;

constexpr int kThreads = 8;
constexpr std::uint64_t kQueued = 50;  // calls between two waits
constexpr auto kPatience = 30s;
constexpr std::int64_t kHostSlackBytes = 4 << 20;

// Holds a changing share of the SMs for up to half a millisecond, and keeps memory busy.
class Competitor {
 public:
  explicit Competitor(const Engine& engine) : engine_(engine), memory_(device_bytes(kBytes)) {
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
  }

  void run_while(const std::atomic<bool>& goes_on) {
    while (goes_on) {
      for (int queued = 0; queued < 4; ++queued) {
        engine_.launch(kernel_,
                       {{"x", {memory_.get(), u32, {kBytes / 4}}}, {"nap", random_() % 500}},
                       {.blocks = 16 + random_() % 250, .threads = 1024, .stream = stream_});
      }
      engine_.synchronize(stream_);
    }
  }

 private:
  static constexpr std::size_t kBytes = 64 << 20;

  Engine engine_;
  std::shared_ptr<char> memory_;
  cudaStream_t stream_ = nullptr;
  std::mt19937 random_;
  Kernel kernel_{{.name = "competitor",
                  .outputs = {{"x", u32}},
                  .parameters = {{"nap", u32}},
                  .body = "for (i64 i : this_grid().strided(x.size())) x[i] += 1;\n"
                          "sleep_ns(nap * 1000);"}};
};

struct Memory {
  std::int64_t device;
  std::int64_t host;
  std::uint64_t scratch;
};

Memory memory_in_use(const Engine& engine) {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total));
  std::int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return {static_cast<std::int64_t>(total - free), pages * ::getpagesize(),
          engine.stats().scratch_bytes};
}

// Returns how many calls were made, which is at least `calls`.
std::uint64_t soak(const std::vector<SoakJobs>& all, Competitor& competitor, std::uint64_t calls) {
  std::atomic<std::uint64_t> done = 0;
  std::atomic<bool> goes_on = true;
  const auto work = [&](const SoakJobs& jobs, std::uint64_t seed) {
    std::mt19937_64 random(seed);
    for (; done < calls; done += kQueued) {
      for (std::uint64_t i = 0; i < kQueued; ++i) {
        const std::size_t job = random() % jobs.size();
        jobs.run(job, random() % 3 == 0);
      }
      check(cudaStreamSynchronize(jobs.stream()));
    }
  };
  std::vector<std::future<void>> threads;
  threads.reserve(all.size() + 1);
  for (const SoakJobs& jobs : all) {
    threads.push_back(
        std::async(std::launch::async, work, std::cref(jobs), calls + threads.size()));
  }
  threads.push_back(std::async(std::launch::async, [&] { competitor.run_while(goes_on); }));
  for (const std::future<void>& thread : threads) {
    if (&thread == &threads.back()) goes_on = false;
    for (std::uint64_t seen = done; thread.wait_for(kPatience) != std::future_status::ready;) {
      if (std::exchange(seen, done.load()) != done) continue;
      fmt::print(stderr, "a hang, after {} calls\n", seen);
      std::_Exit(1);
    }
  }
  for (std::future<void>& thread : threads) thread.get();
  return done;
}

int run(int argc, char** argv) {
  CLI::App app("Run this through ./dev soak.");
  std::uint64_t calls = 100'000;
  app.add_option("calls", calls, "How many calls to make; by default 100000")
      ->check(CLI::Range(1'000, 1'000'000'000));
  CLI11_PARSE(app, argc, argv);

  const Engine engine;
  Competitor competitor(engine);
  std::vector<SoakJobs> all;
  all.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) all.emplace_back(engine, thread);
  std::uint64_t made = soak(all, competitor, 10'000);  // until every pool has its size
  const Memory before = memory_in_use(engine);
  made += soak(all, competitor, calls);
  const Memory after = memory_in_use(engine);

  SoakJobs::Tally sum{};
  for (const SoakJobs& jobs : all) {
    const SoakJobs::Tally tally = jobs.tally();
    sum = {sum.results + tally.results, sum.wrong_words + tally.wrong_words};
  }
  fmt::print("{}: {} calls on {} streams, {} results checked, {} wrong words\n",
             engine.device_name(), made, kThreads, sum.results, sum.wrong_words);
  fmt::print("growth in bytes: device {}, scratch {}, host {}\n", after.device - before.device,
             after.scratch - before.scratch, after.host - before.host);
  const bool grew = after.device > before.device || after.scratch != before.scratch ||
                    after.host > before.host + kHostSlackBytes;
  return sum.results == made && sum.wrong_words == 0 && !grew ? 0 : 1;
}

}  // namespace
}  // namespace warpfold::bench

int main(int argc, char** argv) try {
  return warpfold::bench::run(argc, argv);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
