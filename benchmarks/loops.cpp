#include "benchmarks/loops.h"

#include <fmt/format.h>
#include <warpfold/warpfold.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "benchmarks/cuda_support.h"
#include "benchmarks/loop_peers.h"
#include "benchmarks/timing.h"

namespace warpfold::bench {
namespace {

constexpr int kEmptyRounds = 2000;
constexpr int kSide = 1024;

void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(what);
}

// A loop with its arguments and its status.
class Run {
 public:
  Run(const LoopSource& source, const KernelArguments& arguments, const LoopOptions& options)
      : loop_(source), arguments_(arguments), options_(options) {}

  void queue() { engine_.iterate_until(loop_, arguments_, status(), options_); }

  std::int64_t rounds() {
    const LoopStatus done = engine_.fetch_status(status(), options_.stream);
    require(done.converged, "a loop did not converge");
    return done.rounds;
  }

 private:
  View status() { return {status_.data(), i64, {2}}; }

  Engine engine_;
  Buffer status_ = engine_.allocate(2 * sizeof(std::int64_t));
  Loop loop_;
  KernelArguments arguments_;
  LoopOptions options_;
};

LoopSource voting_round() {
  return {.parameters = {{"last", i32}},
          .state = {{"is_voter", boolean}},
          .votes = {{"more"}},
          .before = "state.is_voter = block_index() == block_count() - 1 && thread_index() == 0;",
          .steps = {{.body = "more.vote(state.is_voter && i32(rounds) != last);"}},
          .condition = "return !more.any();"};
}

LoopSource summing_round() {
  return {.parameters = {{"last", i64}},
          .reductions = {{"residual", ops::sum, f64}},
          .steps = {{.body = "residual.add(last - rounds);"}},
          .condition = "return residual.total() < 0.5;"};
}

using EmptyPeer = decltype(&grid_sync_loop);

double round_time(const LoopSource& source, const LoopOptions& options) {
  Run run(source, {{"last", kEmptyRounds - 1}}, options);
  const double time = device_time([&] { run.queue(); }, options.stream);
  require(run.rounds() == kEmptyRounds, "a loop took the wrong number of rounds");
  return time / kEmptyRounds;
}

// Both sides get one block for each SM, and count with the better of two sizes of block.
LoopMeasurement compare_rounds(EmptyPeer peer, const char* peer_name, cudaStream_t stream) {
  int blocks = 0;
  check(cudaDeviceGetAttribute(&blocks, cudaDevAttrMultiProcessorCount, 0));
  const auto memory = device_bytes(sizeof(int));
  int* done = reinterpret_cast<int*>(memory.get());
  LoopMeasurement measured{.microseconds = HUGE_VAL, .rounds = kEmptyRounds};
  for (const int threads : {128, 1024}) {
    measured.microseconds = std::min(
        measured.microseconds,
        round_time(voting_round(), {.blocks = blocks, .threads = threads, .stream = stream}));
    const double time = device_time(peer(kEmptyRounds, blocks, threads, done, stream), stream);
    int rounds = 0;
    check(cudaMemcpy(&rounds, done, sizeof(rounds), cudaMemcpyDeviceToHost));
    require(rounds == kEmptyRounds, "a peer took the wrong number of rounds");
    measured.peers.push_back(
        {fmt::format("{}, {} threads", peer_name, threads), time / kEmptyRounds});
  }
  return measured;
}

// The steps of examples/connected_components.cpp, with each pixel's links found once. A thread
// loads for a batch of pixels before it stores, since the compiler cannot tell the arrays apart.
LoopSource labelling() {
  return {.inputs = {{"image", u8}},
          .outputs = {{"links", u8}, {"labels", i32}, {"least", i32}},
          .parameters = {{"side", i32}},
          .votes = {{"changed"}},
          .before = R"(
for (const i32 i : this_grid().strided(side * side)) {
  const i32 y = i / side, x = i % side;
  links[i] = (x > 0 && image[i - 1] == image[i]) | (y > 0 && image[i - side] == image[i]) << 1 |
             (x + 1 < side && image[i + 1] == image[i]) << 2 |
             (y + 1 < side && image[i + side] == image[i]) << 3;
  labels[i] = i;
})",
          .steps = {{"look around", R"(
map_pixels(least, [&](i32 i) {
  const i32 linked = links[i], own = labels[i];
  i32 label = own;
  if (linked & 1) label = min(label, labels[i - 1]);
  if (linked & 2) label = min(label, labels[i - side]);
  if (linked & 4) label = min(label, labels[i + 1]);
  if (linked & 8) label = min(label, labels[i + side]);
  changed.vote(label != own);
  return label;
});)"},
                    {"jump", "map_pixels(labels, [&](i32 i) { return least[least[i]]; });"}},
          .condition = "return !changed.any();",
          .helpers = R"(
template <class Out, class Map> void map_pixels(Out out, Map map) {
  constexpr i32 kBatch = 8;
  const i32 size = out.size();
  for (i32 first = block_index() * kBatch * kBlockThreads + thread_index(); first < size;
       first += kBatch * i32(global_count())) {
    i32 batch[kBatch];
#pragma unroll
    for (i32 k = 0; k < kBatch; ++k) batch[k] = map(min(first + k * i32(kBlockThreads), size - 1));
#pragma unroll
    for (i32 k = 0; k < kBatch; ++k) {
      if (first + k * i32(kBlockThreads) < size) out[first + k * i32(kBlockThreads)] = batch[k];
    }
  }
})"};
}

// A label is right if it is that of each linked neighbour and no two regions share it. The second
// follows from the first, since labels spread only along links.
void check_labels(const std::vector<std::uint8_t>& image, const std::vector<int>& labels) {
  for (int i = 0; i < kSide * kSide; ++i) {
    const auto agrees = [&](int other) {
      return (image[i] == image[other]) == (labels[i] == labels[other]);
    };
    require(labels[i] >= 0 && labels[i] <= i && labels[labels[i]] == labels[i] &&
                (i % kSide == 0 || agrees(i - 1)) && (i < kSide || agrees(i - kSide)),
            "a pixel has the wrong label");
  }
}

LoopMeasurement components(cudaStream_t stream) {
  constexpr std::size_t kPixels = std::size_t{kSide} * kSide;
  std::mt19937 random(1);
  std::vector<std::uint8_t> pixels(kPixels);
  for (std::uint8_t& pixel : pixels) pixel = random() % 2;
  const auto memory = device_bytes(kPixels * (2 * sizeof(int) + 2));
  int* labels = reinterpret_cast<int*>(memory.get());
  auto* image = reinterpret_cast<std::uint8_t*>(labels + 2 * kPixels);
  const Picture picture{kSide, image, image + kPixels, labels, labels + kPixels};
  check(cudaMemcpy(image, pixels.data(), kPixels, cudaMemcpyHostToDevice));
  const auto take_labels = [&] {
    std::vector<int> found(kPixels);
    check(cudaMemcpy(found.data(), labels, kPixels * sizeof(int), cudaMemcpyDeviceToHost));
    check(cudaMemsetAsync(labels, 0xff, kPixels * sizeof(int), stream));
    return found;
  };

  Run run(labelling(),
          {{"image", {image, u8, {kPixels}}},
           {"links", {picture.links, u8, {kPixels}}},
           {"labels", {labels, i32, {kPixels}}},
           {"least", {picture.least, i32, {kPixels}}},
           {"side", kSide}},
          {.stream = stream});
  LoopMeasurement measured;
  measured.microseconds = median_wall_time([&] {
    run.queue();
    measured.rounds = run.rounds();
  });
  const std::vector<int> ours = take_labels();
  check_labels(pixels, ours);

  const auto peer = host_labelling_loop(picture, stream);
  measured.peers.push_back({"host loop", median_wall_time([&] {
                              require(peer() == measured.rounds, "the host loop took other rounds");
                            })});
  require(take_labels() == ours, "the host loop gave other labels");
  return measured;
}

}  // namespace

std::vector<LoopRow> loop_rows() {
  const auto alone = [](LoopSource (*source)(), GridSync sync) {
    return [=](Stream stream) {
      return LoopMeasurement{.microseconds = round_time(source(), {.sync = sync, .stream = stream}),
                             .rounds = kEmptyRounds};
    };
  };
  return {{"loop-vs-gridsync",
           [](Stream stream) { return compare_rounds(grid_sync_loop, "grid.sync", stream); }},
          {"loop-vs-graph",
           [](Stream stream) { return compare_rounds(graph_while_loop, "while-node", stream); }},
          {"loop-components", components},
          {"also-loop-default", alone(voting_round, GridSync::kAutomatic)},
          {"also-loop-enrolment", alone(voting_round, GridSync::kEnrolment)},
          {"also-loop-sum", alone(summing_round, GridSync::kAutomatic)}};
}

}  // namespace warpfold::bench
