// The device library's groups. Spans check that each collective keeps the order of ranks.
#include "tests/support/programs.h"

namespace warpfold::test {
namespace {

constexpr const char* kCollectives = R"(
  struct Padded { u8 small; u16 middle; u8 last; f64 wide; };

  template <class G> bool combines(const G& g) {
    const i64 me = g.rank(), n = g.size();
    bool ok = g.reduce(span_at(me), joined) == Span{0, n};
    ok &= g.inclusive_scan(span_at(me), joined) == Span{0, me + 1};
    ok &= g.exclusive_scan(span_at(me), joined, Span{-1, 0}) == Span{-1, me};
    ok &= g.reduce(span_at(me + 5), joined) == Span{5, n + 5};
    ok &= g.count(me % 3 == 0) == (n + 2) / 3;
    ok &= g.any(me == n - 1) & !g.any(false) & g.all(true) & !g.all(me != n / 2);
    const Padded p = g.reduce(Padded{u8(me), 1, u8(me + 1), 0.5}, [](Padded l, Padded r) {
      return Padded{l.small, u16(l.middle + r.middle), r.last, l.wide + r.wide};
    });
    ok &= p.small == 0 && p.middle == u16(n) && p.last == u8(n) && p.wide == 0.5 * n;

    i64 strided = 0;
    Span chunk{-1, -1};
    for (const i64 i : g.strided(3, 1003)) strided += i;
    for (const i64 i : g.chunk(3, 1003)) chunk = {chunk.begin < 0 ? i : chunk.begin, i + 1};
    for (const i64 i : g.chunk(5, 2)) ok = false;
    ok &= g.reduce(strided, ops::sum) == 502'500;
    return ok & (g.reduce(chunk, [](Span l, Span r) { return r.begin < 0 ? l : joined(l, r); }) ==
                 Span{3, 1003});
  }

  // `lanes` is the mask that the group should have.
  template <class G> bool shuffles(const G& g, u32 lanes) {
    u32 lane_of[32], n = 0, me = 0, odd_lanes = 0;
    for (u32 lane = 0; lane < 32; ++lane) {
      if (lane == lane_index()) me = n;
      if (lanes >> lane & 1) odd_lanes |= lane % 2 << n, lane_of[n++] = lane;
    }
    bool ok = g.mask() == lanes && g.size() == n && g.rank() == me && g.is_first() == (me == 0);
    ok &= g.shuffle(span_at(lane_index()), n - 1 - me) == span_at(lane_of[n - 1 - me]);
    ok &= g.shuffle(lane_index(), n) == lane_index();
    for (u32 by = 0; by < 40; by += 3) {
      ok &= g.shuffle_up(lane_index(), by) == lane_of[me >= by ? me - by : me];
      ok &= g.shuffle_down(lane_index(), by) == lane_of[me + by < n ? me + by : me];
    }
    g.wait(g.arrive());
    return ok & (g.ballot(lane_index() % 2 == 1) == odd_lanes) & combines(g);
  }

  // Each thread reads what another wrote before its arrival, while a third is late.
  template <class G> bool splits(const G& g, i64* cells) {
    bool ok = true;
    for (i64 turn = 1; turn <= 5; ++turn) {
      if (g.rank() == turn * 7 % g.size()) sleep_ns(3000);
      cells[g.rank()] = turn + g.rank();
      const Arrival arrival = g.arrive();
      const i64 other = g.size() - 1 - g.rank();
      g.wait(arrival);
      ok &= cells[other] == turn + other;
      g.sync();
    }
    return ok;
  })";

TEST_CASE("tiles of each width, the last of which may be short") {
  const Kernel kernel = checked_kernel(R"(
    const u32 in_warp = min(kBlockThreads - 32 * warp_index(), 32);
    const auto run = [&](u32 width) {
      return u32(((1ULL << width) - 1) << lane_index() / width * width & (1ULL << in_warp) - 1);
    };
    EXPECT(shuffles(this_tile<1>(), run(1)) & shuffles(this_tile<2>(), run(2)));
    EXPECT(shuffles(this_tile<4>(), run(4)) & shuffles(this_tile<8>(), run(8)));
    EXPECT(shuffles(this_tile<16>(), run(16)) & shuffles(this_warp(), run(32)));)",
                                       kCollectives);
  check_on_device(kernel, {.blocks = 2, .threads = 64});
  check_on_device(kernel, {.blocks = 1, .threads = {9, 5}});
}

TEST_CASE("groups of sparse lanes go by rank") {
  const Kernel kernel = checked_kernel(R"(
    const u32 fixed[] = {1, 0x80000000, 0x80000001, 0xaaaaaaaa, 0xffffffff, 0x00f0f100};
    const u32 lanes = block_index() < 6 ? fixed[block_index()] : block_index() * 2654435761U;
    const bool is_in = lanes >> lane_index() & 1;
    const CoalescedGroup side = split(this_warp(), is_in);
    EXPECT(shuffles(side, is_in ? lanes : ~lanes));
    EXPECT(shuffles(split(side, lane_index() < 11), side.mask() & (lane_index() < 11 ? 0x7ff : ~0x7ff)));
    if (is_in) {
      // A GPU need not keep all the lanes of a branch together, but it adds none.
      const CoalescedGroup active = coalesced_lanes();
      EXPECT((active.mask() & ~lanes) == 0 && shuffles(active, active.mask()));
      if (active.is_first()) atomic_add(&work[block_index()], active.size());
    }
    const u32 members = sync_block_count(is_in);
    EXPECT(work[block_index()] == members);)",
                                       kCollectives);
  check_on_device(kernel, {.blocks = 24, .threads = 64});
}

TEST_CASE("blocks of any size") {
  const Kernel kernel = checked_kernel(R"(
    EXPECT(combines(this_block()));
    EXPECT(splits(this_block(), WF_SHARED(i64[kBlockThreads])));
    const i32 me = thread_index(), n = kBlockThreads;
    const Block block = this_block();
    EXPECT(block.reduce(me - 5, ops::min) == -5);
    EXPECT(block.reduce(0.5F * me, ops::max) == 0.5F * (n - 1));
    EXPECT(block.reduce(me == 0 ? 6 : 1, ops::prod) == 6);
    EXPECT(block.reduce(me | 4096, ops::bit_and) == 4096);
    EXPECT(block.reduce(me == 0 ? 9 : 8, ops::bit_or) == 9);
    EXPECT(block.reduce(1, ops::bit_xor) == n % 2);)",
                                       kCollectives);
  const std::vector<Dims> shapes{1, 20, 33, {5, 4, 5}, 1024};
  in_parallel(shapes.size(),
              [&](std::size_t i) { check_on_device(kernel, {.blocks = 2, .threads = shapes[i]}); });
}

TEST_CASE("a cooperative grid syncs, votes, reduces and scans, launch after launch") {
  const Kernel kernel = checked_kernel(R"(
    EXPECT(combines(this_grid()));
    if (this_grid().size() <= work.size()) EXPECT(splits(this_grid(), work.data()));
    EXPECT(this_grid().block_rank() == block_index() && this_grid().block_count() == block_count());)",
                                       kCollectives);
  const Engine roomy({.device = device(), .emulator = {.seed = 3, .resident_blocks = 40}});
  for (const Dims& blocks : {Dims{1}, Dims{3}, Dims{2, 2, 2}, Dims{37}, Dims{}}) {
    check_on_device(
        kernel,
        {.blocks = blocks, .fill_device = blocks.empty(), .threads = 40, .cooperative = true},
        roomy);
  }
  check_on_device(kernel, {.blocks = 39, .threads = 7, .cooperative = true}, roomy);
  check_on_device(kernel, {.fill_device = true, .threads = 64, .cooperative = true},
                  portable_engine());
}

TEST_CASE("a cluster's blocks sync, and reach each other's shared memory") {
  const Kernel kernel = checked_kernel(R"(
    const Cluster cluster = this_cluster();
    const u32 first = block_index() - cluster.block_rank();
    EXPECT(combines(cluster));
    EXPECT(splits(cluster, &work[first * kBlockThreads]));
    const Arrival outer = cluster.arrive();
    this_block().wait(this_block().arrive());
    cluster.wait(outer);
    auto& fixed = WF_SHARED(u32[kBlockThreads]);
    const u32 next = (cluster.block_rank() + 1) % cluster.block_count();
    fixed[thread_index()] = block_index();
    cluster.map_shared(dynamic_shared<u32>(), next)[thread_index()] = cluster.block_rank();
    cluster.sync();
    EXPECT((dynamic_shared<u32>()[thread_index()] + 1) % cluster.block_count() == cluster.block_rank());
    EXPECT(*cluster.map_shared(&fixed[3], next) == first + next);)",
                                       kCollectives);
  const KernelOptions single{.blocks = 3, .threads = 40, .shared_bytes = 160};
  check_on_device(kernel, single, portable_engine());
  if (on_gpu() && !contains(engine().device_name(), "sm_9") &&
      !contains(engine().device_name(), "sm_1")) {
    return;
  }
  for (const int size : {3, 8}) {
    check_on_device(
        kernel,
        {.blocks = {2 * size, 2}, .threads = 40, .shared_bytes = 160, .cluster_blocks = size});
  }
}

// The case that compute-sanitizer runs. racecheck knows no barrier but the hardware's.
TEST_CASE("a small run of asynchronous copies, at every alignment and in a pipeline") {
  const Kernel kernel = checked_kernel(R"(
    const Block block = this_block();
    auto& staged = WF_SHARED(u8[3][256]);
    const u32 from = block_index() % 16, to = block_index() / 16;
    const u32 sizes[] = {0, 1, 5, 16, 37, 200};
    for (const u32 size : sizes) {
      for (const i64 i : block.strided(256)) staged[0][i] = 1;
      block.sync();
      copy_async(block, staged[0] + to, &bytes[from], size);
      wait_copies(block);
      for (const i64 i : block.strided(256)) {
        EXPECT(staged[0][255 - i] == (255 - i - to < u64(size) ? u8(7 * (255 - i - to + from)) : 1));
      }
      block.sync();
    }
    if (thread_index() >= 4) return;
    const WarpTile tile = this_tile<4>();
    const auto start = [&](u32 stage) {
      copy_async(tile, reinterpret_cast<u32*>(staged[stage % 3]) + to,
                 reinterpret_cast<const u32*>(&bytes[200 * stage]) + from, stage < 6 ? 40 : 0);
    };
    start(0), start(1);
    for (u32 stage = 0; stage < 6; ++stage) {
      start(stage + 2);
      wait_prior<2>(tile);
      for (const i64 i : tile.chunk(160)) {
        EXPECT(staged[stage % 3][4 * to + i] == bytes[200 * stage + 4 * from + i]);
      }
      tile.sync();
    })");
  check_on_device(kernel, {.blocks = 256, .threads = 40});
  check_on_device(kernel, {.blocks = 256, .threads = 40}, portable_engine());
}

}  // namespace
}  // namespace warpfold::test
