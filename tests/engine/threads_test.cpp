// Many threads on one engine and one cache. CI also runs this file under ThreadSanitizer.
#include <atomic>
#include <future>

#include "runtime/cache/kernel_store.h"
#include "runtime/cuda/cuda_backend.h"
#include "runtime/cuda/nvrtc_compiler.h"
#include "runtime/emulator/emulator_backend.h"
#include "runtime/poll.h"
#include "tests/support/entries.h"
#include "tests/support/forwarding_backend.h"
#include "tests/support/harness.h"

namespace warpfold::test {
namespace {

using namespace std::chrono_literals;

// It is reached only if the test is failing.
constexpr std::chrono::seconds kGiveUp{60};

class Hooked final : public ForwardingBackend {
 public:
  explicit Hooked(std::function<void()> before_compile)
      : ForwardingBackend(on_gpu() ? runtime::make_cuda_backend(device().ordinal())
                                   : runtime::make_emulator_backend({})),
        compiler_(ForwardingBackend::compiler(), std::move(before_compile)) {}

  const runtime::Compiler& compiler() override { return compiler_; }

 private:
  HookedCompiler compiler_;
};

Engine cold_engine(const std::function<void()>& before_compile) {
  return engine_over(std::make_unique<Hooked>(before_compile), {.cache = {.on_disk = false}});
}

// A compile that goes on only once `count` have started.
struct Meeting {
  int count;
  std::atomic<int> arrived = 0;

  void operator()() {
    ++arrived;
    if (!runtime::poll_until(kGiveUp, [&] { return arrived >= count; })) {
      throw std::runtime_error("the compiles ran one after another");
    }
  }
};

int total_of(const Engine& on, const Op& op) {
  Buffer x = to_device<int>({2, 3, 5}, on);
  Buffer total = on.allocate(sizeof(int));
  on.reduce(view_of(x, i32), {total.data(), i32, {}}, op);
  return to_host<int>(total)[0];
}

TEST_CASE("threads compile each kernel once, and every call is counted") {
  const TemporaryCache place;
  const std::filesystem::path manifest = place.parent.path() / "manifest";
  const Engine shared(
      {.device = device(), .cache = {.directory = place.cache.directory(), .manifest = manifest}});
  std::array<int, 64> totals{};
  in_parallel(
      totals.size(),
      [&](std::size_t i) {
        totals[i] = total_of(shared, i % 2 == 0 ? ops::sum : ops::prod);
        static_cast<void>(shared.stats());
      },
      8);
  for (std::size_t i = 0; i < totals.size(); ++i) CHECK(totals[i] == (i % 2 == 0 ? 10 : 30));
  const EngineStats stats = shared.stats();
  CHECK((stats.compiles == 2 && stats.misses == 2 && stats.disk_hits == 0));
  CHECK(stats.memory_hits == 62);
  CHECK(std::ranges::count(read_file(manifest), '\n') == 2);
}

TEST_CASE("so do engines that share a directory") {
  const TemporaryCache place;
  std::atomic<std::uint64_t> compiles = 0;
  in_parallel(
      6,
      [&](std::size_t) {
        const Engine own({.device = device(),
                          .cache = {.directory = place.cache.directory(), .max_wait = kGiveUp}});
        if (total_of(own, ops::max) != 5) throw std::runtime_error("a wrong maximum");
        compiles += own.stats().compiles;
      },
      6);
  CHECK(compiles == 1);
}

TEST_CASE("different kernels compile at the same time") {
  Meeting meeting{2};
  const Engine shared = cold_engine(std::ref(meeting));
  in_parallel(
      2, [&](std::size_t i) { total_of(shared, i == 0 ? ops::sum : ops::min); }, 2);
  CHECK(shared.stats().compiles == 2);
}

TEST_CASE("so do those of a list, even if the calls that share one come first") {
  Meeting meeting{2};
  const Engine shared = cold_engine(std::ref(meeting));
  CallList list;
  for (const Op& op : {ops::sum, ops::sum, ops::sum, ops::min}) {
    list.add_reduce({nullptr, i32, {3}}, {nullptr, i32, {}}, op);
  }
  shared.prepare(list, {.threads = 2});
  CHECK(total_of(shared, ops::min) == 2);
  CHECK(shared.stats().compiles == 2);
}

TEST_CASE("a compile does not hold up another thread's warm launch") {
  Meeting meeting{1};
  const Engine shared = cold_engine(std::ref(meeting));
  total_of(shared, ops::sum);
  meeting.count = 3;
  auto cold = std::async(std::launch::async, [&] { return total_of(shared, ops::prod); });
  REQUIRE(runtime::poll_until(kGiveUp, [&] { return meeting.arrived == 2; }));
  CHECK(total_of(shared, ops::sum) == 10);
  CHECK(shared.stats().compiles == 1);
  ++meeting.arrived;
  CHECK(cold.get() == 30);
}

TEST_CASE("a thread waits only so long for another's build, and a failed build is tried again") {
  detail::KernelTable table(20ms);
  int kernel = 0;
  Meeting meeting{2};
  in_parallel(
      2,
      [&](std::size_t) {
        table.obtain("one", [&] {
          meeting();
          return &kernel;
        });
      },
      2);
  CHECK(meeting.arrived == 2);
  CHECK_THROWS(table.obtain("two", []() -> int* { throw std::runtime_error("no"); }));
  CHECK(table.obtain("two", [&] { return &kernel; }) == &kernel);
}

TEST_CASE("threads fetch through NVRTC while the caps evict") {
  const TemporaryCache place;
  runtime::KernelStore store(
      runtime::resolve_settings({.directory = place.cache.directory(), .max_entries = 4}), {});
  const runtime::NvrtcCompiler nvrtc(std::nullopt);
  in_parallel(
      48,
      [&](std::size_t i) {
        const runtime::Stub source = tiny_kernel(static_cast<int>(i / 2 % 8));
        store.fetch(nvrtc, source, 90, [&](const runtime::Entry& entry) {
          if (entry.source != source.text) throw std::runtime_error("a wrong kernel");
        });
      },
      6);
  CHECK(store.disk_hits() + store.misses() == 48);
  CHECK(place.names().size() <= 4);
  CHECK(place.count(runtime::EntryState::kValid) == place.names().size());
}

}  // namespace
}  // namespace warpfold::test
