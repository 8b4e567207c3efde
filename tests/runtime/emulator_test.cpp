// The emulator catches the faults that it claims to, on small kernels that have them.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cfenv>
#include <cstring>
#include <numeric>
#include <random>

#include "runtime/cache/kernel_store.h"
#include "runtime/cache/loaded_kernels.h"
#include "runtime/emulator/emulator_backend.h"
#include "runtime/emulator/scheduler.h"
#include "tests/support/cases.h"

namespace warpfold::test {
namespace {

constexpr std::uint64_t kPoisonWord = 0x0101010101010101ULL * runtime::kPoison;

// Runs `body` in blocks of 64 threads with 256 bytes of shared memory. It may use `u64* data` and
// `u64* shared`. Returns `data`.
std::vector<std::uint64_t> emulate(const std::string& body, std::vector<std::uint64_t> data,
                                   std::uint32_t blocks = 1, const EmulatorOptions& options = {}) {
  const auto backend = runtime::make_emulator_backend(options);
  runtime::KernelStore store(runtime::resolve_settings({}), {});
  const std::string source = R"(#define WF_FEATURE_LEVEL 90
    #include "kernels/standby.cuh"
    #include "tile/look_back.cuh"
    using namespace warpfold::device;
    WF_KERNEL(64, 1) void kernel(u64* data) {
      auto* shared = reinterpret_cast<u64*>(shared_memory());)" +
                             body + "}\nWF_EXPORT_KERNEL(kernel)";
  void* pointer = data.data();
  void* argument = static_cast<void*>(&pointer);
  const runtime::Queue queue = backend->queue(nullptr);
  runtime::LoadedKernel kernel = nullptr;
  store.fetch(backend->compiler(), {"kernel", "a test kernel", source}, 90,
              [&](const runtime::Entry& entry) { kernel = load_kernel(*backend, queue, entry); });
  backend->launch(
      queue, kernel,
      {.blocks = {blocks}, .threads = {64}, .shared_bytes = 256, .arguments = &argument});
  return data;
}

void check_faults(const std::string& body, std::string_view text) {
  check_error([&] { emulate(body, std::vector<std::uint64_t>(8)); }, ErrorCode::kDevice, text);
}

TEST_CASE("a deadlock is an error that names the barrier") {
  check_faults("if (thread_index() < 40) sync_block();", "40 of 64 threads wait at sync_block");
  check_faults("if (thread_index() != 3) shuffle_word(1, 0);",
               "31 of 64 threads wait at a shuffle");
  check_faults("expect_change(data, 0ULL);", "wait at a poll of global memory");
  check_faults("if (lane_index() == 0) sync_warp(); else shuffle_word(1, 0);",
               "different kind of barrier");
}

TEST_CASE("the hardware's rules are enforced") {
  check_faults("if (thread_index() == 0) bulk_load(shared + 2, data + 1, 16, shared);",
               "misaligned");
  check_faults("if (thread_index() == 0) bulk_load(shared + 30, data, 32, shared);",
               "outside its shared memory");
  check_faults("async_load(shared, data);", "without waiting for its asynchronous load");
  check_faults("async_load(shared + 32, data);", "outside its shared memory");
  check_faults("if (thread_index() == 0) bulk_store(data, shared, 16);",
               "without waiting for its bulk store");
  check_faults("shared[32] = 0;", "wrote past its shared memory");
}

TEST_CASE("shared memory starts poisoned, and a bulk copy lands only when it is waited for") {
  const auto data = emulate(R"(
    if (thread_index() != 0) return;
    bulk_load(shared + 2, data, 16, shared);
    data[2] = shared[2];
    bulk_load_wait(shared);
    bulk_store(data + 4, shared + 2, 16);
    data[3] = data[4];
    bulk_store_wait();)",
                            {5, 6, 0, 0, 1, 1});
  CHECK(data == std::vector<std::uint64_t>{5, 6, kPoisonWord, 1, 5, 6});
}

TEST_CASE("the order of blocks follows the options and the seed") {
  const auto order = [](const EmulatorOptions& options) {
    auto data = emulate("if (thread_index() == 0) data[1 + global_add(data, 1)] = block_index();",
                        std::vector<std::uint64_t>(13), 12, options);
    return std::vector(data.begin() + 1, data.end());
  };
  std::vector<std::uint64_t> forward(12);
  std::iota(forward.begin(), forward.end(), 0);
  CHECK(order({0, 1, BlockOrder::kForward}) == forward);
  CHECK(order({0, 1, BlockOrder::kReversed}) == std::vector(forward.rbegin(), forward.rend()));
  CHECK(order({1, 4, BlockOrder::kForward}) != forward);
  const auto shuffled = order({.seed = 1});
  CHECK(std::is_permutation(shuffled.begin(), shuffled.end(), forward.begin()));
  CHECK(shuffled == order({.seed = 1}));
  CHECK(shuffled != order({.seed = 2}));
}

TEST_CASE("waiting for the block before deadlocks when blocks start in reverse") {
  const std::string chain = R"(
    if (thread_index() != 0) return;
    expect_change(data + block_index(), 0ULL);
    global_store(data + block_index() + 1, 1);)";
  CHECK(emulate(chain, {1, 0, 0, 0, 0}, 4, {0, 2, BlockOrder::kForward}).back() == 1);
  check_error(
      [&] {
        emulate(chain, {1, 0, 0, 0, 0}, 4, {0, 2, BlockOrder::kReversed});
      },
      ErrorCode::kDevice, "deadlock");
}

TEST_CASE("look-back is right as its tag wraps") {
  // data[0] is the counter, data[3] collects the last tile's prefix, and data[2] is each tile's
  // total.
  const std::string body = R"(
    struct Sum {
      using State = u32;
      enum { kNests = 0 };
      static u32 identity() { return 0; }
      static u32 combine(u32 l, u32 r) { return l + r; }
    };
    if (warp_index() != 0) return;
    const Ticket ticket = shuffle(lane_index() == 0 ? draw_ticket(data) : Ticket{}, 0);
    const Sum sum;
    Arguments arguments{};
    arguments.scratch = data;
    const LookBack<Sum> look_back(sum, arguments, 0, ticket.tag, ticket.tile, block_count());
    look_back.climb(true, data[2], [&](u32) { return look_back.is_last(); },
                    [&](u32, u32 before) { data[3] += before; });)";
  std::vector<std::uint64_t> data(100);
  data[0] = std::uint64_t{0xfffffffd} << 32;
  std::fill(data.begin() + 16, data.end(), data[0]);  // as the last replay left them
  for (std::uint64_t launch = 1; launch <= 5; ++launch) {
    data[3] = 0;
    data[2] = launch;
    data = emulate(body, data, 70, {.seed = launch, .resident_blocks = 40});
    CHECK(data[3] == 69 * launch);
  }
  CHECK(data[0] == std::uint64_t{2} << 32);
}

TEST_CASE("a late post never hides a later launch's, even as the tag wraps") {
  const std::string body = R"(
    if (thread_index() != 0) return;
    const auto tag = static_cast<u32>(data[0]);
    post_word(data + 1, 7, tag + 1);
    post_word(data + 1, 5, tag);)";
  for (const std::uint32_t tag : {0x3fffffffU, 0x7fffffffU, 0xbfffffffU, 0xffffffffU, 0U}) {
    const auto word = [&](std::uint32_t of, std::uint64_t bits) {
      return std::uint64_t{of} << 32 | bits;
    };
    CHECK(emulate(body, {tag, word(tag - 1, 3)}, 1, {})[1] == word(tag + 1, 7));
  }
}

TEST_CASE("a stage can be woken whatever has been written over a part of its old signal") {
  const std::string body = R"(
    for (u64 other = 0; other < 4096; ++other) {
      const u64 old = kNoTurns - thread_index() * kTurn;
      for (u32 half = 0; half < 2; ++half) {
        const u64 signal = half == 0 ? join_words(other, old >> 32) : join_words(old, other << 20);
        data[is_awake(signal) ? 1 : 0] += 1;
      }
    })";
  CHECK(emulate(body, {0, 0}) == std::vector<std::uint64_t>{64 * 4096 * 2, 0});
}

TEST_CASE("a kernel rounds to nearest, whatever the calling thread does") {
  const std::string body = "data[1] = bit_cast<u64>(bit_cast<f64>(data[0]) + 0x1p-60);";
  const auto one = std::bit_cast<std::uint64_t>(1.0);
  std::fesetround(FE_UPWARD);
  const std::vector<std::uint64_t> data = emulate(body, {one, 0});
  CHECK(std::fegetround() == FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  CHECK(data[1] == one);
}

TEST_CASE("the kernels touch no page beyond either end of an array") {
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  const std::size_t room = (256 << 10) / page * page;
  auto* mapping = static_cast<char*>(
      ::mmap(nullptr, room + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  REQUIRE(::mprotect(mapping + page, room, PROT_READ | PROT_WRITE) == 0);
  for (const bool portable : {false, true}) {
    const Engine emulator({.device = Device::emulator(), .portable_kernels = portable});
    for (const bool reverse : {false, true}) {
      for (const std::size_t size : {room, room - 37, std::size_t{1001}}) {
        for (char* first : {mapping + page, mapping + page + room - size}) {
          std::memset(first, 1, size);
          emulator.scan({first, u8, {size}}, {first, u8, {size}}, ops::sum, {.reverse = reverse});
          CHECK(first[reverse ? 0 : size - 1] == static_cast<char>(size));
        }
      }
    }
  }
  // Offsets that point anywhere, beside either guard page.
  const Engine emulator({.device = Device::emulator()});
  std::mt19937 random(2);
  for (int round = 0; round < 20; ++round) {
    const std::size_t count = 2 + random() % 3000;
    auto* low = reinterpret_cast<int*>(mapping + page);
    auto* high = reinterpret_cast<int*>(mapping + page + room);
    int* offsets = round % 2 == 0 ? low : high - count;
    const View items{round % 2 == 0 ? high - 20'001 : low, i32, {20'001}};
    std::generate_n(offsets, count, [&] { return static_cast<int>(random()) >> random() % 32; });
    emulator.scan(items, items, ops::sum,
                  {.over = segments({offsets, i32, {count}}), .reverse = round % 4 < 2});
    check_error([&] { emulator.synchronize(); }, ErrorCode::kInvalidArgument, "had offsets");
  }
  ::munmap(mapping, room + 2 * page);
}

TEST_CASE("bad options, a missing compiler and bad source are named") {
  check_error([] { Engine({.device = Device::emulator(), .emulator = {.resident_blocks = 0}}); },
              ErrorCode::kInvalidArgument, "resident_blocks is 0");
  check_error([] { emulate("no_such_function();", {}); }, ErrorCode::kCompileFailed,
              "no_such_function");
  const ScopedVariable compiler("WARPFOLD_CXX", "no such; compiler");
  check_error([] { emulate("", {}); }, ErrorCode::kNoCompiler, "cannot run no such; compiler");
}

}  // namespace
}  // namespace warpfold::test
