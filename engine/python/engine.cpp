// warpfold._native.Engine. No call holds the GIL while it may compile or wait.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <bit>

#include "engine/python/convert.h"

namespace warpfold::python {
namespace {

using Address = std::uintptr_t;
using nb::literals::operator""_a;

// Not a scope guard: a thread that asks for the GIL while Python ends is unwound, which a
// destructor would turn into an abort.
template <class Call>
void without_gil(const Call& call) {
  PyThreadState* thread = PyEval_SaveThread();
  std::exception_ptr thrown;
  try {
    call();
  } catch (const std::exception&) {
    thrown = std::current_exception();
  }
  PyEval_RestoreThread(thread);
  if (thrown) std::rethrow_exception(thrown);
}

Stream to_stream(Address stream) { return std::bit_cast<Stream>(stream); }

void make_engine(Engine* place, std::string_view device, const std::filesystem::path& cache,
                 bool portable, const std::function<void(int, std::vector<unsigned char>)>& log) {
  const auto logger = [log](LogLevel level, std::string_view message) {
    log(static_cast<int>(level), {message.begin(), message.end()});
  };
  // The package knows each array's device from its framework.
  new (place) Engine({.device = parse_device(device),
                      .cache = {.directory = cache},
                      .logger = logger,
                      .portable_kernels = portable,
                      .check_pointers = false});
}

void make_shards(Shards* place, int rank, int size, bool on_host,
                 const std::function<void(Address, Address, std::size_t)>& gather,
                 std::vector<std::int64_t> lengths) {
  const auto all_gather = [gather](const void* mine, void* all, std::size_t bytes, Stream) {
    gather(std::bit_cast<Address>(mine), std::bit_cast<Address>(all), bytes);
  };
  new (place) Shards{{rank, size, all_gather, on_host}, std::move(lengths)};
}

void scan(const Engine& engine, nb::handle inputs, nb::handle outputs, const Op& op,
          const Partition& over, Address stream, nb::handle accumulator, bool exclusive,
          bool reverse, nb::handle init, nb::handle totals, nb::handle parameters,
          const Shards* shards) {
  const Views from = to_views(inputs);
  const Views to = to_views(outputs);
  const ScanOptions options{over,
                            exclusive,
                            reverse,
                            to_seed(init),
                            to_type(accumulator),
                            to_views(totals),
                            to_parameters(parameters),
                            to_stream(stream)};
  without_gil([&] {
    shards != nullptr ? engine.scan_sharded(*shards, from, to, op, options)
                      : engine.scan(from, to, op, options);
  });
}

void reduce(const Engine& engine, nb::handle inputs, nb::handle outputs, const Op& op,
            const Partition& over, Address stream, nb::handle accumulator, nb::handle init,
            nb::handle parameters, const Shards* shards) {
  const Views from = to_views(inputs);
  const Views to = to_views(outputs);
  const ReduceOptions options{over, to_seed(init), to_type(accumulator), to_parameters(parameters),
                              to_stream(stream)};
  without_gil([&] {
    shards != nullptr ? engine.reduce_sharded(*shards, from, to, op, options)
                      : engine.reduce(from, to, op, options);
  });
}

GradientArrays to_gradient_arrays(const nb::tuple& lists) {
  return {to_views(lists[0]), to_views(lists[1]), to_views(lists[2]), to_views(lists[3]),
          to_views(lists[4])};
}

void scan_vjp(const Engine& engine, const nb::tuple& lists, const Op& op, const Partition& over,
              Address stream, bool reverse, const nb::tuple& init) {
  const GradientArrays arrays = to_gradient_arrays(lists);
  const ScanOptions options{
      .over = over, .reverse = reverse, .init = to_seed(init), .stream = to_stream(stream)};
  without_gil([&] { engine.scan_vjp(arrays, op, options); });
}

void reduce_vjp(const Engine& engine, const nb::tuple& lists, const Op& op, const Partition& over,
                Address stream) {
  const GradientArrays arrays = to_gradient_arrays(lists);
  without_gil([&] { engine.reduce_vjp(arrays, op, {.over = over, .stream = to_stream(stream)}); });
}

void select(const Engine& engine, const nb::tuple& inputs, const nb::tuple& outputs,
            nb::handle count, const Predicate& keep, nb::handle indices, nb::handle parameters,
            Address stream) {
  const Views from = to_views(inputs);
  const Views to = to_views(outputs);
  const View counted = to_view(count);
  const SelectOptions options{to_view(indices), to_parameters(parameters), to_stream(stream)};
  without_gil([&] { engine.select(from, to, counted, keep, options); });
}

void iterate_until(const Engine& engine, const Loop& loop, const nb::dict& given,
                   const nb::tuple& status, std::int64_t max_rounds,
                   std::optional<std::int64_t> blocks, int threads, std::size_t shared_bytes,
                   int sync, Address stream) {
  const KernelArguments arguments = to_arguments(given);
  const View written = to_view(status);
  const LoopOptions options{
      max_rounds, blocks, threads, shared_bytes, static_cast<GridSync>(sync), to_stream(stream)};
  without_gil([&] { engine.iterate_until(loop, arguments, written, options); });
}

nb::tuple fetch_status(const Engine& engine, const nb::tuple& status, Address stream) {
  const View view = to_view(status);
  LoopStatus fetched;
  without_gil([&] { fetched = engine.fetch_status(view, to_stream(stream)); });
  return nb::make_tuple(fetched.rounds, fetched.converged);
}

nb::dict stats_of(const Engine& engine) {
  const EngineStats stats = engine.stats();
  nb::dict all;
  all["launches"] = stats.launches;
  all["memory_hits"] = stats.memory_hits;
  all["disk_hits"] = stats.disk_hits;
  all["misses"] = stats.misses;
  all["compiles"] = stats.compiles;
  all["compile_seconds"] = stats.compile_seconds;
  all["bad_entries"] = stats.bad_entries;
  all["failed_stores"] = stats.failed_stores;
  all["scratch_allocations"] = stats.scratch_allocations;
  all["scratch_bytes"] = stats.scratch_bytes;
  return all;
}

}  // namespace

void bind_engine(nb::module_& module) {
  const auto none = nb::none();
  const nb::tuple empty;
  nb::class_<Shards>(module, "Shards").def("__init__", &make_shards);
  nb::class_<Engine>(module, "Engine")
      .def("__init__", &make_engine)
      .def("scan", &scan, "inputs"_a, "outputs"_a, "op"_a, "over"_a, "stream"_a,
           "accumulator"_a = none, "exclusive"_a = false, "reverse"_a = false, "init"_a = empty,
           "totals"_a = empty, "parameters"_a = none, "shards"_a = none)
      .def("reduce", &reduce, "inputs"_a, "outputs"_a, "op"_a, "over"_a, "stream"_a,
           "accumulator"_a = none, "init"_a = empty, "parameters"_a = none, "shards"_a = none)
      .def("scan_vjp", &scan_vjp)
      .def("reduce_vjp", &reduce_vjp)
      .def("select", &select, "inputs"_a, "outputs"_a, "count"_a, "keep"_a, "indices"_a.none(),
           "parameters"_a.none(), "stream"_a)
      .def("iterate_until", &iterate_until, "loop"_a, "arguments"_a, "status"_a, "max_rounds"_a,
           "blocks"_a.none(), "threads"_a, "shared_bytes"_a, "sync"_a, "stream"_a)
      .def("fetch_status", &fetch_status)
      .def("synchronize",
           [](const Engine& engine, Address stream) {
             without_gil([&] { engine.synchronize(to_stream(stream)); });
           })
      .def("stats", &stats_of);
}

}  // namespace warpfold::python
