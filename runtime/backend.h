// What the engine needs from a device: a GPU through the driver, or the emulator.
#pragma once

#include <warpfold/device.h>
#include <warpfold/error.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "runtime/compiler.h"
#include "thread/dim3.cuh"
#include "thread/fault.cuh"

namespace warpfold::runtime {

struct DeviceProperties {
  int architecture = 0;  // 90 for sm_90
  std::size_t l2_bytes = 0;
  std::uint32_t multiprocessors = 0;

  friend bool operator==(const DeviceProperties&, const DeviceProperties&) = default;
};

// A stream, with the context that a call on it runs in.
struct Queue {
  Stream stream = nullptr;
  void* context = nullptr;  // the backend's own record
  DeviceProperties device;
};

// Loaded code. It stays loaded until the process ends, because queued work and captured graphs may
// outlive every engine.
using LoadedKernel = void*;

struct BlockNeeds {
  device::Dim3 threads;
  std::uint32_t shared_bytes = 0;
  std::uint32_t cluster_blocks = 1;
};

// How much of a kernel a queue's context can run at once.
struct Residency {
  std::uint32_t multiprocessors = 0;
  std::uint32_t blocks_per_multiprocessor = 0;  // 0 if not even one fits
  std::uint32_t cooperative_blocks = 0;         // 0 if there is no such launch
  std::uint32_t max_shared_bytes = 0;           // that a launch may ask for
  // A cluster must fit in one group of SMs, which can leave some of each group unused.
  std::uint32_t most_clusters = UINT32_MAX;
};

// Kernels that leave scratch in different states cannot share it.
enum class ScratchKind { kLookBack, kGrid, kBorrowed };
inline constexpr std::size_t kScratchKinds = 3;

struct Launch {
  device::Dim3 blocks = {0};
  device::Dim3 threads = {0};
  std::uint32_t shared_bytes = 0;  // above 48 KiB, only after a call of Backend::residency
  std::uint32_t cluster_blocks = 1;
  // All blocks are resident at once, or else the launch throws kUnsupported.
  bool cooperative = false;
  // The kernel waits for earlier kernels itself, so it may be started before they end.
  bool may_start_early = false;
  // Scratch is zero when new, and otherwise as an earlier launch of its kind left it. No other
  // kernel uses it at the same time. Its address is written to `*scratch` before the arguments are
  // read.
  ScratchKind scratch_kind = ScratchKind::kLookBack;
  std::size_t scratch_bytes = 0;
  void* lent_scratch = nullptr;  // if given, it is zeroed and takes the place of the backend's own
  void** scratch = nullptr;
  // The backend fills it in likewise, bar its `call`, if the kernel `checks_input` or its scratch
  // is lent to a graph.
  device::FaultPort* port = nullptr;
  bool checks_input = false;
  void** arguments = nullptr;
};

// Shared scratch is zeroed again after this many launches, so a 32-bit count of them never wraps.
inline constexpr std::uint64_t kLaunchesBetweenClears = std::uint64_t{1} << 31;

// Where a backend's scratch comes from, and how much it has.
struct ScratchAccount {
  // If set, it gives the memory that is kept for a stream.
  std::function<std::shared_ptr<void>(std::size_t bytes, Stream stream)> source;
  std::atomic<std::uint64_t> allocations = 0;
  std::atomic<std::uint64_t> bytes = 0;  // of streams
  // It is shared, since a graph may outlive the backend.
  std::shared_ptr<std::atomic<std::uint64_t>> graph_bytes =
      std::make_shared<std::atomic<std::uint64_t>>();
};

// What loading throws if the fault is in the binary, as against the device or the context.
class BadBinary : public Error {
 public:
  explicit BadBinary(const std::string& message) : Error(ErrorCode::kDevice, message) {}
};

// Safe to use from many threads.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual Queue queue(Stream stream) = 0;
  virtual std::string device_name(const Queue& queue) = 0;
  virtual bool is_capturing(const Queue& queue) = 0;

  // Where `data` is, such as "in host memory", if the queue's kernels cannot reach it.
  virtual std::optional<std::string> out_of_reach(const Queue& queue, const void* data) = 0;

  // Throws kNoCompiler if there is none.
  virtual const Compiler& compiler() = 0;
  virtual LoadedKernel load(const std::string& binary, const std::string& symbol) = 0;

  // Asked of the loaded kernel each time, since it depends on the context and not on the binary.
  virtual Residency residency(const Queue& queue, LoadedKernel kernel, const BlockNeeds& needs) = 0;

  // Does ahead of time whatever the first such launch on `queue` would have to. The stream keeps
  // its scratch while the result is held, which must end before the backend does.
  virtual std::shared_ptr<void> prepare(const Queue& queue, LoadedKernel kernel,
                                        ScratchKind scratch_kind, std::size_t scratch_bytes) = 0;
  // These two, and the copies, throw any fault that an earlier kernel on the queue has reported.
  virtual void launch(const Queue& queue, LoadedKernel kernel, const Launch& launch) = 0;
  virtual void synchronize(const Queue& queue) = 0;

  // The memory must be released before the backend is destroyed.
  virtual std::shared_ptr<void> allocate(const Queue& queue, std::size_t bytes) = 0;
  // For the work that is queued on `queue` while the result is held. It may hold anything, and
  // releasing it does not wait.
  virtual std::shared_ptr<void> borrow(const Queue& queue, std::size_t bytes) = 0;
  // The graph that is being captured holds `memory`. A later launch releases it, once that is gone.
  virtual void give_to_graph(const Queue& queue, std::shared_ptr<void> memory,
                             std::size_t bytes) = 0;
  virtual void upload(const Queue& queue, void* to, const void* host, std::size_t bytes) = 0;
  virtual void download(const Queue& queue, void* host, const void* from, std::size_t bytes) = 0;

  ScratchAccount& scratch_account() { return scratch_account_; }

 private:
  ScratchAccount scratch_account_;
};

}  // namespace warpfold::runtime
