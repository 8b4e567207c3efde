// The C API's types, engines, memory and errors. tests/consumer/ calls it from C.
#include "tests/support/c_api.h"

#include <dlpack/dlpack.h>
#include <unistd.h>

#include <array>
#include <thread>

namespace warpfold::test::c {
namespace {

TEST_CASE("the C constants have the C++ ones' values") {
  CHECK(WF_BOOL == 1 + static_cast<int>(boolean));
  CHECK(WF_BF16 == 1 + static_cast<int>(bf16));
  CHECK(WF_COMPLEX128 == 1 + static_cast<int>(complex128));
  CHECK(WF_DEVICE_ERROR == static_cast<int>(ErrorCode::kDevice));
  CHECK(WF_TRANSPORT_ERROR == static_cast<int>(ErrorCode::kTransport));
  CHECK(WF_LIFETIME_STREAM_OR_GRAPH == static_cast<int>(ScratchLifetime::kStreamOrGraph));
  CHECK(WF_ORDER_FORWARD == static_cast<int>(BlockOrder::kForward));
  CHECK(WF_SCRATCH_ALIGNMENT == kScratchAlignment);
  CHECK(std::string_view(wf_version()) == WF_VERSION);
}

TEST_CASE("C asks about types, shapes and an operator's outputs") {
  wf_dtype type = WF_NO_TYPE;
  const char* name = nullptr;
  std::size_t bytes = 0;
  REQUIRE_OK(wf_parse_dtype("bfloat16", &type));
  REQUIRE_OK(wf_dtype_name(type, &name));
  REQUIRE_OK(wf_dtype_size(type, &bytes));
  CHECK(type == WF_BF16);
  CHECK(std::string_view(name) == "bf16");
  CHECK(bytes == 2);
  check_refused(wf_parse_dtype("f33", &type), "unknown type 'f33'");
  check_refused(wf_dtype_size(16, &bytes), "dtype has the type 16");

  const Shape shape{4, 5, 6};
  Shape reduced(3);
  std::int32_t rank = -1;
  auto options = sized<wf_options>();
  options.over = WF_OVER_AXES;
  options.axes = &kTwo;
  options.axis_count = 1;
  REQUIRE_OK(wf_reduced_shape(shape.data(), 3, &options, reduced.data(), &rank));
  CHECK(rank == 2);
  CHECK(reduced == Shape{4, 5, 0});
  check_refused(wf_reduced_shape(shape.data(), 2, &options, reduced.data(), &rank), "axis 2");

  const auto op = named_op("max_with_index");
  std::array<wf_dtype, 2> outputs{};
  std::size_t count = 1;
  check_refused(wf_op_output_types(op.get(), &type, 1, outputs.data(), &count), "has room for 1");
  REQUIRE_OK(wf_op_output_types(op.get(), &type, 1, nullptr, &count));
  REQUIRE(count == 2);
  REQUIRE_OK(wf_op_output_types(op.get(), &type, 1, outputs.data(), &count));
  CHECK(outputs == std::array<wf_dtype, 2>{WF_BF16, WF_I64});
}

TEST_CASE("C asks about devices") {
  std::array<char, 256> text{};
  const auto said = [&](wf_status status) {
    REQUIRE_OK(status);
    return std::string(text.data());
  };
  const auto on = c_engine();
  CHECK(said(wf_engine_device(on.get(), text.data(), 256)) == (on_gpu() ? "cuda" : "emulator"));
  CHECK(said(wf_engine_device_name(on.get(), text.data(), 256)) == engine().device_name());
  CHECK(said(wf_engine_device_name(on.get(), text.data(), 8)) ==
        engine().device_name().substr(0, 7));
  check_refused(wf_engine_device_name(on.get(), text.data(), 0), "capacity is 0");

  auto options = sized<wf_engine_options>();
  options.device = "cuda:999";
  const auto absent = own(wf_engine_destroy, wf_engine_create, &options);
  CHECK(said(wf_engine_device(absent.get(), text.data(), 256)) == "cuda:999");
  CHECK(said(wf_why_unusable("cuda:999", text.data(), 256)) ==
        why_unusable(Device::cuda(999)).value_or("usable").substr(0, 255));
  CHECK(said(wf_why_unusable("emulator", text.data(), 256)).empty());

  CHECK(wf_add_nvrtc_directory("/no/nvrtc/here") == WF_OK);
  check_refused(wf_add_nvrtc_directory(""), "add_nvrtc_directory: ''");
}

TEST_CASE("a buffer from C holds an array, which a read-only view cannot overwrite") {
  const auto engine = c_engine();
  const auto sum = named_op("sum");
  std::array<std::int32_t, 5> items{1, 2, 3, 4, 5};
  const auto buffer = own(wf_buffer_destroy, wf_buffer_create, engine.get(), sizeof(items));
  CHECK(wf_buffer_size(buffer.get()) == sizeof(items));
  REQUIRE_OK(wf_buffer_upload(buffer.get(), items.data(), sizeof(items), nullptr));

  const wf_view writable{wf_buffer_data(buffer.get()), WF_I32, 1, &kFive, nullptr};
  const wf_view read_only{writable.data, WF_I32 | WF_READ_ONLY, 1, &kFive, nullptr};
  check_refused(wf_scan(engine.get(), &writable, 1, &read_only, 1, sum.get(), nullptr),
                "output is read-only");
  REQUIRE_OK(wf_scan(engine.get(), &read_only, 1, &writable, 1, sum.get(), nullptr));
  REQUIRE_OK(wf_buffer_download(buffer.get(), items.data(), sizeof(items), nullptr));
  CHECK(items == std::array{1, 3, 6, 10, 15});
  check_refused(wf_buffer_upload(buffer.get(), items.data(), 21, nullptr), "21 bytes are more");
}

TEST_CASE("a DLPack tensor becomes a C view") {
  const auto engine = c_engine();
  Array x = array_of(i32, {9, 1, 2, 3, 4, 5});
  std::int64_t length = 5;
  std::int64_t stride = 1;
  // Older copies of dlpack.h lack DLManagedTensorVersioned.
  struct {
    std::array<std::uint32_t, 2> version;
    std::array<void*, 2> manager;
    std::uint64_t flags;
    DLTensor tensor;
  } managed{{1, 0},
            {},
            1,
            {single(x, WF_I32).data,
             {on_gpu() ? kDLCUDA : kDLCPU, 0},
             1,
             {kDLInt, 32, 1},
             &length,
             &stride,
             4}};
  wf_view input{};
  wf_view output{};
  REQUIRE_OK(wf_from_dlpack_versioned(engine.get(), &managed, &input));
  REQUIRE_OK(wf_from_dlpack(engine.get(), &managed.tensor, &output));
  CHECK(input.dtype == (WF_I32 | WF_READ_ONLY));
  CHECK(output.strides == &stride);
  REQUIRE_OK(wf_scan(engine.get(), &input, 1, &output, 1, named_op("sum").get(), nullptr));
  check_values(x, {9, 1, 3, 6, 10, 15});

  managed.version[0] = 2;
  check_failure(wf_from_dlpack_versioned(engine.get(), &managed, &input), WF_UNSUPPORTED,
                "version 2");
}

TEST_CASE("an operator from C, with the host's logger and allocator") {
  struct Host {
    std::string log;
    Buffer memory;
    int returned = 0;
  } host;
  auto hosted = sized<wf_engine_options>();
  hosted.context = &host;
  hosted.log = [](void* to, std::int32_t, const char* text) {
    static_cast<Host*>(to)->log += text;
  };
  hosted.allocate = [](void* to, std::size_t bytes, void*) {
    return (static_cast<Host*>(to)->memory = test::engine().allocate(bytes)).data();
  };
  hosted.deallocate = [](void* to, void*, std::size_t, void*) {
    ++static_cast<Host*>(to)->returned;
  };
  const auto engine = c_engine(hosted);

  const wf_field state{"x", WF_NO_TYPE, {}};
  const wf_field gain{"gain", WF_NO_TYPE, integer(1)};
  auto source = sized<wf_op_source>();
  source.name = "scaled";
  source.state = {&state, 1};
  source.identity = "{0}";
  source.combine = "return {l.x + r.x};";
  source.load = "return {x * gain};";
  source.parameters = {&gain, 1};
  const auto op = own(wf_op_destroy, wf_op_create, &source);
  CHECK(std::string_view(wf_op_name(op.get())) == "scaled");

  const std::int64_t length = 100'000;
  Array x = array_of(i32, Values(length, 1));
  Array y = blank(i32, {});
  const wf_view input = line(x, WF_I32, length);
  const wf_view output = single(y, WF_I32);
  const wf_argument three{"gain", integer(3)};
  auto options = sized<wf_options>();
  options.parameters = &three;
  options.parameter_count = 1;
  REQUIRE_OK(wf_reduce(engine.get(), &input, 1, &output, 1, op.get(), &options));
  check_values(y, {300'000});
  CHECK(contains(host.log, "scaled"));
  CHECK(host.returned == 1);
}

TEST_CASE("a C allocator's memory is kept for its lifetime, and its context until it is unused") {
  struct Host {
    Buffer memory;
    std::string events;
  } host;
  auto options = sized<wf_engine_options>();
  options.context = &host;
  options.allocate = [](void* to, std::size_t bytes, void*) {
    static_cast<Host*>(to)->events += "allocate ";
    return (static_cast<Host*>(to)->memory = test::engine().allocate(bytes)).data();
  };
  options.deallocate = [](void* to, void*, std::size_t, void*) {
    static_cast<Host*>(to)->events += "deallocate ";
  };
  options.release = [](void* to) { static_cast<Host*>(to)->events += "release"; };
  options.scratch_lifetime = 3;
  wf_engine* none = nullptr;
  check_refused(wf_engine_create(&options, &none), "scratch_lifetime is 3");
  options.scratch_lifetime = WF_LIFETIME_STREAM;

  const std::int64_t length = 100'000;
  Array x = array_of(i32, Values(length, 1));
  Array y = blank(i32, {});
  const wf_view input = line(x, WF_I32, length);
  const wf_view output = single(y, WF_I32);
  auto plan = own(wf_plan_destroy, wf_plan_reduce, c_engine(options).get(), &input, 1, &output, 1,
                  named_op("sum").get(), nullptr);
  for (int i = 0; i < 2; ++i)
    REQUIRE_OK(wf_launch_plan(plan.get(), &input, 1, &output, 1, nullptr));
  check_values(y, {100'000});
  CHECK(host.events == "allocate ");
  plan.reset();
  CHECK(host.events == "allocate deallocate release");
}

TEST_CASE("C sets the cache's options, and reads the counters") {
  const auto files =
      std::filesystem::temp_directory_path() / ("warpfold-c-" + std::to_string(getpid()));
  REQUIRE(std::filesystem::create_directory(files));
  const std::string directory = files / "cache";
  const std::string manifest = files / "manifest.jsonl";
  const std::uint64_t nothing = 0;
  const std::int32_t yes = 1;
  const std::int32_t no = 0;
  const char* layer = directory.c_str();
  const auto sum = named_op("sum");
  Array x = array_of(i32, {1, 2, 3, 4, 5});
  const wf_view view = line(x, WF_I32, kFive);
  const auto scan = [&](const Owned<wf_engine>& on) {
    return wf_scan(on.get(), &view, 1, &view, 1, sum.get(), nullptr);
  };

  auto options = sized<wf_engine_options>();
  options.cache_directory = layer;
  options.cache_on_disk = &yes;
  options.cache_layers = &layer;
  options.cache_manifest = manifest.c_str();
  // With either cap at 0 nothing is stored, so the writer still has to compile.
  for (const std::uint64_t** cap : {&options.cache_max_bytes, &options.cache_max_entries}) {
    *cap = &nothing;
    REQUIRE_OK(
        wf_prepare_scan(c_engine(options).get(), &view, 1, &view, 1, sum.get(), nullptr, nullptr));
    *cap = nullptr;
  }
  const auto writer = c_engine(options);
  REQUIRE_OK(scan(writer));
  REQUIRE_OK(scan(writer));
  const wf_stats stats = stats_of(writer);
  CHECK(std::tuple(stats.launches, stats.memory_hits, stats.misses, stats.compiles) ==
        std::tuple(2, 1, 1, 1));
  CHECK(stats.compile_seconds > 0);
  CHECK(contains(read_file(manifest), "sum"));

  options.cache_on_disk = &no;
  options.cache_no_compile = &yes;
  CHECK(scan(c_engine(options)) == WF_NOT_CACHED);
  options.cache_layer_count = 1;
  const auto reader = c_engine(options);
  REQUIRE_OK(scan(reader));
  CHECK(stats_of(reader).disk_hits == 1);
  check_values(x, {1, 5, 15, 35, 70});
  std::filesystem::remove_all(files);
}

TEST_CASE("what is wrong in a C call is a status, and a message of the thread's own") {
  const auto engine = c_engine();
  const auto sum = named_op("sum");
  Array x = array_of(i32, {1, 2});
  const wf_view good = line(x, WF_I32, kTwo);
  const auto refused = [&](const wf_view& view, const wf_options* options, std::string_view text,
                           wf_status status = WF_INVALID_ARGUMENT) {
    check_failure(wf_scan(engine.get(), &view, 1, &good, 1, sum.get(), options), status, text);
  };
  refused({good.data, 99, 1, &kTwo, nullptr}, nullptr, "inputs has the type 99");
  refused({good.data, WF_NO_TYPE, 1, &kTwo, nullptr}, nullptr, "inputs has no type");
  refused({good.data, WF_I32, -1, &kTwo, nullptr}, nullptr, "has -1 dimensions");
  refused({good.data, WF_I32, 1, nullptr, nullptr}, nullptr, "but no shape");
  check_failure(wf_scan(nullptr, &good, 1, &good, 1, sum.get(), nullptr), WF_INVALID_ARGUMENT,
                "engine is null");
  check_failure(wf_scan(engine.get(), nullptr, 1, &good, 1, sum.get(), nullptr),
                WF_INVALID_ARGUMENT, "inputs is null");
  refused({good.data, WF_READ_ONLY, 1, &kTwo, nullptr}, nullptr, "inputs has no type");
  refused({good.data, -1, 1, &kTwo, nullptr}, nullptr, "inputs has the type -1");
  check_refused(wf_scan(engine.get(), &good, 17, &good, 1, sum.get(), nullptr),
                "inputs has 17 items; the limit is 16");
  auto options = sized<wf_options>();
  options.block_size = 2;
  refused(good, &options, "but no `over`");
  options.over = WF_OVER_FLAGS;
  refused(good, &options, "boundaries has no type");

  wf_op* op = sum.get();
  check_failure(wf_op_create_named("summ", &op), WF_INVALID_ARGUMENT, "unknown operator 'summ'");
  CHECK(op == nullptr);
  std::thread([] { CHECK(std::string_view(wf_last_error()).empty()); }).join();
}

TEST_CASE("a null pointer from C is named") {
  const auto engine = c_engine();
  const auto sum = named_op("sum");
  const wf_engine* on = engine.get();
  wf_view view{};
  check_refused(wf_select(on, &view, 1, &view, 1, nullptr, nullptr, nullptr), "predicate is null");
  check_refused(wf_scan_vjp(on, nullptr, sum.get(), nullptr), "arrays is null");
  check_refused(wf_scan_sharded(on, nullptr, &view, 1, &view, 1, sum.get(), nullptr),
                "shards is null");
  check_refused(wf_launch_kernel(on, nullptr, nullptr, 0, nullptr), "kernel is null");
  check_refused(wf_launch_plan(nullptr, &view, 1, &view, 1, nullptr), "plan is null");
  check_refused(wf_prepare_calls(on, nullptr, nullptr), "list is null");
  check_refused(wf_buffer_download(nullptr, &view, 1, nullptr), "buffer is null");
  check_refused(wf_buffer_create(on, 1, nullptr), "the place for the handle is null");
  check_refused(wf_engine_stats(on, nullptr), "stats is null");
  check_refused(wf_engine_device(on, nullptr, 64), "text is null");
  check_refused(wf_from_dlpack(on, nullptr, &view), "tensor is null");
  check_refused(wf_parse_dtype("f32", nullptr), "dtype is null");
  CHECK(wf_buffer_data(nullptr) == nullptr);
  CHECK(wf_buffer_size(nullptr) + wf_plan_scratch_bytes(nullptr) + wf_call_list_size(nullptr) == 0);
  CHECK(std::string_view(wf_op_name(nullptr)).empty());
}

}  // namespace
}  // namespace warpfold::test::c
