#include "engine/plan/argument_layout.h"

#include <algorithm>

namespace warpfold::detail {

ArgumentLayout::ArgumentLayout(const Blueprint& kernel) {
  words_.reserve(64);
  const std::size_t numbers =
      kernel.op ? add_arrays(*kernel.op, std::get<KernelSpec>(kernel.spec).operation)
                : add_arrays(*kernel.program, std::get<ProgramSpec>(kernel.spec));
  for (std::size_t i = 0; i < numbers; ++i)
    add(Side::kNumbers, i, Word::kValue, device::kValueWords);
}

std::uint32_t ArgumentLayout::first(Side side, std::size_t number,
                                    std::optional<Word::Kind> kind) const {
  const auto is_it = [&](const Word& word) {
    return word.side == side && word.number == number && word.kind == kind.value_or(word.kind);
  };
  return static_cast<std::uint32_t>(std::ranges::find_if(words_, is_it) - words_.begin());
}

void ArgumentLayout::add(Side side, std::size_t number, Word::Kind kind, std::size_t count,
                         std::size_t first_dim) {
  for (std::size_t dim = first_dim; dim < first_dim + count; ++dim) {
    words_.push_back(
        {side, static_cast<std::uint8_t>(number), kind, static_cast<std::uint8_t>(dim)});
  }
}

// templates/kernels/call.cuh reads these.
std::size_t ArgumentLayout::add_arrays(const OpDefinition& op, const Operation& operation) {
  const std::size_t item_dims = operation.item_dims + operation.column_dims;
  add(Side::kWalks, 0, Word::kExtent, item_dims + operation.row_dims);
  for (const auto& [side, forms] : {std::pair{Side::kInputs, &operation.inputs},
                                    {Side::kOutputs, &operation.outputs},
                                    {Side::kRejected, &operation.rejected},
                                    {Side::kTotals, &operation.totals},
                                    {Side::kSeeds, &operation.seeds},
                                    {Side::kMarks, &operation.marks},
                                    {Side::kTables, &operation.tables}}) {
    std::size_t number = 0;
    for (const OperandForm& array : *forms) {
      if (array.form == Form::kAbsent || array.form == Form::kValue) continue;
      add_array(operation, side, number++, array);
    }
  }
  return op.source.parameters.size() +
         std::ranges::count(operation.seeds, Form::kValue, &OperandForm::form);
}

void ArgumentLayout::add_array(const Operation& operation, Side side, std::size_t number,
                               const OperandForm& array) {
  const std::size_t item_dims = operation.item_dims + operation.column_dims;
  const bool is_segmented = operation.shares_segments();
  add(side, number, Word::kAddress);
  if (side == Side::kTables) {
    add(side, number, Word::kSize);
    add(side, number, Word::kExtent, array.rank);
    add(side, number, Word::kOwnStride, array.rank);
  } else if (side == Side::kMarks) {
    add(side, number, Word::kStride, is_segmented ? operation.row_dims : 0, item_dims);
  } else if (side >= Side::kTotals) {
    add(side, number, Word::kStride, operation.row_dims, item_dims);
    add(side, number, Word::kStride, is_segmented ? operation.column_dims : 0, operation.item_dims);
  } else {
    add(side, number, Word::kStaging);
    if (side != Side::kInputs && !operation.is_scan()) {
      add(side, number, Word::kOwnStride);
    } else if (array.form != Form::kDense || operation.has_columns()) {
      add(side, number, Word::kStride, item_dims);
    }
  }
  if (side != Side::kTables) add(side, number, Word::kElementStride, array.rank);
}

// templates/array.cuh reads these.
std::size_t ArgumentLayout::add_arrays(const Program& program, const ProgramSpec& spec) {
  for (std::size_t i = 0; i < program.arrays.size(); ++i) {
    const ArrayForm& array = spec.arrays[i];
    add(Side::kInputs, i, Word::kAddress);
    add(Side::kInputs, i, Word::kSize);
    add(Side::kInputs, i, Word::kExtent, array.rank);
    add(Side::kInputs, i, Word::kOwnStride, array.is_contiguous ? 0 : array.rank);
  }
  std::size_t numbers = program.source.parameters.size();
  for (const ProgramReduction& reduction : program.reductions)
    numbers += reduction.parameter_names.size();
  return numbers;
}

}  // namespace warpfold::detail
