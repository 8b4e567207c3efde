// Loops as guests: in graphs, beside other streams, and in a context that owns part of the GPU.
#include "tests/support/gpu.h"
#include "tests/support/programs.h"

namespace warpfold::test {
namespace {

constexpr std::array kSyncs{GridSync::kAutomatic, GridSync::kCooperative, GridSync::kEnrolment};

// A run of the feedback loop that can be repeated. Its grid is fixed, and so are its bits.
class Job {
 public:
  static constexpr std::int64_t kRounds = 25;

  void reset(Stream stream) {
    x_.upload(input_.data(), x_.size_bytes(), stream);
    status_.upload(Numbers{-1, -1}.data(), status_.size_bytes(), stream);
  }

  static LoopOptions options(GridSync sync, Stream stream) {
    return {.blocks = 132, .sync = sync, .stream = stream};
  }

  KernelArguments arguments() { return {{"x", view_of(x_, f32)}, {"wanted", kRounds}}; }
  View status() { return view_of(status_, i64); }

  void queue(const Engine& on, GridSync sync, Stream stream) {
    on.iterate_until(feedback_loop(), arguments(), status(), options(sync, stream));
  }

  [[nodiscard]] bool is_right(Stream stream) {
    const LoopStatus done = engine().fetch_status(status(), stream);
    return done.rounds == kRounds && done.converged &&
           to_host<std::uint32_t>(x_, stream) == expected_;
  }

  Job() {
    queue(engine(), GridSync::kCooperative, nullptr);
    expected_ = to_host<std::uint32_t>(x_);
  }

 private:
  std::vector<float> input_ = feedback_input(300'007);
  Buffer x_ = to_device(input_);
  Buffer status_ = to_device(Numbers(2));
  std::vector<std::uint32_t> expected_;
};

GPU_TEST_CASE("both ways to sync are captured from a cold engine, and replay anywhere") {
  const runtime::ContextScope scope(primary_context());
  const auto first = make_stream();
  const auto second = make_stream();
  Job job;
  for (const GridSync sync : kSyncs) {
    std::shared_ptr<CUgraphExec_st> graph;
    {
      const Engine cold({.device = device()});
      graph = instantiate(capture(first.get(), [&] {
        job.queue(cold, sync, first.get());
        check_error([&] { static_cast<void>(cold.fetch_status(job.status(), first.get())); },
                    ErrorCode::kInvalidArgument, "being captured");
      }));
    }
    for (Stream stream : {first.get(), second.get(), first.get()}) {
      job.reset(stream);
      replay(graph, stream);
      CHECK(job.is_right(stream));
    }
  }
}

GPU_TEST_CASE("a cooperative kernel of the user's replays in a graph") {
  const runtime::ContextScope scope(primary_context());
  const Kernel count({.outputs = {{"total", i64}}, .body = R"(
    const i64 threads = this_grid().reduce(i64{1}, ops::sum);
    if (is_first_thread()) total[0] += threads;)"});
  const auto stream = make_stream();
  Buffer total = to_device(Numbers{0});
  const auto graph = instantiate(capture(stream.get(), [&] {
    engine().launch(
        count, {{"total", view_of(total, i64)}},
        {.blocks = 10, .shared_bytes = 60'000, .cooperative = true, .stream = stream.get()});
  }));
  for (int turn = 0; turn < 3; ++turn) replay(graph, stream.get());
  CHECK(to_host<std::int64_t>(total, stream.get())[0] == 3 * 2560);
}

GPU_TEST_CASE("neither way hangs while another stream holds most of the GPU") {
  // Its blocks fill their SMs until the loop has ended, or for `patience` ms.
  const Kernel hog({.inputs = {{"status", i64}},
                    .outputs = {{"progress", i32}},
                    .parameters = {{"patience", i32}},
                    .body = R"(
    if (thread_index() == 0) {
      atomic_add(&progress[0], 1);
      for (i32 waited = 0; waited < patience && atomic_load(&status[1]) < 0; ++waited) sleep_ns(1'000'000);
      if (atomic_load(&status[1]) < 0) progress[1] = 1;
    }
    sync_block();)"});
  const auto held = make_stream();
  const auto stream = make_stream();
  Job job;
  for (const GridSync sync : kSyncs) {
    const bool must_pass = sync == GridSync::kEnrolment;
    Buffer progress = to_device<int>({0, 0});
    const KernelArguments arguments{{"status", job.status()},
                                    {"progress", view_of(progress, i32)},
                                    {"patience", must_pass ? 10'000 : 200}};
    const std::int64_t blocks =
        engine().prepare(hog, arguments, {.fill_device = true, .threads = 1024}).blocks - 6;
    job.reset(stream.get());
    engine().prepare(feedback_loop(), job.arguments(), Job::options(sync, stream.get()));
    engine().launch(hog, arguments, {.blocks = blocks, .threads = 1024, .stream = held.get()});
    while (to_host<int>(progress, stream.get())[0] != blocks) {
    }
    job.queue(engine(), sync, stream.get());
    CHECK(job.is_right(stream.get()));
    const bool hog_gave_up = to_host<int>(progress, held.get())[1] != 0;
    if (must_pass) CHECK(!hog_gave_up);
  }
}

GPU_TEST_CASE("eight streams run loops at once, in both ways") {
  std::vector<Job> jobs(8);
  const auto work = [&](std::size_t index) {
    const auto stream = make_stream();
    for (int turn = 0; turn < 30; ++turn) {
      jobs[index].reset(stream.get());
      jobs[index].queue(engine(), kSyncs.at((index + turn) % kSyncs.size()), stream.get());
      CHECK(jobs[index].is_right(stream.get()));
    }
  };
  in_parallel(jobs.size(), work, jobs.size());
}

#if CUDA_VERSION >= 12050
GPU_TEST_CASE("a green context's grid fits its SMs, and gives the same bits") {
  const runtime::ContextScope scope(primary_context());
  Job job;
  const CUdevice gpu = runtime::gpu_handle(device().ordinal().value_or(0));
  CUdevResource whole{};
  CUdevResource part{};
  unsigned parts = 1;
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr;
  CUstream stream = nullptr;
  DRIVER_CALL(cuDeviceGetDevResource, 12040, gpu, &whole, CU_DEV_RESOURCE_TYPE_SM);
  DRIVER_CALL(cuDevSmResourceSplitByCount, 12040, &part, &parts, &whole, nullptr, 0, 16);
  DRIVER_CALL(cuDevResourceGenerateDesc, 12040, &description, &part, 1);
  DRIVER_CALL(cuGreenCtxCreate, 12040, &green, description, gpu, CU_GREEN_CTX_DEFAULT_STREAM);
  DRIVER_CALL(cuGreenCtxStreamCreate, 12050, &stream, green, CU_STREAM_NON_BLOCKING, 0);
  {
    const Engine fresh({.device = device()});
    CHECK(fresh.prepare(feedback_loop(), job.arguments()).blocks == whole.sm.smCount);
    CHECK(fresh.prepare(feedback_loop(), job.arguments(), {.stream = stream}).blocks ==
          part.sm.smCount);
    for (const GridSync sync : kSyncs) {
      job.reset(stream);
      job.queue(fresh, sync, stream);
      CHECK(job.is_right(stream));
      job.reset(stream);
      replay(instantiate(capture(stream, [&] { job.queue(fresh, sync, stream); })), stream);
      CHECK(job.is_right(stream));
      const auto elsewhere = make_stream();
      job.reset(stream);
      replay(
          instantiate(capture(elsewhere.get(), [&] { job.queue(fresh, sync, elsewhere.get()); })),
          stream);
      CHECK(job.is_right(stream));
    }
  }
  runtime::driver().stream_destroy(stream);
  DRIVER_CALL(cuGreenCtxDestroy, 12040, green);
}
#endif

}  // namespace
}  // namespace warpfold::test
