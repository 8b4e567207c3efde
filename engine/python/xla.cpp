// The handler that XLA calls, on its own threads and with no GIL, and warpfold._native.XlaCall,
// which describes a call for it while a function is lowered.
#include <nanobind/stl/string.h>
#include <xla/ffi/api/c_api.h>

#include <map>
#include <mutex>

#include "engine/python/fold.h"
#include "engine/run/engine_state.h"

namespace warpfold::python {
namespace {

// The address of each of its arrays is the number of an XLA buffer, times kScratchAlignment. The
// results follow the operands, and the last result is scratch.
struct XlaCall {
  void record(const detail::Invocation& made) {
    call = made.call;
    bindings = made.bindings;
    // No device changes how much scratch a call takes.
    const detail::CallPlan plan(call, detail::Sequence(call), {}, {});
    for (const detail::Stage& stage : plan.stages) kernels.push_back(stage.kernel);
    scratch_bytes = plan.array_bytes + plan.stage_bytes;
  }

  detail::Call call;
  detail::Bindings bindings;
  std::vector<detail::Blueprint> kernels;
  std::size_t scratch_bytes = 0;
};

struct Registered {
  XlaCall recorded;
  Engine engine;
};

// An executable may run at any time, so a call is never forgotten. Equal ones share an entry.
class Registry {
 public:
  static Registry& get() {
    static auto* const registry = new Registry;
    return *registry;
  }

  void add(const std::string& key, Registered call) {
    const std::scoped_lock lock(mutex_);
    calls_.insert_or_assign(key, std::make_shared<const Registered>(std::move(call)));
  }

  std::shared_ptr<const Registered> find(std::string_view key) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = calls_.find(key); found != calls_.end()) return found->second;
    runtime::fail(ErrorCode::kUnsupported,
                  "this call of Warpfold was lowered in another process; trace the function here");
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const Registered>, std::less<>> calls_;
};

void* data_of(const XLA_FFI_CallFrame& frame, std::int64_t buffer) {
  void* given = buffer < frame.args.size ? frame.args.args[buffer]
                                         : frame.rets.rets[buffer - frame.args.size];
  return static_cast<XLA_FFI_Buffer*>(given)->data;
}

XLA_FFI_Error* execute(const XLA_FFI_CallFrame& frame) {
  const auto* key = static_cast<const XLA_FFI_ByteSpan*>(frame.attrs.attrs[0]);
  const auto registered = Registry::get().find({key->ptr, key->len});
  const XlaCall& recorded = registered->recorded;
  detail::Call call = recorded.call;
  detail::Bindings bindings;
  bindings.numbers = recorded.bindings.numbers;
  for (const void* number : recorded.bindings.addresses) {
    bindings.addresses.push_back(
        data_of(frame, std::bit_cast<std::int64_t>(number) / kScratchAlignment));
  }
  for (detail::Operand& array : call.operands) {
    if (!array.is_array()) continue;
    array.misalignment =
        std::bit_cast<Address>(bindings.addresses[array.slot]) % device::kVectorBytes;
  }
  auto* scratch = static_cast<std::byte*>(data_of(frame, frame.args.size + frame.rets.size - 1));
  bindings.scratch = Scratch{scratch + -std::bit_cast<Address>(scratch) % kScratchAlignment,
                             recorded.scratch_bytes};
  if (!registered->engine.device().is_emulator()) {
    XLA_FFI_Stream_Get_Args stream{XLA_FFI_Stream_Get_Args_STRUCT_SIZE, nullptr, frame.ctx,
                                   nullptr};
    if (XLA_FFI_Error* error = frame.api->XLA_FFI_Stream_Get(&stream)) return error;
    bindings.stream = static_cast<Stream>(stream.stream);
  }
  registered->engine.state().run(call, bindings);
  return nullptr;
}

XLA_FFI_Error* handle(XLA_FFI_CallFrame* frame) noexcept {
  auto* extension = frame->extension_start;  // its type has another name from JAX 0.11
  if (extension != nullptr && extension->type == XLA_FFI_Extension_Metadata) {
    // It uses nothing newer, so it serves any JAX whatever the release of the header.
    XLA_FFI_Metadata& metadata =
        *reinterpret_cast<XLA_FFI_Metadata_Extension*>(extension)->metadata;
    metadata.api_version = {XLA_FFI_Api_Version_STRUCT_SIZE, nullptr, 0, 1};
    metadata.traits = 0;
    return nullptr;
  }
  try {
    XLA_FFI_Error* const error = execute(*frame);
    log_later();
    return error;
  } catch (const std::exception& error) {
    log_later();
    XLA_FFI_Error_Create_Args failure{XLA_FFI_Error_Create_Args_STRUCT_SIZE, nullptr, error.what(),
                                      XLA_FFI_Error_Code_UNKNOWN};
    return frame->api->XLA_FFI_Error_Create(&failure);
  }
}

}  // namespace

void bind_xla(nb::module_& module) {
  module.attr("xla_handler") = nb::capsule(reinterpret_cast<void*>(&handle));
  module.attr("xla_buffer_step") = kScratchAlignment;
  nb::class_<XlaCall> bound(module, "XlaCall");
  bind_folds<XlaCall>(bound);
  bound.def(nb::init<>())
      .def_prop_ro("scratch_bytes",
                   [](const XlaCall& own) { return own.scratch_bytes + kScratchAlignment; })
      .def_prop_ro("kernels", [](const XlaCall& own) { return own.kernels.size(); })
      .def("compile",
           [](const XlaCall& own, std::size_t kernel, const Engine& engine, int architecture) {
             run([&] { engine.state().compile_ahead(own.kernels.at(kernel), architecture); });
           })
      .def("register", [](const XlaCall& own, const std::string& key, const Engine& engine) {
        Registry::get().add(key, {own, engine});
      });
}

}  // namespace warpfold::python
