// A reduce of columns in which one thread takes each, strictly from its seed on. It stages nothing.
#pragma once

#include "kernels/call.cuh"

namespace warpfold::device {

template <class Spec, class... In>
WF_DEVICE void reduce_serially(const Call<Spec>& call, List<In...> /*inputs*/) {
  const u64 first = static_cast<u64>(block_index()) * kThreads;
  const u32 column = thread_index();
  if (first + column >= call.arguments.rows) return;
  const Origin<Spec::kColumnDims> columns(call.operands.word + Spec::kItemDims, first);
  const auto rows = call.rows_from(first);
  auto total = call.seed(rows, column);
  WF_UNROLL(1)
  for (u64 step = 0; step < call.arguments.row_length; ++step) {
    const auto items = call.items_from(step);
    const auto place = [&](const u64* strides) {
      return items.cursor(strides)(0) + columns.cursor(strides + Spec::kItemDims)(column);
    };
    total = call.op.combine(
        total, call.op.load(static_cast<i64>(step),
                            *call.template data<In>(place(call.template strides<In>()))...));
  }
  call.finish(rows, column, total);
}

template <class Spec>
WF_DEVICE void serial(const Call<Spec>& call) {
  call.await_memory();
  reduce_serially(call, typename Spec::Inputs{});
}

}  // namespace warpfold::device
