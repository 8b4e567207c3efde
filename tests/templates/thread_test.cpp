// The device library's thread layer, as a user's kernel sees it.
#include "tests/support/programs.h"

namespace warpfold::test {
namespace {

TEST_CASE("indices count x fastest in one, two and three dimensions") {
  const Kernel kernel({.outputs = {{"seen", i64}}, .body = R"(
    const Dim3 t = thread_position(), b = block_position(), s = block_shape(), g = grid_shape();
    const i64 row[] = {t.x, t.y, t.z, b.x, b.y, b.z, thread_index(), block_index(), lane_index(),
                       warp_index(), is_first_thread(), global_count(), block_count(),
                       s.x * s.y * s.z * g.x * g.y * g.z,
                       threadIdx.y + blockIdx.z + blockDim.x + gridDim.y};
    for (i64 column = 0; column < 15; ++column) seen(global_index(), column) = row[column];)"});
  using Shape = std::array<std::int64_t, 3>;
  for (const auto& [g, s] : {std::pair<Shape, Shape>{{3, 1, 1}, {70, 1, 1}},
                             {{2, 3, 1}, {16, 5, 1}},
                             {{2, 1, 3}, {5, 3, 4}},
                             {{1, 2, 2}, {1, 1, 33}}}) {
    const std::int64_t threads = s[0] * s[1] * s[2];
    const std::int64_t blocks = g[0] * g[1] * g[2];
    Numbers expected;
    for (std::int64_t i = 0; i < threads * blocks; ++i) {
      const std::int64_t t = i % threads;
      const std::int64_t b = i / threads;
      expected.insert(expected.end(),
                      {t % s[0], t / s[0] % s[1], t / s[0] / s[1], b % g[0], b / g[0] % g[1],
                       b / g[0] / g[1], t, b, t % 32, t / 32, i == 0, threads * blocks, blocks,
                       threads * blocks, t / s[0] % s[1] + b / g[0] / g[1] + s[0] + g[1]});
    }
    Buffer seen = to_device(Numbers(expected.size()));
    engine().launch(kernel, {{"seen", {seen.data(), i64, {threads * blocks, 15}}}},
                    {.blocks = g, .threads = s});
    CHECK((to_host<std::int64_t>(seen) == expected));
  }
}

GPU_TEST_CASE("the global index passes 2^32") {
  check_on_device(checked_kernel(R"(
    if (block_index() != block_count() - 1) return;
    EXPECT(global_index() == (i64{1} << 32) + thread_index());
    EXPECT(this_grid().size() == (i64{1} << 32) + 1024);)"),
                  {.blocks = (1 << 22) + 1, .threads = 1024});
}

TEST_CASE("a block's barriers count, and and or, and order its shared memory") {
  const Kernel kernel = checked_kernel(R"(
    const u32 me = thread_index();
    EXPECT(sync_block_count(me % 3 == 0) == (kBlockThreads + 2) / 3);
    EXPECT(sync_block_all(true) & !sync_block_all(me != 69));
    EXPECT(sync_block_any(me == 69) & !sync_block_any(false));
    auto& first = WF_SHARED(u32[kBlockThreads]); auto& second = WF_SHARED(u32[kBlockThreads]);
    u64* third = dynamic_shared<u64>();
    first[me] = me, second[me] = block_index(), third[12'000 + me] = 5 * me;
    __syncthreads();
    const u32 other = kBlockThreads - 1 - me;
    EXPECT(first[other] == other && second[other] == block_index());
    EXPECT(third[12'000 + other] == 5 * other);)");
  check_on_device(kernel, {.blocks = 5, .threads = 70, .shared_bytes = 100'000});
}

TEST_CASE("atomics of every type, on shared and on global memory") {
  const Kernel kernel = checked_kernel(R"(
    auto& shared = WF_SHARED(i64[12]);
    for (int place = 0; place < 2; ++place) {
      i64* cells = place == 0 ? shared : &work[16 * block_index()];
      EXPECT(contend<i32>(cells) & contend<u32>(cells) & contend<i64>(cells) & contend<u64>(cells));
      EXPECT(contend<f32>(cells) & contend<f64>(cells));
    })",
                                       R"(
    template <class V> bool contend(i64* cells) {
      V* v = reinterpret_cast<V*>(cells);
      const i32 me = thread_index(), n = kBlockThreads;
      const V low = V(-1) < V(0) ? V(-40) : V(3);
      sync_block();
      if (me < 10) atomic_store(v + me, me == 2 ? 100 : me == 7 ? 255 : 0);
      sync_block();
      const V ticket = atomic_add(v, 1);
      atomic_sub(v + 1, 2);
      atomic_min(v + 2, low + V(me));
      atomic_max(v + 3, low + V(me));
      const V before = atomic_exchange(v + 4, me + 1);
      const bool won = atomic_compare_exchange(v + 5, 0, me + 1) == V(0);
      atomic_update(v + 6, [](V old) { return old + V(3); });
      if constexpr (!kIsFloat<V>) {
        atomic_and(v + 7, ~V(1 << me % 4)), atomic_or(v + 8, 1 << me % 5), atomic_xor(v + 9, me);
      }
      const i32 tickets = this_block().reduce(i32(ticket), ops::sum);
      const i32 exchanged = this_block().reduce(i32(before), ops::sum) + i32(atomic_load(v + 4));
      return (sync_block_count(won) == 1) & (tickets == n * (n - 1) / 2) &
             (exchanged == n * (n + 1) / 2) & (v[0] == V(n)) & (v[1] == V(-2 * n)) & (v[2] == low) &
             (v[3] == low + V(n - 1)) & (v[6] == V(3 * n)) &
             (kIsFloat<V> || (v[7] == V(240) && v[8] == V(31) && v[9] == V(n - 1)));
    })");
  check_on_device(kernel, {.blocks = 3, .threads = 65});
}

TEST_CASE("a fence and a flag hand data to another block, after a sleep") {
  const Kernel kernel = checked_kernel(R"(
    if (thread_index() != 0) return;
    const i64 me = block_index();
    if (me != 0) {
      EXPECT(atomic_wait(&work[me - 1], [](i64 flag) { return flag != 0; }) == 1);
      fence_device();
      EXPECT(work[100 + me - 1] == 10 * me);
    }
    sleep_ns(2000);
    work[100 + me] = 10 * (me + 1);
    me % 2 == 0 ? fence_device() : fence_system();
    atomic_store(&work[me], 1);)");
  check_on_device(kernel, {.blocks = 4, .threads = 32, .cooperative = true});
}

}  // namespace
}  // namespace warpfold::test
