// The entry point: it plans calls, compiles and caches their kernels, and launches them.
#pragma once

#include <warpfold/buffer.h>
#include <warpfold/cache.h>
#include <warpfold/call_list.h>
#include <warpfold/device.h>
#include <warpfold/export.h>
#include <warpfold/gradient.h>
#include <warpfold/kernel.h>
#include <warpfold/log.h>
#include <warpfold/loop.h>
#include <warpfold/op.h>
#include <warpfold/options.h>
#include <warpfold/plan.h>
#include <warpfold/predicate.h>
#include <warpfold/scratch.h>
#include <warpfold/shards.h>
#include <warpfold/view.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace warpfold {

namespace detail {
class EngineState;
}  // namespace detail

// Set the fields of these structs by name, in order: later releases will add more.

enum class BlockOrder { kShuffled, kForward, kReversed };

// How the emulator schedules a kernel. No result of a built-in one depends on it.
struct EmulatorOptions {
  std::uint64_t seed = 0;
  int resident_blocks = 4;  // 1 to 64; also the most in a cooperative launch
  BlockOrder block_order = BlockOrder::kShuffled;
};

struct EngineOptions {
  Device device = Device::cuda();
  CacheOptions cache = {};
  Logger logger = {};
  // Use nothing that needs sm_90, on any GPU. The results have the same bits.
  bool portable_kernels = false;
  EmulatorOptions emulator = {};
  // If given, it provides the scratch of each call that brings none.
  Allocator allocator = {};
  // Ask the driver where each array of a call is, and refuse one in pageable host memory or on
  // another GPU. Switch it off where the GPU can reach those, or the host has checked already.
  bool check_pointers = true;
};

struct EngineStats {
  std::uint64_t launches = 0;
  // Each time that a call, a plan or a prepare needs a kernel, it is one of these three.
  std::uint64_t memory_hits = 0;  // the engine had it already
  std::uint64_t disk_hits = 0;    // it was in the cache's directory, or in a layer
  std::uint64_t misses = 0;
  std::uint64_t compiles = 0;       // the misses that gave a kernel
  double compile_seconds = 0;       // of those, summed over all threads
  std::uint64_t bad_entries = 0;    // cached kernels that were damaged, out of reach or refused
  std::uint64_t failed_stores = 0;  // compiled kernels that could not be written to the directory
  std::uint64_t scratch_allocations = 0;
  std::uint64_t scratch_bytes = 0;  // held now, for streams, for graphs and for later captures
};

// Safe to use from many threads. Copies share their kernels and scratch. Making one touches neither
// the driver nor the disk. Once the last copy and its plans and buffers are gone the scratch is
// freed, which waits for the work queued on the device.
//
// In a child that was forked after any engine was used, every engine's calls throw.
//
// Every failure is an Error, bar std::bad_alloc and what the host's own functions throw. A call
// that throws has launched nothing, unless the driver or a transport fails between its kernels.
class WARPFOLD_API Engine {
 public:
  Engine();
  explicit Engine(const EngineOptions& options);

  // Moving copies, so there is no empty Engine.
  Engine(const Engine&) = default;
  Engine& operator=(const Engine&) = default;
  ~Engine() = default;

  // Each queues one kernel on the stream, two for some calls on segments, or none if there is
  // nothing to write. It does not wait. The first use of a kernel compiles it or loads it from the
  // disk cache.
  //
  // There is a view for each input and each output of the operator. The inputs broadcast to one
  // shape. A scan's outputs have it; for a reduce's see reduced_shape(). An output may not overlap
  // anything else, unless each result takes exactly the bytes of its own item of an input, or
  // in a reduce of its own seed.
  void scan(const Views& inputs, const Views& outputs, const Op& op,
            const ScanOptions& options = {}) const;
  void reduce(const Views& inputs, const Views& outputs, const Op& op,
              const ReduceOptions& options = {}) const;

  // Copies the items that `keep` accepts, in row-major order, to the start of `outputs`, and writes
  // how many it accepted to `count`, a single integer, or `unused`. Output n takes input n,
  // converted to its own type; the last ones may be left out. The outputs have one dimension, and
  // one length. Items that they have no room for are counted, but not written.
  void select(const Views& inputs, const Views& outputs, const View& count, const Predicate& keep,
              const SelectOptions& options = {}) const;

  // A select that also copies the other items, in order, to the start of `rejected`. Those arrays
  // are as long as the ones in `kept`, and `count` is of the kept items.
  void partition(const Views& inputs, const Views& kept, const Views& rejected, const View& count,
                 const Predicate& keep, SelectOptions options = {}) const;

  // Reduces each run of equal keys. Run n's first key goes to item n of `unique_keys`, its results
  // to item n of `outputs`, and the number of runs to `count`, a single integer. Any may be
  // `unused`. Runs that the outputs have no room for are counted, but not written.
  //
  // If `options.over` names an axis, the keys have one dimension and serve every line along it.
  // With several lines that takes two kernels.
  void reduce_by_key(const View& keys, const Views& inputs, const View& unique_keys,
                     const Views& outputs, const View& count, const Op& op,
                     ReduceOptions options = {}) const;

  // The same with ops::count and no input: `lengths` takes the length of each run.
  void unique_consecutive(const View& keys, const View& unique_keys, const View& lengths,
                          const View& count, const ReduceOptions& options = {}) const;

  // From each item's segment number to the n + 1 `offsets` of n segments, empty ones included. The
  // ids are integers from 0 to n - 1 that never decrease. They are checked as offsets are.
  void offsets_from_ids(const View& ids, const View& offsets, Stream stream = nullptr,
                        const SegmentOptions& options = {}) const;

  // These do all that scan, reduce and select would, bar the launch. No pointer is followed. Their
  // options reach a partition and a reduce by key too.
  [[nodiscard]] Plan plan_scan(const Views& inputs, const Views& outputs, const Op& op,
                               const ScanOptions& options = {}) const;
  [[nodiscard]] Plan plan_reduce(const Views& inputs, const Views& outputs, const Op& op,
                                 const ReduceOptions& options = {}) const;
  [[nodiscard]] Plan plan_select(const Views& inputs, const Views& outputs, const View& count,
                                 const Predicate& keep, const SelectOptions& options = {}) const;

  // The gradients of a scan's or a reduce's inputs, from those of its outputs. `op` and `options`
  // are the forward call's, less any `total`. A scan's operator is sum, prod, min, max, logsumexp
  // or recurrence, and a reduce's sum, mean, var, prod, min, max or logsumexp. They queue up to
  // three kernels.
  void scan_vjp(const GradientArrays& arrays, const Op& op, const ScanOptions& options = {}) const;
  void reduce_vjp(const GradientArrays& arrays, const Op& op,
                  const ReduceOptions& options = {}) const;

  // These compile and load the kernels of such a call, and return the bytes of scratch that it
  // needs. No pointer is followed.
  std::size_t prepare_scan_vjp(const GradientArrays& arrays, const Op& op,
                               const ScanOptions& options = {}) const;
  std::size_t prepare_reduce_vjp(const GradientArrays& arrays, const Op& op,
                                 const ReduceOptions& options = {}) const;

  // Every rank makes the call with its own shard, flat or along axes, and with the same operator,
  // types and options. A scan's outputs are that shard of the whole scan's. A reduce's outputs, and
  // a scan's totals, are the whole array's on every rank.
  void scan_sharded(const Shards& shards, const Views& inputs, const Views& outputs, const Op& op,
                    const ScanOptions& options = {}) const;
  void reduce_sharded(const Shards& shards, const Views& inputs, const Views& outputs, const Op& op,
                      const ReduceOptions& options = {}) const;

  // Queues one kernel that runs the loop until its condition holds or it has done `max_rounds`, and
  // does not wait for it. `status` is two i64 on the device, or `unused`. They take the number of
  // rounds, and 1 if the condition held or else 0.
  void iterate_until(const Loop& loop, const KernelArguments& arguments, const View& status,
                     const LoopOptions& options = {}) const;

  // Waits for the stream, and reads what a loop on it left.
  [[nodiscard]] LoopStatus fetch_status(const View& status, Stream stream = nullptr) const;

  // Queues the kernel, and does not wait for it.
  void launch(const Kernel& kernel, const KernelArguments& arguments,
              const KernelOptions& options = {}) const;

  // These compile and load the kernel and allocate the stream's scratch, so that such a call will
  // do neither. No pointer is followed.
  GridPlan prepare(const Loop& loop, const KernelArguments& arguments,
                   const LoopOptions& options = {}) const;
  GridPlan prepare(const Kernel& kernel, const KernelArguments& arguments,
                   const KernelOptions& options = {}) const;

  // Does the same for every call of the list, and compiles their kernels side by side. If some
  // cannot be built the others still are, and then the first of the errors is thrown.
  void prepare(const CallList& calls, const PrepareOptions& options = {}) const;

  // In the context that a call on the default stream would use. The contents are undefined.
  [[nodiscard]] Buffer allocate(std::size_t bytes) const;

  void synchronize(Stream stream = nullptr) const;

  // As it was given.
  [[nodiscard]] Device device() const noexcept;

  // Such as "NVIDIA H100 80GB HBM3 (sm_90)" or "emulator".
  [[nodiscard]] std::string device_name() const;

  [[nodiscard]] EngineStats stats() const;

  // For the library's own use.
  explicit Engine(std::shared_ptr<detail::EngineState> state);
  [[nodiscard]] detail::EngineState& state() const noexcept { return *state_; }

 private:
  std::shared_ptr<detail::EngineState> state_;
};

}  // namespace warpfold
