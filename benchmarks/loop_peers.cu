#include <cooperative_groups.h>

#include "benchmarks/cuda_support.h"
#include "benchmarks/loop_peers.h"

namespace warpfold::bench {
namespace {

__device__ bool is_voter() { return blockIdx.x == gridDim.x - 1 && threadIdx.x == 0; }

// Two flags take turns and hold the round's number, so one sync a round is enough and none is
// cleared. The loads are plain, so a block's warps share one trip to L2.
__global__ void sync_rounds(int rounds, int* flags, int* done) {
  const cooperative_groups::grid_group grid = cooperative_groups::this_grid();
  const bool votes = is_voter();
  int round = 0;
  do {
    ++round;
    if (votes && round < rounds) flags[round % 2 * 32] = round;
    grid.sync();
  } while (flags[round % 2 * 32] == round);
  if (votes) *done = round;
}

// The voter sets the node's condition itself, which spares the graph a second kernel.
__global__ void graph_round(int rounds, cudaGraphConditionalHandle go_on, int* done) {
  if (is_voter()) cudaGraphSetConditional(go_on, ++*done < rounds ? 1 : 0);
}

constexpr int kPixelThreads = 256;
constexpr int kPixelsPerThread = 4;

template <class Visit>
__device__ void for_own_pixels(int side, Visit visit) {
#pragma unroll
  for (int turn = 0; turn < kPixelsPerThread; ++turn) {
    const int i = (blockIdx.x * kPixelsPerThread + turn) * kPixelThreads + threadIdx.x;
    if (i < side * side) visit(i);
  }
}

__global__ void link(int side, const std::uint8_t* image, std::uint8_t* links, int* labels) {
  for_own_pixels(side, [&](int i) {
    const int y = i / side;
    const int x = i % side;
    links[i] = (x > 0 && image[i - 1] == image[i]) | (y > 0 && image[i - side] == image[i]) << 1 |
               (x + 1 < side && image[i + 1] == image[i]) << 2 |
               (y + 1 < side && image[i + side] == image[i]) << 3;
    labels[i] = i;
  });
}

__global__ void look_around(int side, const std::uint8_t* __restrict__ links,
                            const int* __restrict__ labels, int* __restrict__ least, int* changed,
                            int round) {
  bool any = false;
  for_own_pixels(side, [&](int i) {
    const int linked = links[i];
    const int own = labels[i];
    int label = own;
    if (linked & 1) label = min(label, labels[i - 1]);
    if (linked & 2) label = min(label, labels[i - side]);
    if (linked & 4) label = min(label, labels[i + 1]);
    if (linked & 8) label = min(label, labels[i + side]);
    any |= label != own;
    least[i] = label;
  });
  if (__syncthreads_or(any) && threadIdx.x == 0) *changed = round;
}

// It hands the flag to the host too, which is quicker than a copy after it.
__global__ void jump(int side, const int* __restrict__ least, int* __restrict__ labels,
                     const int* changed, int* host_flag) {
  if (blockIdx.x == 0 && threadIdx.x == 0) *host_flag = *changed;
  for_own_pixels(side, [&](int i) { labels[i] = least[least[i]]; });
}

}  // namespace

std::function<void()> grid_sync_loop(int rounds, int blocks, int threads, int* done,
                                     cudaStream_t stream) {
  constexpr std::size_t kFlagBytes = 256;
  return [=, memory = device_bytes(kFlagBytes)]() mutable {
    void* flags = memory.get();
    void* arguments[] = {&rounds, &flags, &done};
    check(cudaMemsetAsync(flags, 0, kFlagBytes, stream));
    check(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(sync_rounds), blocks, threads,
                                      arguments, 0, stream));
  };
}

std::function<void()> graph_while_loop(int rounds, int blocks, int threads, int* done,
                                       cudaStream_t stream) {
  cudaGraph_t graph = nullptr;
  check(cudaGraphCreate(&graph, 0));
  const std::shared_ptr<CUgraph_st> owned_graph(graph, cudaGraphDestroy);
  cudaGraphConditionalHandle go_on{};
  check(cudaGraphConditionalHandleCreate(&go_on, graph, 1, cudaGraphCondAssignDefault));
  cudaGraphNodeParams loop{cudaGraphNodeTypeConditional};
  loop.conditional.handle = go_on;
  loop.conditional.type = cudaGraphCondTypeWhile;
  loop.conditional.size = 1;
  cudaGraphNode_t node = nullptr;
  check(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop));
  check(cudaStreamBeginCaptureToGraph(stream, loop.conditional.phGraph_out[0], nullptr, nullptr, 0,
                                      cudaStreamCaptureModeRelaxed));
  graph_round<<<blocks, threads, 0, stream>>>(rounds, go_on, done);
  check(cudaStreamEndCapture(stream, nullptr));
  cudaGraphExec_t runnable = nullptr;
  check(cudaGraphInstantiate(&runnable, graph, 0));
  return [=, kept = owned_graph,
          owned = std::shared_ptr<CUgraphExec_st>(runnable, cudaGraphExecDestroy)] {
    check(cudaMemsetAsync(done, 0, sizeof(int), stream));
    check(cudaGraphLaunch(owned.get(), stream));
  };
}

std::function<int()> host_labelling_loop(const Picture& picture, cudaStream_t stream) {
  int* pinned = nullptr;
  check(cudaHostAlloc(&pinned, sizeof(int), cudaHostAllocMapped));
  return [=, host_flag = std::shared_ptr<int>(pinned, cudaFreeHost),
          memory = device_bytes(sizeof(int))] {
    const auto [side, image, links, labels, least] = picture;
    constexpr int kBlockPixels = kPixelThreads * kPixelsPerThread;
    const int blocks = (side * side + kBlockPixels - 1) / kBlockPixels;
    int* changed = reinterpret_cast<int*>(memory.get());
    check(cudaMemsetAsync(changed, 0, sizeof(int), stream));
    link<<<blocks, kPixelThreads, 0, stream>>>(side, image, links, labels);
    int round = 0;
    do {
      look_around<<<blocks, kPixelThreads, 0, stream>>>(side, links, labels, least, changed,
                                                        ++round);
      jump<<<blocks, kPixelThreads, 0, stream>>>(side, least, labels, changed, host_flag.get());
      check(cudaStreamSynchronize(stream));
    } while (*host_flag == round);
    return round;
  };
}

}  // namespace warpfold::bench
