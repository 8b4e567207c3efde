// Other ways to loop on a GPU until a condition holds, in plain CUDA.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>

namespace warpfold::bench {

// Each queues a loop of `rounds` empty rounds, in which one thread says whether to go on, and which
// leaves the number of rounds that it ran in `*done`.
std::function<void()> grid_sync_loop(int rounds, int blocks, int threads, int* done,
                                     cudaStream_t stream);
std::function<void()> graph_while_loop(int rounds, int blocks, int threads, int* done,
                                       cudaStream_t stream);

// Device memory, of side * side items each.
struct Picture {
  int side;
  const std::uint8_t* image;
  std::uint8_t* links;
  int* labels;
  int* least;
};

// Runs the steps of loops.cpp's labelling as a kernel each, and reads a flag after each round.
// The call returns the number of rounds.
std::function<int()> host_labelling_loop(const Picture& picture, cudaStream_t stream);

}  // namespace warpfold::bench
