#include "engine/c_api/convert.h"

#include <algorithm>
#include <cstring>

#include "engine/op/dtype_traits.h"

namespace warpfold::c_api {
namespace {

using runtime::fail;

constexpr std::size_t kMaxStructBytes = 4096;
constexpr std::size_t kMaxListItems = 4096;

// What each was in the first release. A program built then must still be taken when they have
// grown.
constexpr std::size_t least_size(const wf_engine_options* /*which*/) { return 64; }
constexpr std::size_t least_size(const wf_op_source* /*which*/) { return 168; }
constexpr std::size_t least_size(const wf_options* /*which*/) { return 160; }
constexpr std::size_t least_size(const wf_loop_source* /*which*/) { return 192; }
constexpr std::size_t least_size(const wf_loop_options* /*which*/) { return 56; }

// A struct of a later release is taken if it uses nothing that this one lacks.
template <class Struct>
Struct known_part(const Struct* given, std::string_view name) {
  static_assert(sizeof(Struct) >= least_size(static_cast<Struct*>(nullptr)));
  Struct known{};
  if (given == nullptr) return known;
  if (given->size < least_size(given) || given->size > kMaxStructBytes) {
    fail(ErrorCode::kInvalidArgument, "{}.size is {}, but must be the struct's sizeof, {}", name,
         given->size, sizeof(Struct));
  }
  const std::string_view bytes(reinterpret_cast<const char*>(given), given->size);
  if (bytes.find_first_not_of('\0', sizeof(Struct)) != std::string_view::npos) {
    fail(ErrorCode::kUnsupported, "{} sets a field that is newer than Warpfold {}", name,
         WF_VERSION);
  }
  std::memcpy(&known, given, std::min(sizeof(known), given->size));
  return known;
}

template <class T>
std::span<const T> list_of(const T* items, std::size_t count, std::string_view name) {
  if (count > kMaxListItems) {
    fail(ErrorCode::kInvalidArgument, "{} has {} items, more than any call takes", name, count);
  }
  if (count == 0) return {};
  return {&required(items, name), count};
}

std::string text_of(const char* text) { return text != nullptr ? text : ""; }

// The C enumerators have the C++ ones' values.
template <class Enum>
Enum enumerator(std::int32_t value, Enum last, std::string_view name) {
  if (value >= 0 && value <= static_cast<int>(last)) return static_cast<Enum>(value);
  fail(ErrorCode::kInvalidArgument, "{} is {}, which is none of its constants", name, value);
}

std::optional<DType> to_type(std::int64_t type, std::string_view name) {
  if (type == WF_NO_TYPE) return std::nullopt;
  if (type > 0 && type <= std::ssize(detail::kTypes)) return static_cast<DType>(type - 1);
  fail(ErrorCode::kInvalidArgument, "{} has the type {}, which is no wf_dtype", name, type);
}

DType to_required_type(std::int64_t type, std::string_view name) {
  if (const auto known = to_type(type, name)) return *known;
  fail(ErrorCode::kInvalidArgument, "{} has no type", name);
}

Scalar to_scalar(const wf_value& value, std::string_view name) {
  if (value.kind == WF_VALUE_INT) return value.integer;
  if (value.kind == WF_VALUE_UINT) return static_cast<std::uint64_t>(value.integer);
  if (value.kind != WF_VALUE_FLOAT) {
    fail(ErrorCode::kInvalidArgument, "{} must be a number, but its kind is {}", name, value.kind);
  }
  if (value.imaginary == 0) return value.real;
  return std::complex(value.real, value.imaginary);
}

std::optional<Scalar> fallback_of(const wf_field& field) {
  if (field.fallback.kind == WF_VALUE_NONE) return std::nullopt;
  return to_scalar(field.fallback, "the fallback of " + text_of(field.name));
}

// `make(name, type, field)` gives each.
template <class Make>
auto to_list(const wf_fields& fields, std::string_view name, Make make) {
  std::vector<decltype(make("", {}, {}))> list;
  for (const wf_field& field : list_of(fields.items, fields.count, name)) {
    list.push_back(make(text_of(field.name), to_type(field.dtype, text_of(field.name)), field));
  }
  return list;
}

std::vector<Field> to_fields(const wf_fields& fields, std::string_view what) {
  return to_list(fields, what, [](std::string name, std::optional<DType> type, const wf_field&) {
    return Field{std::move(name), type};
  });
}

std::vector<Parameter> to_parameters(const wf_fields& fields) {
  return to_list(fields, "parameters",
                 [](std::string name, std::optional<DType> type, const wf_field& field) {
                   return Parameter{std::move(name), type, fallback_of(field)};
                 });
}

Partition to_partition(const wf_options& options) {
  switch (options.over) {
    case WF_OVER_ALL:
      if (options.axis_count == 0 && options.block_size == 0 && options.boundaries.dtype == 0) {
        return {};
      }
      fail(ErrorCode::kInvalidArgument,
           "options has axes, a block size or boundaries, but no `over`");
    case WF_OVER_AXES: return axes(list_of(options.axes, options.axis_count, "axes"));
    case WF_OVER_BLOCKS: return blocks(options.block_size);
    case WF_OVER_SEGMENTS:
    case WF_OVER_FLAGS: {
      to_required_type(options.boundaries.dtype, "boundaries");
      const View boundaries = to_view(options.boundaries, "boundaries");
      if (options.over == WF_OVER_FLAGS) return head_flags(boundaries);
      return segments(boundaries, {.check = options.check_offsets != 0});
    }
    default:
      fail(ErrorCode::kInvalidArgument, "over is {}, which is none of its constants", options.over);
  }
}

std::optional<Scratch> to_scratch(void* data, std::size_t bytes) {
  return data != nullptr || bytes != 0 ? std::optional(Scratch{data, bytes}) : std::nullopt;
}

}  // namespace

View to_view(const wf_view& view, std::string_view name) {
  if (view.dtype == WF_NO_TYPE && view.data == nullptr) return unused;
  if (view.rank < 0 || view.rank > static_cast<int>(kMaxRank)) {
    fail(ErrorCode::kInvalidArgument, "{} has {} dimensions; the limit is {}", name, view.rank,
         kMaxRank);
  }
  if (view.rank != 0 && view.shape == nullptr) {
    fail(ErrorCode::kInvalidArgument, "{} has {} dimensions, but no shape", name, view.rank);
  }
  return {view.data, to_required_type(view.dtype, name), std::span(view.shape, view.rank),
          std::span(view.strides, view.strides != nullptr ? view.rank : 0)};
}

Views to_views(const wf_view* views, std::size_t count, std::string_view name) {
  Views all;
  for (const wf_view& view : list_of(views, count, name)) all.push_back(to_view(view, name));
  return all;
}

KernelArguments to_arguments(const wf_argument* arguments, std::size_t count) {
  KernelArguments all;
  for (const auto& [given_name, value] : list_of(arguments, count, "arguments")) {
    const std::string_view name = &required(given_name, "an argument's name");
    if (value.kind == WF_VALUE_VIEW) {
      all.push_back({name, to_view(value.view, name)});
    } else if (value.kind == WF_VALUE_DTYPE) {
      all.push_back({name, to_required_type(value.integer, name)});
    } else {
      all.push_back({name, to_scalar(value, name)});
    }
  }
  return all;
}

EngineOptions to_engine_options(const wf_engine_options* options) {
  const wf_engine_options given = known_part(options, "options");
  const std::string device = text_of(given.device);
  EngineOptions made{.device = device.empty() ? Device::cuda() : parse_device(device),
                     .cache = {.directory = text_of(given.cache_directory)},
                     .portable_kernels = given.portable_kernels != 0,
                     .check_pointers = given.skip_pointer_checks == 0};
  if (given.log != nullptr) {
    made.logger = [given](LogLevel level, std::string_view message) {
      given.log(given.context, static_cast<std::int32_t>(level), std::string(message).c_str());
    };
  }
  if ((given.allocate == nullptr) != (given.deallocate == nullptr)) {
    fail(ErrorCode::kInvalidArgument, "options: give both `allocate` and `deallocate`");
  }
  if (given.allocate != nullptr) {
    made.allocator = {
        [given](std::size_t bytes, Stream on) { return given.allocate(given.context, bytes, on); },
        [given](void* data, std::size_t bytes, Stream on) {
          given.deallocate(given.context, data, bytes, on);
        }};
  }
  return made;
}

ScanOptions to_scan_options(const wf_options* options) {
  const wf_options given = known_part(options, "options");
  ScanOptions made{.over = to_partition(given),
                   .exclusive = given.exclusive != 0,
                   .reverse = given.reverse != 0,
                   .accumulator = to_type(given.accumulator, "accumulator"),
                   .total = to_views(given.totals, given.total_count, "totals"),
                   .stream = static_cast<Stream>(given.stream),
                   .scratch = to_scratch(given.scratch, given.scratch_bytes)};
  for (const wf_value& value : list_of(given.init, given.init_count, "init")) {
    made.init.push_back(value.kind == WF_VALUE_VIEW ? SeedValue(to_view(value.view, "init"))
                                                    : SeedValue(to_scalar(value, "init")));
  }
  for (const auto& [name, value] : list_of(given.parameters, given.parameter_count, "parameters")) {
    required(name, "a parameter's name");
    made.parameters.push_back({name, to_scalar(value, name)});
  }
  return made;
}

ReduceOptions to_reduce_options(const wf_options* options) {
  const ScanOptions scan = to_scan_options(options);
  if (scan.exclusive || scan.reverse || !scan.total.empty()) {
    fail(ErrorCode::kInvalidArgument, "reduce: `exclusive`, `reverse` and `totals` are a scan's");
  }
  return {scan.over, scan.init, scan.accumulator, scan.parameters, scan.stream, scan.scratch};
}

LoopOptions to_loop_options(const wf_loop_options* options) {
  const wf_loop_options given = known_part(options, "options");
  LoopOptions made{.shared_bytes = given.shared_bytes,
                   .sync = enumerator(given.sync, GridSync::kEnrolment, "sync"),
                   .stream = static_cast<Stream>(given.stream),
                   .scratch = to_scratch(given.scratch, given.scratch_bytes)};
  if (given.blocks != 0) made.blocks = given.blocks;
  if (given.threads != 0) made.threads = given.threads;
  return made;
}

OpSource to_source(const wf_op_source* source) {
  const wf_op_source given = known_part(&required(source, "source"), "source");
  return {.name = text_of(given.name).empty() ? "user" : given.name,
          .state = to_fields(given.state, "state"),
          .identity = text_of(given.identity),
          .combine = text_of(given.combine),
          .inputs = to_fields(given.inputs, "inputs"),
          .load = text_of(given.load),
          .outputs = to_fields(given.outputs, "outputs"),
          .store = text_of(given.store),
          .store_total = text_of(given.store_total),
          .empty = text_of(given.empty),
          .seeds = to_fields(given.seeds, "seeds"),
          .seed = text_of(given.seed),
          .parameters = to_parameters(given.parameters),
          .helpers = text_of(given.helpers),
          .domain = enumerator(given.domain, Domain::kFloat, "domain"),
          .commutative = given.commutative != 0,
          .exact = given.exact != 0};
}

LoopSource to_source(const wf_loop_source* source) {
  const wf_loop_source given = known_part(&required(source, "source"), "source");
  const auto to_type_parameter = [](std::string name, std::optional<DType> type, const wf_field&) {
    return TypeParameter{std::move(name), type};
  };
  const auto to_constant = [](std::string name, std::optional<DType> type, const wf_field& field) {
    return Constant{std::move(name), type.value_or(i32), fallback_of(field)};
  };
  LoopSource made{.name = text_of(given.name).empty() ? "user" : given.name,
                  .inputs = to_fields(given.inputs, "inputs"),
                  .outputs = to_fields(given.outputs, "outputs"),
                  .parameters = to_parameters(given.parameters),
                  .types = to_list(given.types, "types", to_type_parameter),
                  .constants = to_list(given.constants, "constants", to_constant),
                  .state = to_fields(given.state, "state"),
                  .before = text_of(given.before),
                  .condition = text_of(given.condition),
                  .after = text_of(given.after),
                  .helpers = text_of(given.helpers)};
  for (const Field& vote : to_fields(given.votes, "votes")) made.votes.push_back({vote.name});
  for (const auto& [name, op, type] :
       list_of(given.reductions, given.reduction_count, "reductions")) {
    made.reductions.push_back(
        {text_of(name), op != nullptr ? op->op : ops::sum, to_type(type, text_of(name))});
  }
  for (const auto& [name, body] : list_of(given.steps, given.step_count, "steps")) {
    made.steps.push_back({text_of(name), text_of(body)});
  }
  return made;
}

}  // namespace warpfold::c_api
