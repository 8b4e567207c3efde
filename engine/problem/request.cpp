#include "engine/problem/request.h"

#include "engine/access.h"
#include "runtime/fail.h"

namespace warpfold::detail {

void fail_too_many(std::size_t count, const char* what, std::size_t limit) {
  runtime::fail(ErrorCode::kInvalidArgument, "{} {} are more than the limit of {}", count, what,
                limit);
}

Request scan_request(const Views& inputs, const Views& outputs, const Op& op,
                     const ScanOptions& options) {
  return {.primitive = Primitive::kScan,
          .op = &Access::handle(op).get(),
          .inputs = inputs,
          .outputs = outputs,
          .totals = options.total,
          .over = &options.over,
          .exclusive = options.exclusive,
          .reverse = options.reverse,
          .init = options.init,
          .accumulator = options.accumulator,
          .parameters = options.parameters,
          .stream = options.stream,
          .scratch = options.scratch};
}

Request reduce_request(const Views& inputs, const Views& outputs, const Op& op,
                       const ReduceOptions& options) {
  return {.primitive = Primitive::kReduce,
          .op = &Access::handle(op).get(),
          .inputs = inputs,
          .totals = outputs,
          .over = &options.over,
          .init = options.init,
          .accumulator = options.accumulator,
          .parameters = options.parameters,
          .stream = options.stream,
          .scratch = options.scratch};
}

Request select_request(const Views& inputs, const Views& outputs, const View& count,
                       const Predicate& keep, const SelectOptions& options) {
  static constinit const Partition kFlat;
  return {.primitive = Primitive::kSelect,
          .op = &Access::handle(keep).get(),
          .inputs = inputs,
          .outputs = outputs,
          .totals = {&count, 1},
          .indices = {&options.indices, 1},
          .over = &kFlat,
          .parameters = options.parameters,
          .stream = options.stream,
          .scratch = options.scratch};
}

}  // namespace warpfold::detail
