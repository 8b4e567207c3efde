// warpfold._native.Engine. No call holds the GIL while it may compile or wait.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <bit>

#include "engine/python/fold.h"
#include "engine/run/engine_state.h"

namespace warpfold::python {
namespace {

Allocator to_allocator(nb::handle pool) {
  if (pool.is_none()) return {};
  return {[take = Callback(pool.attr("allocate"))](std::size_t bytes, Stream stream) {
            return std::bit_cast<void*>(take(bytes, std::bit_cast<Address>(stream)));
          },
          [give = Callback(pool.attr("free"))](void* data, std::size_t, Stream) {
            give(std::bit_cast<Address>(data));
          },
          nb::cast<bool>(pool.attr("knows_graphs")) ? ScratchLifetime::kStream
                                                    : ScratchLifetime::kStreamOrGraph};
}

void make_engine(Engine* place, std::string_view device, const std::filesystem::path& cache,
                 bool portable, nb::handle pool) {
  const auto logger = [](LogLevel level, std::string_view message) {
    unlogged.emplace_back(level, message);
  };
  // The package knows each array's device from its framework.
  new (place) Engine({.device = parse_device(device),
                      .cache = {.directory = cache},
                      .logger = logger,
                      .portable_kernels = portable,
                      .allocator = to_allocator(pool),
                      .check_pointers = false});
}

void make_shards(Shards* place, int rank, int size, bool on_host, const nb::object& function,
                 std::vector<std::int64_t> lengths) {
  const auto all_gather = [gather = Callback(function)](const void* mine, void* all,
                                                        std::size_t bytes, Stream) {
    gather(std::bit_cast<Address>(mine), std::bit_cast<Address>(all), bytes);
  };
  new (place) Shards{{rank, size, all_gather, on_host}, std::move(lengths)};
}

void select(const Engine& engine, const nb::tuple& inputs, const nb::tuple& outputs,
            nb::handle count, const Predicate& keep, nb::handle indices, nb::handle parameters,
            nb::handle tables, nb::handle shape, nb::handle length, nb::handle rejected,
            Address stream) {
  const Views from = to_views(inputs);
  const Views to = to_views(outputs);
  const View counted = to_view(count);
  const SelectOptions options{to_view(indices), to_parameters(parameters), to_views(tables),
                              to_shape(shape),  to_view(length),           to_views(rejected),
                              to_stream(stream)};
  run([&] { engine.select(from, to, counted, keep, options); });
}

void offsets_from_ids(const Engine& engine, const nb::tuple& ids, const nb::tuple& offsets,
                      bool check, Address stream) {
  const View from = to_view(ids);
  const View to = to_view(offsets);
  run([&] { engine.offsets_from_ids(from, to, to_stream(stream), {.check = check}); });
}

void iterate_until(const Engine& engine, const Loop& loop, const nb::dict& given,
                   const nb::tuple& status, std::int64_t max_rounds,
                   std::optional<std::int64_t> blocks, int threads, std::size_t shared_bytes,
                   int sync, Address stream) {
  const KernelArguments arguments = to_arguments(given);
  const View written = to_view(status);
  const LoopOptions options{
      max_rounds, blocks, threads, shared_bytes, static_cast<GridSync>(sync), to_stream(stream)};
  run([&] { engine.iterate_until(loop, arguments, written, options); });
}

nb::tuple fetch_status(const Engine& engine, const nb::tuple& status, Address stream) {
  const View view = to_view(status);
  LoopStatus fetched;
  run([&] { fetched = engine.fetch_status(view, to_stream(stream)); });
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
  nb::class_<Shards>(module, "Shards").def("__init__", &make_shards);
  nb::class_<Engine> bound(module, "Engine");
  bind_folds<const Engine>(bound);
  bound.def("__init__", &make_engine, "device"_a, "cache"_a, "portable"_a, "pool"_a.none())
      .def("select", &select, "inputs"_a, "outputs"_a, "count"_a, "keep"_a, "indices"_a.none(),
           "parameters"_a.none(), "tables"_a, "shape"_a.none(), "length"_a.none(), "rejected"_a,
           "stream"_a)
      .def("offsets_from_ids", &offsets_from_ids)
      .def("iterate_until", &iterate_until, "loop"_a, "arguments"_a, "status"_a, "max_rounds"_a,
           "blocks"_a.none(), "threads"_a, "shared_bytes"_a, "sync"_a, "stream"_a)
      .def("fetch_status", &fetch_status)
      .def("is_capturing",
           [](const Engine& engine, Address stream) {
             runtime::Backend& backend = engine.state().backend();
             return backend.is_capturing(backend.queue(to_stream(stream)));
           })
      .def("synchronize",
           [](const Engine& engine, Address stream) {
             run([&] { engine.synchronize(to_stream(stream)); });
           })
      .def("stats", &stats_of);
}

}  // namespace warpfold::python
