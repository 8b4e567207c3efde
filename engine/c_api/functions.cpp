// The C API's functions. No exception leaves them.
#include <array>
#include <new>

#include "engine/c_api/convert.h"

namespace {

using namespace warpfold;
using namespace warpfold::c_api;

// A plain array, so that reporting an error needs no memory and a thread's end no destructor.
thread_local constinit std::array<char, 8192> last_error{};

wf_status failed(wf_status status, std::string_view message) {
  std::size_t length = std::min(message.size(), last_error.size() - 1);
  // Never in the middle of a UTF-8 character.
  while (length != 0 && length < message.size() && (message[length] & 0xc0) == 0x80) --length;
  last_error[message.copy(last_error.data(), length)] = '\0';
  return status;
}

template <class Call>
wf_status guarded(const Call& call) {
  try {
    call();
    return WF_OK;
  } catch (const Error& error) {
    return failed(static_cast<wf_status>(error.code()), error.what());
  } catch (const std::bad_alloc&) {
    return failed(WF_OUT_OF_MEMORY, "out of host memory");
  } catch (const std::exception& error) {
    return failed(WF_INTERNAL_ERROR, error.what());
  } catch (...) {
    runtime::rethrow_if_thread_is_ending();
    return failed(WF_INTERNAL_ERROR, "a callback threw an unknown exception");
  }
}

template <class Handle, class Make>
wf_status create(Handle** handle, const Make& make) {
  return guarded([&] {
    required(handle, "the place for the handle") = nullptr;
    *handle = new Handle{make()};
  });
}

template <class T, class Value>
void give(T* place, Value value) {
  if (place != nullptr) *place = value;
}

const Engine& engine_of(const wf_engine* engine) { return required(engine, "engine").engine; }

// What a scan and a reduce both take.
struct Operands {
  const wf_view* inputs;
  std::size_t input_count;
  const wf_view* outputs;
  std::size_t output_count;
  const wf_op* op;

  template <class Method, class Options>
  auto call(const wf_engine* engine, Method method, const Options& options) const {
    return (engine_of(engine).*method)(to_views(inputs, input_count, "inputs"),
                                       to_views(outputs, output_count, "outputs"),
                                       required(op, "op").op, options);
  }
};

// A caller that asks for the size will bring its own, so none of the engine's is reserved.
template <class Options>
Options for_prepare(Options options, const std::size_t* scratch_bytes) {
  if (scratch_bytes != nullptr) options.scratch = Scratch{};
  return options;
}

}  // namespace

const char* wf_last_error() { return last_error.data(); }

const char* wf_version() { return WF_VERSION; }

wf_status wf_engine_create(const wf_engine_options* options, wf_engine** engine) {
  return create(engine, [&] { return Engine(to_engine_options(options)); });
}

void wf_engine_destroy(wf_engine* engine) { delete engine; }

wf_status wf_synchronize(const wf_engine* engine, void* stream) {
  return guarded([&] { engine_of(engine).synchronize(static_cast<Stream>(stream)); });
}

wf_status wf_op_create(const wf_op_source* source, wf_op** op) {
  return create(op, [&] { return Op(to_source(source)); });
}

wf_status wf_op_create_named(const char* name, wf_op** op) {
  return create(op, [&] { return parse_op(&required(name, "name")); });
}

void wf_op_destroy(wf_op* op) { delete op; }

wf_status wf_scan(const wf_engine* engine, const wf_view* inputs, size_t input_count,
                  const wf_view* outputs, size_t output_count, const wf_op* op,
                  const wf_options* options) {
  const Operands operands{inputs, input_count, outputs, output_count, op};
  return guarded([&] { operands.call(engine, &Engine::scan, to_scan_options(options)); });
}

wf_status wf_reduce(const wf_engine* engine, const wf_view* inputs, size_t input_count,
                    const wf_view* outputs, size_t output_count, const wf_op* op,
                    const wf_options* options) {
  const Operands operands{inputs, input_count, outputs, output_count, op};
  return guarded([&] { operands.call(engine, &Engine::reduce, to_reduce_options(options)); });
}

wf_status wf_prepare_scan(const wf_engine* engine, const wf_view* inputs, size_t input_count,
                          const wf_view* outputs, size_t output_count, const wf_op* op,
                          const wf_options* options, size_t* scratch_bytes) {
  const Operands operands{inputs, input_count, outputs, output_count, op};
  return guarded([&] {
    const ScanOptions planned = for_prepare(to_scan_options(options), scratch_bytes);
    give(scratch_bytes, operands.call(engine, &Engine::plan_scan, planned).scratch_bytes());
  });
}

wf_status wf_prepare_reduce(const wf_engine* engine, const wf_view* inputs, size_t input_count,
                            const wf_view* outputs, size_t output_count, const wf_op* op,
                            const wf_options* options, size_t* scratch_bytes) {
  const Operands operands{inputs, input_count, outputs, output_count, op};
  return guarded([&] {
    const ReduceOptions planned = for_prepare(to_reduce_options(options), scratch_bytes);
    give(scratch_bytes, operands.call(engine, &Engine::plan_reduce, planned).scratch_bytes());
  });
}

wf_status wf_loop_create(const wf_loop_source* source, wf_loop** loop) {
  return create(loop, [&] { return Loop(to_source(source)); });
}

void wf_loop_destroy(wf_loop* loop) { delete loop; }

wf_status wf_iterate_until(const wf_engine* engine, const wf_loop* loop,
                           const wf_argument* arguments, size_t argument_count, int64_t max_rounds,
                           const wf_view* status, const wf_loop_options* options) {
  return guarded([&] {
    LoopOptions capped = to_loop_options(options);
    capped.max_rounds = max_rounds;
    engine_of(engine).iterate_until(
        required(loop, "loop").loop, to_arguments(arguments, argument_count),
        status != nullptr ? to_view(*status, "status") : unused, capped);
  });
}

wf_status wf_prepare_loop(const wf_engine* engine, const wf_loop* loop,
                          const wf_argument* arguments, size_t argument_count,
                          const wf_loop_options* options, size_t* scratch_bytes) {
  return guarded([&] {
    const GridPlan plan = engine_of(engine).prepare(
        required(loop, "loop").loop, to_arguments(arguments, argument_count),
        for_prepare(to_loop_options(options), scratch_bytes));
    give(scratch_bytes, plan.scratch_bytes);
  });
}

wf_status wf_fetch_status(const wf_engine* engine, const wf_view* status, void* stream,
                          int64_t* rounds, int32_t* converged) {
  return guarded([&] {
    const LoopStatus fetched = engine_of(engine).fetch_status(
        to_view(required(status, "status"), "status"), static_cast<Stream>(stream));
    give(rounds, fetched.rounds);
    give(converged, fetched.converged ? 1 : 0);
  });
}
