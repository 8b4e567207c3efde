// A request, checked and brought to canonical form. It holds no pointer to data.
#pragma once

#include <warpfold/op.h>
#include <warpfold/options.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "engine/op_definition.h"
#include "engine/shape.h"

namespace warpfold::detail {

enum class Primitive : std::uint8_t { kScan, kReduce };

// What is computed along each row, whatever its length.
struct Operation {
  const OpDefinition* op = nullptr;
  Primitive primitive = Primitive::kScan;
  DType input = f32;
  DType output = f32;
  DType accumulator = f32;
  bool exclusive = false;
  bool reverse = false;

  [[nodiscard]] bool is_scan() const { return primitive == Primitive::kScan; }
  [[nodiscard]] std::string_view call() const { return is_scan() ? "scan" : "reduce"; }

  friend bool operator==(const Operation&, const Operation&) = default;
};

struct Problem {
  Operation operation;
  Rows rows;
  std::optional<std::uint64_t> seed;  // an accumulator, in the low bytes

  [[nodiscard]] std::uint64_t results() const {
    return operation.is_scan() ? rows.size : rows.count;
  }
};

Problem describe_scan(const View& input, const View& output, const Op& op,
                      const ScanOptions& options);
Problem describe_reduce(const View& input, const View& output, const Op& op,
                        const ReduceOptions& options);

// Throws unless a kernel may safely be given these pointers.
void check_memory(const Problem& problem, const View& input, const View& output);

}  // namespace warpfold::detail
