// The C functions of engines and devices.
#include <memory>

#include "engine/c_api/convert.h"

namespace warpfold::c_api {
namespace {

// The caller's context. Each callback holds a share, so the last one to go releases it.
struct HostContext {
  explicit HostContext(void* given) : pointer(given) {}
  HostContext(const HostContext&) = delete;
  HostContext& operator=(const HostContext&) = delete;
  ~HostContext() {
    if (release != nullptr) release(pointer);
  }

  void* pointer;
  void (*release)(void*) = nullptr;
};

Device to_device(const char* name) {
  return text_of(name).empty() ? Device::cuda() : parse_device(name);
}

template <class T, class Given>
std::optional<T> if_given(const Given* value) {
  return value != nullptr ? std::optional<T>(std::in_place, *value) : std::nullopt;
}

CacheOptions cache_of(const wf_engine_options& given) {
  CacheOptions made{
      .on_disk = if_given<bool>(given.cache_on_disk),
      .directory = text_of(given.cache_directory),
      .max_bytes = if_given<std::uint64_t>(given.cache_max_bytes),
      .max_entries = if_given<std::uint64_t>(given.cache_max_entries),
      .no_compile = if_given<bool>(given.cache_no_compile),
      .max_wait = if_given<std::chrono::milliseconds>(given.cache_max_wait_milliseconds)};
  if (given.cache_manifest != nullptr) made.manifest = given.cache_manifest;
  const auto layers = list_of(given.cache_layers, given.cache_layer_count, "cache_layers");
  if (given.cache_layers != nullptr) {
    auto& paths = made.layers.emplace();
    for (const char* layer : layers) paths.emplace_back(&required(layer, "a cache layer"));
  }
  return made;
}

EmulatorOptions emulator_of(const wf_engine_options& given) {
  EmulatorOptions made{.seed = given.emulator_seed,
                       .block_order = enumerator(given.emulator_block_order, BlockOrder::kReversed,
                                                 "emulator_block_order")};
  if (given.emulator_resident_blocks != 0) made.resident_blocks = given.emulator_resident_blocks;
  return made;
}

Logger logger_of(const wf_engine_options& given, const std::shared_ptr<HostContext>& context) {
  if (given.log == nullptr) return {};
  return [log = given.log, context](LogLevel level, std::string_view message) {
    log(context->pointer, static_cast<std::int32_t>(level), std::string(message).c_str());
  };
}

Allocator allocator_of(const wf_engine_options& given,
                       const std::shared_ptr<HostContext>& context) {
  if ((given.allocate == nullptr) != (given.deallocate == nullptr)) {
    refuse("options: give both `allocate` and `deallocate`");
  }
  Allocator made{.lifetime = enumerator(given.scratch_lifetime, ScratchLifetime::kStreamOrGraph,
                                        "scratch_lifetime")};
  if (given.allocate == nullptr) return made;
  made.allocate = [allocate = given.allocate, context](std::size_t bytes, Stream stream) {
    return allocate(context->pointer, bytes, stream);
  };
  made.deallocate = [deallocate = given.deallocate, context](void* data, std::size_t bytes,
                                                             Stream stream) {
    deallocate(context->pointer, data, bytes, stream);
  };
  return made;
}

Engine to_engine(const wf_engine_options* options) {
  const wf_engine_options given = read_options(options);
  const auto context = std::make_shared<HostContext>(given.context);
  Engine made({.device = to_device(given.device),
               .cache = cache_of(given),
               .logger = logger_of(given, context),
               .portable_kernels = given.portable_kernels != 0,
               .emulator = emulator_of(given),
               .allocator = allocator_of(given, context),
               .check_pointers = given.skip_pointer_checks == 0});
  // Only now, so that a create that fails leaves the context with the caller.
  context->release = given.release;
  return made;
}

std::string device_text(const Device& device) {
  if (device.is_emulator()) return "emulator";
  const std::optional<int> ordinal = device.ordinal();
  return ordinal ? fmt::format("cuda:{}", *ordinal) : "cuda";
}

}  // namespace
}  // namespace warpfold::c_api

using namespace warpfold;
using namespace warpfold::c_api;

wf_status wf_engine_create(const wf_engine_options* options, wf_engine** engine) {
  return create(engine, [&] { return to_engine(options); });
}

void wf_engine_destroy(wf_engine* engine) { delete engine; }

wf_status wf_synchronize(const wf_engine* engine, void* stream) {
  return guarded([&] { held(engine).synchronize(to_stream(stream)); });
}

wf_status wf_engine_stats(const wf_engine* engine, wf_stats* stats) {
  return guarded([&] {
    const EngineStats now = held(engine).stats();
    write_sized(stats, "stats",
                {0, now.launches, now.memory_hits, now.disk_hits, now.misses, now.compiles,
                 now.compile_seconds, now.bad_entries, now.failed_stores, now.scratch_allocations,
                 now.scratch_bytes});
  });
}

wf_status wf_engine_device(const wf_engine* engine, char* text, size_t capacity) {
  return guarded([&] { give_text(text, capacity, device_text(held(engine).device())); });
}

wf_status wf_engine_device_name(const wf_engine* engine, char* text, size_t capacity) {
  return guarded([&] { give_text(text, capacity, held(engine).device_name()); });
}

wf_status wf_why_unusable(const char* device, char* text, size_t capacity) {
  return guarded([&] { give_text(text, capacity, why_unusable(to_device(device)).value_or("")); });
}

wf_status wf_add_nvrtc_directory(const char* directory) {
  return guarded([&] { add_nvrtc_directory(&required(directory, "directory")); });
}
