// warpfold scan and warpfold reduce.
#include <cstdio>

#include "engine/call/shape.h"
#include "engine/cli/commands.h"
#include "engine/cli/default_types.h"
#include "engine/cli/npy.h"
#include "engine/cli/offsets_file.h"
#include "engine/cli/output.h"
#include "engine/cli/scalar_text.h"
#include "runtime/cuda/cuda_backend.h"
#include "runtime/fail.h"

namespace warpfold::cli {
namespace {

// NVRTC is not asked for, since the kernel may be cached.
Device any_device(const Logger& logger) {
  try {
    runtime::architecture_of_gpu(0);
    return Device::cuda();
  } catch (const Error& error) {
    logger(LogLevel::kWarning,
           fmt::format("using the emulator, which is slow, because {}", error.what()));
    return Device::emulator();
  }
}

Engine make_engine(const ComputeRequest& request) {
  const Logger logger = logger_from(request.log_level);
  return Engine(
      {.device = request.device ? *request.device : any_device(logger), .logger = logger});
}

Partition partition_of(const ComputeRequest& request, const std::optional<OffsetsFile>& offsets) {
  if (offsets) return segments({nullptr, offsets->dtype(), offsets->shape()});
  if (request.block) return blocks(*request.block);
  return request.axes.empty() ? Partition{} : axes(Dims(request.axes));
}

// One value a line, or with several dimensions one row of the last axis a line.
void print_array(DType type, const Dims& shape, const std::string& data) {
  const std::size_t item_size = size_of(type);
  const std::size_t line_bytes =
      item_size * static_cast<std::size_t>(shape.size() > 1 ? shape[shape.size() - 1] : 1);
  for (std::size_t at = 0; at < data.size(); at += item_size) {
    fmt::print("{}{}", item_text(type, &data[at]), (at + item_size) % line_bytes == 0 ? '\n' : ' ');
  }
}

}  // namespace

Op parse_single_array_op(std::string_view name) {
  Op op = parse_op(name);
  const OpSource& source = op.definition()->source;
  if (source.inputs.size() != 1 || source.outputs.size() != 1) {
    runtime::fail(ErrorCode::kInvalidArgument,
                  "operator '{}' has several arrays, so only the library offers it", name);
  }
  return op;
}

void compute(const ComputeRequest& request) {
  NpyReader reader(request.input);
  std::optional<OffsetsFile> offsets;
  if (request.offsets) {
    offsets.emplace(*request.offsets, reader.size());
    if (!request.is_scan && request.op.definition()->needs_items)
      offsets->refuse_empty(request.op.name());
  }
  const DType input_type = reader.dtype();
  const DType output_type = request.dtype.value_or(default_output_type(request.op, 0, input_type));
  const Partition over = partition_of(request, offsets);
  const Dims input_shape = request.axes.empty() ? Dims{reader.size()} : Dims(reader.shape());
  const Dims output_shape = request.is_scan ? input_shape : reduced_shape(input_shape, over);
  std::optional<NpyWriter> writer;
  if (request.output) {
    writer.emplace(*request.output, output_type,
                   std::vector(output_shape.begin(), output_shape.end()));
  }

  // Planning comes first, so that a bad request fails before any data is read.
  const Engine engine = make_engine(request);
  const View x{nullptr, input_type, input_shape};
  const View y{nullptr, output_type, output_shape};
  const Plan plan =
      request.is_scan ? engine.plan_scan(x, y, request.op,
                                         {.over = over,
                                          .exclusive = request.exclusive,
                                          .reverse = request.reverse,
                                          .init = request.init})
                      : engine.plan_reduce(x, y, request.op, {.over = over, .init = request.init});

  // A scan whose results are as wide as its items runs in place, in half the memory.
  const bool in_place = request.is_scan && size_of(input_type) == size_of(output_type);
  const std::size_t output_bytes =
      detail::count_items("reduce", "output", output_shape) * size_of(output_type);
  Buffer input = engine.allocate(reader.size() * size_of(input_type));
  Buffer separate = engine.allocate(in_place ? 0 : output_bytes);
  Buffer& output = in_place ? input : separate;
  std::string data = reader.read_data();
  input.upload(data.data(), data.size());
  Buffer boundaries = engine.allocate(offsets ? offsets->bytes().size() : 0);
  LaunchOptions launch;
  if (offsets) {
    boundaries.upload(offsets->bytes().data(), offsets->bytes().size());
    launch.boundaries = View(boundaries.data(), offsets->dtype(), offsets->shape());
  }
  plan.launch({input.data(), input_type, input_shape}, {output.data(), output_type, output_shape},
              launch);
  data.resize(output_bytes);
  output.download(data.data(), data.size());

  if (writer) {
    writer->write(data);
  } else {
    print_array(output_type, output_shape, data);
  }
}

}  // namespace warpfold::cli
