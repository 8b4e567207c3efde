#include "runtime/emulator/emulator_backend.h"

#include <algorithm>
#include <array>
#include <cfenv>
#include <cstdlib>
#include <cstring>
#include <mutex>

#include "runtime/emulator/hooks.h"
#include "runtime/emulator/host_compiler.h"
#include "runtime/emulator/scheduler.h"
#include "runtime/fail.h"
#include "runtime/fault_board.h"
#include "runtime/files.h"
#include "runtime/fork.h"
#include "runtime/shared_library.h"

namespace warpfold::runtime {
namespace {

constexpr int kMaxResidentBlocks = 64;

// A default grid is made from these, so that no result depends on how many blocks are resident.
constexpr std::uint32_t kBlocksPerMultiprocessor = 2;
constexpr std::uint32_t kMaxSharedBytes = 227 << 10;

// The calling thread may round in another direction or flush subnormals, as XLA's do. A GPU would
// not.
class DefaultArithmetic {
 public:
  DefaultArithmetic() {
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultArithmetic(const DefaultArithmetic&) = delete;
  DefaultArithmetic& operator=(const DefaultArithmetic&) = delete;
  ~DefaultArithmetic() { std::fesetenv(&callers_); }

 private:
  std::fenv_t callers_{};
};

class EmulatorBackend final : public Backend {
 public:
  explicit EmulatorBackend(const EmulatorOptions& options)
      : resident_blocks_(options.resident_blocks), scheduler_(options) {}

  Queue queue(Stream stream) override {
    enter_library();
    return {stream, nullptr, kEmulatedDevice};
  }

  std::string device_name(const Queue& /*queue*/) override { return "emulator"; }
  bool is_capturing(const Queue& /*queue*/) override { return false; }

  std::optional<std::string> out_of_reach(const Queue& /*queue*/, const void* /*data*/) override {
    return std::nullopt;
  }

  const Compiler& compiler() override {
    const std::lock_guard lock(compiler_mutex_);
    if (!compiler_) compiler_.emplace();
    return *compiler_;
  }

  // From a private copy, so that what runs is what was checksummed.
  LoadedKernel load(const std::string& binary, const std::string& /*symbol*/) override {
    const TemporaryDirectory directory;
    const std::filesystem::path path = directory.path() / "kernel.so";
    write_file_atomically(path, {binary}, 0700);
    std::string error = "it exports no kernel";
    const auto library = SharedLibrary::open(path, error);
    auto* kernel =
        library ? library->find<device::EmulatedKernel*>("warpfold_emulated_kernel") : nullptr;
    if (kernel == nullptr) {
      throw BadBinary(fmt::format(
          "cannot load an emulated kernel ({}); TMPDIR must be a place that allows execution",
          error));
    }
    *kernel->hooks = &emulator_hooks();
    return kernel;
  }

  // An ordinary launch may be larger than what is resident, as on a GPU that others use too.
  Residency residency(const Queue& /*queue*/, LoadedKernel /*kernel*/,
                      const BlockNeeds& needs) override {
    const std::uint32_t fitting = kMaxSharedBytes / std::max(needs.shared_bytes, 1U);
    return {kEmulatedDevice.multiprocessors, std::min(kBlocksPerMultiprocessor, fitting),
            resident_blocks_, kMaxSharedBytes};
  }

  std::shared_ptr<void> prepare(const Queue& queue, LoadedKernel /*kernel*/,
                                ScratchKind scratch_kind, std::size_t scratch_bytes) override {
    if (scratch_bytes == 0) return nullptr;
    const std::lock_guard lock(launch_mutex_);
    reserve_scratch(queue, scratch_kind, scratch_bytes);
    return nullptr;
  }

  // One launch at a time, so all of them share scratch as the launches on one stream do.
  void launch(const Queue& queue, LoadedKernel kernel, const Launch& launch) override {
    synchronize(queue);
    if (launch.checks_input) {
      faults_.open();
      launch.port->record = &faults_.records()[faults_.claim(queue.stream)];
    }
    if (launch.cooperative && device::volume(launch.blocks) > resident_blocks_) {
      fail(ErrorCode::kUnsupported, "the emulator cannot make {} blocks resident",
           device::volume(launch.blocks));
    }
    const std::lock_guard lock(launch_mutex_);
    const bool is_lent = launch.lent_scratch != nullptr;
    Scratch& scratch =
        reserve_scratch(queue, launch.scratch_kind, is_lent ? 0 : launch.scratch_bytes);
    if (is_lent) {
      *launch.scratch = std::memset(launch.lent_scratch, 0, launch.scratch_bytes);
    } else if (launch.scratch_bytes != 0) {
      if (scratch.launches_left == 0) {
        std::memset(scratch.memory.get(), 0, scratch.bytes);
        scratch.launches_left = kLaunchesBetweenClears;
      }
      --scratch.launches_left;
      *launch.scratch = scratch.memory.get();
    }
    const DefaultArithmetic arithmetic;
    try {
      scheduler_.run(*static_cast<const device::EmulatedKernel*>(kernel), launch);
    } catch (...) {
      scratch.launches_left = 0;  // the kernel left it half used
      throw;
    }
  }

  void synchronize(const Queue& queue) override { faults_.throw_if_reported(queue.stream); }

  std::shared_ptr<void> allocate(const Queue& /*queue*/, std::size_t bytes) override {
    void* memory = nullptr;
    if (::posix_memalign(&memory, 256, bytes) != 0) {
      fail(ErrorCode::kOutOfMemory, "cannot allocate {} bytes for the emulator", bytes);
    }
    return {memory, &std::free};
  }

  std::shared_ptr<void> borrow(const Queue& queue, std::size_t bytes) override {
    return allocate(queue, bytes);
  }

  void give_to_graph(const Queue& /*queue*/, std::shared_ptr<void> /*memory*/,
                     std::size_t /*bytes*/) override {
    fail(ErrorCode::kUnsupported, "the emulator has no graphs");
  }

  void upload(const Queue& queue, void* to, const void* host, std::size_t bytes) override {
    download(queue, to, host, bytes);
  }

  void download(const Queue& queue, void* host, const void* from, std::size_t bytes) override {
    std::memcpy(host, from, bytes);
    synchronize(queue);
  }

 private:
  struct Scratch {
    std::shared_ptr<void> memory;
    std::size_t bytes = 0;
    std::uint64_t launches_left = 0;  // until it is zeroed
  };

  Scratch& reserve_scratch(const Queue& queue, ScratchKind kind, std::size_t bytes) {
    Scratch& scratch = scratch_.at(static_cast<std::size_t>(kind));
    if (bytes <= scratch.bytes) return scratch;
    const auto& source = scratch_account().source;
    std::shared_ptr<void> memory = source ? source(bytes, queue.stream) : allocate(queue, bytes);
    scratch_account().bytes += bytes - scratch.bytes;
    ++scratch_account().allocations;
    return scratch = {std::move(memory), bytes};
  }

  std::uint32_t resident_blocks_;

  std::mutex compiler_mutex_;
  std::optional<HostCompiler> compiler_;

  FaultBoard faults_;
  std::mutex launch_mutex_;
  Scheduler scheduler_;
  std::array<Scratch, kScratchKinds> scratch_;
};

}  // namespace

std::unique_ptr<Backend> make_emulator_backend(const EmulatorOptions& options) {
  if (options.resident_blocks < 1 || options.resident_blocks > kMaxResidentBlocks) {
    fail(ErrorCode::kInvalidArgument, "emulator: resident_blocks is {}, but must be from 1 to {}",
         options.resident_blocks, kMaxResidentBlocks);
  }
  return std::make_unique<EmulatorBackend>(options);
}

}  // namespace warpfold::runtime
