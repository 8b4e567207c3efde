#include "benchmarks/soak_jobs.h"

#include "benchmarks/cuda_support.h"
#include "benchmarks/device_data.h"

namespace warpfold::bench {
namespace {

constexpr std::int64_t kJobItems = 1 << 21;
constexpr std::int64_t kSegments = 2000;

std::shared_ptr<CUstream_st> new_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return {stream, cudaStreamDestroy};
}

std::shared_ptr<CUgraphExec_st> graph_of(const std::function<void()>& call, cudaStream_t stream) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  call();
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&executable, graph, 0));
  check(cudaGraphDestroy(graph));
  return {executable, cudaGraphExecDestroy};
}

Kernel make_checker() {
  return Kernel({.name = "check and spoil",
                 .inputs = {{"expected", u32}},
                 .outputs = {{"result", u32}, {"tally", u64}},
                 .body = R"(
if (global_index() == 0) atomic_add(&tally[0], u64(1));
for (const i64 i : this_grid().strided(result.size())) {
  if (result[i] != expected[i]) atomic_add(&tally[1], u64(1));
  result[i] = ~expected[i];
})"});
}

}  // namespace

SoakJobs::SoakJobs(const Engine& engine, int seed)
    : engine_(engine),
      stream_(new_stream()),
      input_(device_bytes(4 * kJobItems)),
      offsets_(device_bytes(8 * (kSegments + 1))),
      tally_(device_bytes(sizeof(Tally))),
      checker_(make_checker()) {
  fill_random(input_.get(), f32, kJobItems, seed, stream());
  check(cudaMemsetAsync(tally_.get(), 0, sizeof(Tally), stream()));
  std::vector<std::int64_t> offsets;
  for (std::int64_t i = 0; i <= kSegments; ++i) {
    offsets.push_back(kJobItems * i * i * i / (kSegments * kSegments * kSegments));
  }
  check(cudaMemcpyAsync(offsets_.get(), offsets.data(), 8 * offsets.size(), cudaMemcpyDefault,
                        stream()));
  add_scans_and_reduces();
  add_loops();
}

void SoakJobs::add(std::size_t words, const std::function<void(void* result)>& call) {
  Job job{{}, device_bytes(4 * words), device_bytes(4 * words), words, {}};
  job.call = [call, result = job.result.get()] { call(result); };
  call(job.expected.get());
  check(cudaStreamSynchronize(stream()));
  job.graph = graph_of(job.call, stream());
  jobs_.push_back(std::move(job));
}

void SoakJobs::add_scans_and_reduces() {
  const auto scan = [&](const Op& op, const Dims& shape, ScanOptions options, int inputs = 1) {
    options.stream = stream();
    const View x(input_.get(), f32, shape);
    add(shape[0] * shape[1], [=, engine = engine_](void* result) {
      engine.scan(std::vector(inputs, x), {result, f32, shape}, op, options);
    });
  };
  const auto reduce = [&](const Op& op, const Dims& shape, const Partition& over) {
    const Dims rows = reduced_shape(shape, over);
    const View x(input_.get(), f32, shape);
    add(rows.empty() ? 1 : rows[0], [=, engine = engine_, on = stream()](void* result) {
      engine.reduce(x, {result, f32, rows}, op, {.over = over, .stream = on});
    });
  };
  const Partition ragged = segments({offsets_.get(), i64, {kSegments + 1}});
  scan(ops::sum, {1, kJobItems - 5}, {});
  scan(ops::sum, {1, 1000}, {.exclusive = true, .init = 3});
  scan(ops::logsumexp, {7, 100'003}, {.over = axis(1), .reverse = true});
  scan(ops::recurrence, {20'001, 100}, {.over = axis(0)}, 2);
  scan(ops::sum, {1, kJobItems}, {.over = ragged});
  reduce(ops::sum, {1, kJobItems}, {});
  reduce(ops::var, {30'000, 65}, axis(0));
  reduce(ops::sum, {10'000, 100}, axis(1));
  reduce(ops::sum, {1, kJobItems}, ragged);
}

void SoakJobs::add_loops() {
  const Loop shrink(
      {.inputs = {{"start"}},
       .outputs = {{"x"}},
       .reductions = {{"sum"}},
       .before = "for (i64 i : this_grid().strided(x.size())) sum.add(x[i] = start[i]);",
       .steps = {{.body = R"(
const T shift = sum.total() / x.size() / 4;
for (i64 i : this_grid().strided(x.size())) sum.add(x[i] = x[i] / 2 + shift);)"}},
       .condition = "return sum.total() < 1000;"});
  constexpr std::int64_t kLength = 50'000;
  for (const GridSync sync : {GridSync::kCooperative, GridSync::kEnrolment}) {
    const View start(input_.get(), f32, {kLength});
    add(kLength, [=, engine = engine_, on = stream()](void* result) {
      engine.iterate_until(shrink, {{"start", start}, {"x", {result, f32, {kLength}}}}, unused,
                           {.threads = 256, .sync = sync, .stream = on});
    });
  }
}

void SoakJobs::run(std::size_t number, bool as_graph) const {
  const Job& job = jobs_[number];
  as_graph ? check(cudaGraphLaunch(job.graph.get(), stream())) : job.call();
  engine_.launch(checker_,
                 {{"expected", {job.expected.get(), u32, {job.words}}},
                  {"result", {job.result.get(), u32, {job.words}}},
                  {"tally", {tally_.get(), u64, {2}}}},
                 {.blocks = job.words / 2048 + 1, .stream = stream()});
}

SoakJobs::Tally SoakJobs::tally() const {
  Tally counted{};
  check(cudaMemcpyAsync(&counted, tally_.get(), sizeof(counted), cudaMemcpyDefault, stream()));
  check(cudaStreamSynchronize(stream()));
  return counted;
}

}  // namespace warpfold::bench
