// The calls of the soak, each with memory of its own and the bits that it must give.
#pragma once

#include <cuda_runtime_api.h>
#include <warpfold/warpfold.h>

#include <functional>
#include <memory>
#include <vector>

namespace warpfold::bench {

// All that one thread runs, on one stream.
class SoakJobs {
 public:
  // Runs each job once, for the bits that it must give from then on. So keep the GPU quiet.
  SoakJobs(const Engine& engine, int seed);

  [[nodiscard]] std::size_t size() const { return jobs_.size(); }
  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }

  // Queues the job, directly or as a graph, and a kernel that checks its result and then spoils it.
  void run(std::size_t number, bool as_graph) const;

  struct Tally {
    std::uint64_t results;
    std::uint64_t wrong_words;
  };

  // Waits for the stream.
  [[nodiscard]] Tally tally() const;

 private:
  struct Job {
    std::function<void()> call;
    std::shared_ptr<char> result;
    std::shared_ptr<char> expected;
    std::size_t words;
    std::shared_ptr<CUgraphExec_st> graph;
  };

  // `call` takes the place of its result, which has that many 32-bit words.
  void add(std::size_t words, const std::function<void(void* result)>& call);
  void add_scans_and_reduces();
  void add_loops();

  Engine engine_;
  std::shared_ptr<CUstream_st> stream_;
  std::shared_ptr<char> input_;
  std::shared_ptr<char> offsets_;
  std::shared_ptr<char> tally_;
  Kernel checker_;
  std::vector<Job> jobs_;
};

}  // namespace warpfold::bench
