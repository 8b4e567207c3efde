#include "runtime/cuda/cuda_backend.h"

#include <mutex>
#include <unordered_map>

#include "runtime/cuda/context.h"
#include "runtime/cuda/graph_memory.h"
#include "runtime/cuda/launch_config.h"
#include "runtime/cuda/memory.h"
#include "runtime/cuda/nvrtc_compiler.h"
#include "runtime/fail.h"
#include "runtime/fork.h"

namespace warpfold::runtime {
namespace {

const Gpu& supported(const Gpu& gpu) {
  if (gpu.architecture < kOldestArchitecture) {
    fail(ErrorCode::kNoDevice, "{} is too old; Warpfold needs sm_{} or later", gpu.name,
         kOldestArchitecture);
  }
  return gpu;  // NOLINT(bugprone-return-const-ref-from-parameter): no caller keeps a temporary
}

bool is_default_stream(CUstream stream) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return stream == nullptr || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

bool is_running(CUcontext context) {
  unsigned long long id = 0;
  return driver().context_id(context, &id) == CUDA_SUCCESS;
}

bool is_being_captured(const Driver& cuda, CUstream stream) {
  CUstreamCaptureStatus status{};
  cuda.check(cuda.stream_is_capturing(stream, &status), "use the stream");
  if (status == CU_STREAM_CAPTURE_STATUS_INVALIDATED) {
    fail(ErrorCode::kDevice, "cannot use the stream: an earlier error invalidated its capture");
  }
  return status == CU_STREAM_CAPTURE_STATUS_ACTIVE;
}

Context& context_of(const Queue& queue) { return *static_cast<Context*>(queue.context); }

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(std::optional<int> ordinal) : ordinal_(ordinal) {}
  CudaBackend(const CudaBackend&) = delete;
  CudaBackend& operator=(const CudaBackend&) = delete;

  ~CudaBackend() override {
    contexts_.clear();
    if (release_primary_ != nullptr && !is_forked_child()) release_primary_(primary_device_);
  }

  Queue queue(Stream stream) override {
    Context& context = is_default_stream(stream) ? default_context() : stream_context(stream);
    const Gpu& gpu = supported(context.gpu());
    return {stream, &context, {gpu.architecture, gpu.l2_bytes, gpu.multiprocessors}};
  }

  std::string device_name(const Queue& queue) override { return context_of(queue).gpu().name; }

  bool is_capturing(const Queue& queue) override {
    const ContextScope scope(context_of(queue).handle());
    return is_being_captured(driver(), queue.stream);
  }

  std::optional<std::string> out_of_reach(const Queue& queue, const void* data) override {
    const std::optional<int> place = gpu_holding(data);
    const int own = context_of(queue).gpu().handle;
    if (place == own || (place && is_shared_by_gpus(data))) return std::nullopt;
    if (place) return fmt::format("on GPU {}, but the call runs on GPU {}", *place, own);
    if (is_readable_by_host(data))
      return "in host memory, but the engine is for a GPU; copy it there first";
    // The driver does not know what is allocated during a capture until the graph runs.
    if (is_capturing(queue)) return std::nullopt;
    return "in no memory that the GPU has";
  }

  const Compiler& compiler() override {
    const int driver_version = driver().version;
    const std::lock_guard lock(compiler_mutex_);
    if (!compiler_) compiler_.emplace(driver_version);
    return *compiler_;
  }

  LoadedKernel load(const std::string& binary, const std::string& symbol) override {
    const Driver& cuda = driver();
    const RelaxedCaptureScope relaxed;
    CUlibrary library = nullptr;
    CUkernel kernel = nullptr;
    cuda.check(
        cuda.library_load(&library, binary.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0),
        "load a compiled kernel");
    cuda.check(cuda.library_kernel(&kernel, library, symbol.c_str()), "find the compiled kernel");
    return kernel;
  }

  Residency residency(const Queue& queue, LoadedKernel kernel, const BlockNeeds& needs) override {
    const ContextScope scope(context_of(queue).handle());
    return context_of(queue).residency(kernel, needs);
  }

  std::shared_ptr<void> prepare(const Queue& queue, LoadedKernel kernel, ScratchKind scratch_kind,
                                std::size_t scratch_bytes) override {
    Context& context = context_of(queue);
    const ContextScope scope(context.handle());
    context.function(kernel);
    if (scratch_bytes == 0 || is_being_captured(driver(), queue.stream)) return nullptr;
    return context.stream_scratch(scratch_kind, queue.stream, scratch_bytes);
  }

  void launch(const Queue& queue, LoadedKernel kernel, const Launch& launch) override {
    const Driver& cuda = driver();
    Context& context = context_of(queue);
    context.faults().throw_if_reported(queue.stream);
    release_what_graphs_left();
    const ContextScope scope(context.handle());
    CUfunction function = context.function(kernel);
    const bool capturing = is_being_captured(cuda, queue.stream);
    std::shared_ptr<void> held;
    if (launch.lent_scratch != nullptr) {
      *launch.scratch = launch.lent_scratch;
      zero_memory(launch.lent_scratch, launch.scratch_bytes, queue.stream);
    } else if (launch.scratch_bytes != 0 && capturing) {
      *launch.scratch =
          context.scratch(launch.scratch_kind).for_capture(queue.stream, launch.scratch_bytes);
    } else if (launch.scratch_bytes != 0) {
      held = context.stream_scratch(launch.scratch_kind, queue.stream, launch.scratch_bytes);
      *launch.scratch = held.get();
    }

    if (launch.port != nullptr) {
      const bool distrusts = capturing && launch.lent_scratch != nullptr;
      launch.port->distrusts_scratch = distrusts ? 1 : 0;
      if (launch.checks_input || distrusts) {
        launch.port->record = context.faults().record_for(queue.stream, capturing);
      }
    }

    const LaunchConfig config(launch, queue.stream, capturing);
    const CUresult result = cuda.launch_kernel(config.get(), function, launch.arguments, nullptr);
    if (result == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE) {
      fail(ErrorCode::kUnsupported, "the driver cannot make {} blocks resident in this context",
           device::volume(launch.blocks));
    }
    cuda.check(result, "launch the kernel");
  }

  void synchronize(const Queue& queue) override {
    const ContextScope scope(context_of(queue).handle());
    const RelaxedCaptureScope relaxed;
    driver().check(driver().stream_synchronize(queue.stream), "finish the stream's work");
    context_of(queue).faults().throw_if_reported(queue.stream);
  }

  std::shared_ptr<void> allocate(const Queue& queue, std::size_t bytes) override {
    const ContextScope scope(context_of(queue).handle());
    return context_of(queue).making_room([&] { return allocate_on_device(bytes); });
  }

  std::shared_ptr<void> borrow(const Queue& queue, std::size_t bytes) override {
    Context& context = context_of(queue);
    const ContextScope scope(context.handle());
    ScratchPool& pool = context.scratch(ScratchKind::kBorrowed);
    if (is_being_captured(driver(), queue.stream)) {
      return {std::shared_ptr<void>(), pool.for_capture(queue.stream, bytes)};
    }
    return context.making_room([&] { return pool.lease(queue.stream, bytes); });
  }

  void give_to_graph(const Queue& queue, std::shared_ptr<void> memory, std::size_t bytes) override {
    const ContextScope scope(context_of(queue).handle());
    runtime::give_to_graph(queue.stream, std::move(memory), bytes, scratch_account());
  }

  void upload(const Queue& queue, void* to, const void* host, std::size_t bytes) override {
    const ContextScope scope(context_of(queue).handle());
    const RelaxedCaptureScope relaxed;
    driver().check(
        driver().memory_upload(reinterpret_cast<CUdeviceptr>(to), host, bytes, queue.stream),
        "copy to the GPU");
    synchronize(queue);
  }

  void download(const Queue& queue, void* host, const void* from, std::size_t bytes) override {
    const ContextScope scope(context_of(queue).handle());
    const RelaxedCaptureScope relaxed;
    driver().check(
        driver().memory_download(host, reinterpret_cast<CUdeviceptr>(from), bytes, queue.stream),
        "copy from the GPU");
    synchronize(queue);
  }

 private:
  Context& stream_context(CUstream stream) {
    Context& context = record_of(context_of_stream(stream));
    if (!is_on_own_gpu(context)) {
      fail(ErrorCode::kInvalidArgument, "the stream is on GPU {}, but the engine is for GPU {}",
           context.gpu().handle, ordinal_.value_or(0));
    }
    return context;
  }

  Context& default_context() {
    CUcontext handle = nullptr;
    driver().check(driver().context_current(&handle), "find the current context");
    // A reset leaves a primary context current, but stopped. It may be another GPU's.
    if (handle != nullptr && (is_running(handle) || !ordinal_)) {
      if (!is_running(handle)) primary_context();
      Context& context = record_of(handle);
      if (is_on_own_gpu(context)) return context;
    }
    return record_of(primary_context());
  }

  [[nodiscard]] bool is_on_own_gpu(const Context& context) const {
    return !ordinal_ || context.gpu().handle == gpu_handle(*ordinal_);
  }

  CUcontext primary_context() {
    const Driver& cuda = driver();
    const std::lock_guard lock(primary_mutex_);
    // The host may have reset it since, and only a retain starts it again.
    if (primary_ != nullptr && is_running(primary_)) return primary_;
    primary_device_ = gpu_handle(ordinal_.value_or(0));
    cuda.check(cuda.primary_context_retain(&primary_, primary_device_), "start a CUDA context");
    if (release_primary_ != nullptr) release_primary_(primary_device_);
    release_primary_ = cuda.primary_context_release;
    return primary_;
  }

  Context& record_of(CUcontext handle) {
    const Driver& cuda = driver();
    unsigned long long id = 0;
    cuda.check(cuda.context_id(handle, &id), "use the CUDA context");
    const std::lock_guard lock(contexts_mutex_);
    if (const auto found = contexts_.find(id); found != contexts_.end()) return found->second;
    const ContextScope scope(handle);
    CUdevice device = 0;
    cuda.check(cuda.context_device(&device), "find the context's GPU");
    return contexts_.try_emplace(id, handle, id, query_gpu(device), scratch_account())
        .first->second;
  }

  std::optional<int> ordinal_;

  std::mutex compiler_mutex_;
  std::optional<NvrtcCompiler> compiler_;

  std::mutex primary_mutex_;
  CUcontext primary_ = nullptr;
  CUdevice primary_device_ = 0;
  decltype(Driver::primary_context_release) release_primary_ = nullptr;  // set while one is held

  std::mutex contexts_mutex_;
  std::unordered_map<unsigned long long, Context> contexts_;  // by id, because handles are reused
};

}  // namespace

std::unique_ptr<Backend> make_cuda_backend(std::optional<int> ordinal) {
  return std::make_unique<CudaBackend>(ordinal);
}

int architecture_of_gpu(int ordinal) {
  return supported(query_gpu(gpu_handle(ordinal))).architecture;
}

std::set<int> architectures_of_gpus() {
  std::set<int> found;
  for (int ordinal = 0; ordinal < gpu_count(); ++ordinal) {
    const int architecture = query_gpu(gpu_handle(ordinal)).architecture;
    if (architecture >= kOldestArchitecture) found.insert(architecture);
  }
  return found.empty() ? std::set{architecture_of_gpu(0)} : found;
}

void check_cuda_usable(int ordinal) {
  const int architecture = architecture_of_gpu(ordinal);
  static_cast<void>(NvrtcCompiler(driver().version).recipe(architecture));
}

}  // namespace warpfold::runtime
