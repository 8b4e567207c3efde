// The options of each call. Set them by name, in order: later releases will add more.
#pragma once

#include <warpfold/device.h>
#include <warpfold/dtype.h>
#include <warpfold/partition.h>
#include <warpfold/scalar.h>
#include <warpfold/scratch.h>
#include <warpfold/view.h>

#include <optional>

namespace warpfold {

struct ScanOptions {
  Partition over = {};
  bool exclusive = false;  // each result leaves out its own item
  bool reverse = false;    // from the last item of each row, block or segment to its first
  Seed init = {};
  // The type of the operator's fields that have none of their own. By default the widest of the
  // inputs' and the outputs' types, or an output's if they are as wide. For a float output it is a
  // float of that width. f16 and bf16 stand for f32.
  std::optional<DType> accumulator = {};
  // If given, these take the total of each row, block or segment, as the outputs of a reduce do.
  // Their types have no say in the accumulator's.
  Views total = {};
  Arguments parameters = {};
  Views tables = {};  // one for each of the operator's
  // The inputs broadcast to it. By default they broadcast to each other, and with no input it is
  // the outputs' shape.
  std::optional<Dims> shape = {};
  // One integer on the device, such as a select's count. Only that many items of the flattened
  // array, or of each line along the axes, take part. It is cut down to what there is.
  View length = unused;
  // The items that are in no segment, or past `length`, get results of 0. Otherwise their outputs
  // stay as they are.
  bool zero_gaps = false;
  Stream stream = nullptr;
  // The caller's own, of at least Plan::scratch_bytes(). A plan that is given any, even
  // `Scratch{}`, reserves none of the engine's.
  std::optional<Scratch> scratch = {};
};

struct ReduceOptions {
  Partition over = {};
  Seed init = {};
  std::optional<DType> accumulator = {};
  Arguments parameters = {};
  Views tables = {};
  std::optional<Dims> shape = {};
  View length = unused;
  // Over by_key(): what Engine::reduce_by_key takes under these names.
  View unique_keys = unused;
  View count = unused;
  Stream stream = nullptr;
  std::optional<Scratch> scratch = {};
};

struct SelectOptions {
  // If given, one more output, of integers. It takes each kept item's place in row-major order.
  View indices = unused;
  Arguments parameters = {};
  Views tables = {};
  std::optional<Dims> shape = {};
  View length = unused;
  Views rejected = {};  // what Engine::partition takes under that name
  Stream stream = nullptr;
  std::optional<Scratch> scratch = {};
};

}  // namespace warpfold
