// Fork-join regions and simd regions.
#include "tests/support/programs.h"

namespace warpfold::test {
namespace {

TEST_CASE("one thread runs the serial code, and regions get the threads that they may") {
  const Kernel kernel = checked_kernel(R"(
    i64* cells = &work[512 * block_index()];
    const i64 limits[] = {1, 45, 5000};
    for (const i64 limit : limits) {
      if (thread_index() == 0) cells[500] = 0;
      fork_join(limit, [&](const Region& serial) {
        ++cells[500];
        EXPECT(serial.level() == 0 && serial.size() == 1 && serial.rank() == 0);
        const i64 requests[] = {-3, 1, 2, 31, 32, 33, 64, 70, 100, 5000};
        for (const i64 request : requests) {
          const i64 size = max(min(min(request, limit), i64(kBlockThreads)), i64(1));
          cells[501] = 0;
          const Span all = serial.parallel(request, [=](const Region& team) {
            const i64 me = team.rank();
            EXPECT(team.size() == size && team.level() == 1 && me == thread_index());
            atomic_add(&cells[501], 1);
            for (i64 turn = 0; turn < 3; ++turn) {
              if (me == turn * 17 % size) sleep_ns(2000);
              cells[me] = request + turn + me;
              team.sync();
              EXPECT(cells[size - 1 - me] == request + turn + size - 1 - me);
              team.sync();
            }
            team.for_each(7, 300, [&](i64 i) { cells[i] = i * request; });
            EXPECT(cells[299 - me] == (299 - me) * request);
            EXPECT(team.inclusive_scan(span_at(me), joined) == Span{0, me + 1});
            return team.reduce(span_at(me), joined);
          });
          EXPECT(all == Span{0, size} && cells[501] == size);
        }
      });
      EXPECT(cells[500] == 1);
      sync_block();
    })");
  check_on_device(kernel, {.blocks = 3, .threads = 100});
  check_on_device(kernel, {.blocks = 2, .threads = {16, 8}}, portable_engine());
}

TEST_CASE("a nested region runs on the thread that opens it") {
  check_on_device(checked_kernel(R"(
    fork_join([&](const Region& serial) {
      const i64 total = serial.parallel(40, [=](const Region& team) {
        const u32 outer = thread_index();
        const i64 own = team.parallel(8, [&](const Region& inner) {
          EXPECT(inner.level() == 2 && inner.size() == 1 && inner.rank() == 0);
          EXPECT(thread_index() == outer);
          inner.parallel(8, [&](const Region& third) { EXPECT(third.level() == 3); });
          i64 sum = 0;
          inner.for_each(0, outer, [&](i64 i) { sum += 2; });
          return inner.reduce(sum, ops::sum);
        });
        serial.parallel(8, [&](const Region& inner) { EXPECT(inner.level() == 2 && inner.size() == 1); });
        return team.reduce(own, ops::sum);
      });
      EXPECT(total == 40 * 39);
    });)"),
                  {.blocks = 2, .threads = 64});
}

TEST_CASE("converged lanes work for each of them in turn, under the limit") {
  check_on_device(checked_kernel(R"(
    const u32 lanes = block_index() == 0 ? 0xffffffff : block_index() * 2654435761U;
    if ((lanes >> lane_index() & 1) == 0) return;
    const i64 owner = global_index(), length = owner % 50;
    const u8 narrow = lane_index();
    const i64 limits[] = {0, 3, 32, 99};
    for (const i64 limit : limits) {
      const i64 sum = simd(limit, [=](const CoalescedGroup& workers) {
        EXPECT(workers.size() <= max(limit, i64(1)) && (workers.mask() & ~lanes) == 0);
        i64 part = 0;
        for (const i64 i : workers.strided(length)) part += owner + i + narrow;
        return workers.reduce(part, ops::sum);
      });
      EXPECT(sum == length * (owner + narrow) + length * (length - 1) / 2);
      simd(limit, [=](const CoalescedGroup& workers) {
        if (workers.is_first()) work[owner] = workers.size();
      });
      EXPECT(work[owner] >= 1 && work[owner] <= max(limit, i64(1)));
      if (block_index() == 0 && limit == 3) atomic_max(&work[4000], work[owner]);
    }
    if (block_index() == 0) {
      sync_block();
      EXPECT(work[4000] == 3);
    })"),
                  {.blocks = 6, .threads = 64});
}

TEST_CASE("the emulator catches what would go wrong only on a GPU") {
  const Engine emulator({.device = Device::emulator()});
  const Kernel kernel({.parameters = {{"fault", i32}}, .body = R"(
    i64 local = 0;
    if (fault == 0) simd(4, [&](const CoalescedGroup&) { ++local; });
    fork_join([&](const Region& serial) {
      if (fault == 1) serial.parallel(2, [&](const Region&) { ++local; });
      if (fault == 2) serial.parallel(64, [](const Region&) { sync_block(); });
      if (fault == 3) serial.parallel(40, [](const Region& team) { if (team.rank() < 32) team.sync(); });
    });)"});
  int fault = 0;
  for (const char* text :
       {"capture by value", "capture by value", "synced its block inside a region",
        "32 of 64 threads wait at a poll of shared memory"}) {
    check_error(
        [&] {
          emulator.launch(kernel, {{"fault", fault++}}, {.blocks = 1, .threads = 64});
        },
        ErrorCode::kDevice, text);
  }
}

}  // namespace
}  // namespace warpfold::test
