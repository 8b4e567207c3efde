// A block's tile of columns in shared memory: for each step along the axis, a line of columns.
#pragma once

#include "kernels/staged.cuh"
#include "tile/block_runs.cuh"

namespace warpfold::device {

template <class Spec>
class ColumnTile : public Staged<Spec, ColumnTile<Spec>, false> {
 public:
  // Starts to load, unless no item will be read. wait() must follow.
  WF_DEVICE ColumnTile(const Call<Spec>& call, u32 header_bytes, u64 first_column, u32 columns,
                       u64 first_step, u32 steps, bool loads = true)
      : Staged<Spec, ColumnTile<Spec>, false>(call, shared_memory() + header_bytes),
        first_column_(call.operands.word + Spec::kItemDims, first_column),
        first_step_(call.items_from(first_step)),
        step_(first_step),
        columns_(columns),
        steps_(steps) {
    if constexpr (kMayHaveRuns) find_runs(typename Spec::Inputs{});
    if (loads) copy_all<true>(typename Spec::Inputs{});
  }

  WF_DEVICE void wait() const {
    gather_wait();
    sync_block();
  }

  WF_DEVICE void store() const {
    if constexpr (Spec::kDiscards) return;
    if constexpr (kHasBulkCopy) {
      if (runs_ != Runs::kNone) fence_for_bulk_copy();
    }
    sync_block();
    copy_all<false>(typename Spec::Outputs{});
  }

  // In place of store(): one thread stores its own results, for `count` steps from the `first`.
  template <class... Out>
  WF_DEVICE void store_alone(u32 column, u32 first, u32 count, List<Out...> /*outputs*/) const {
    (store_column<Out>(column, first, count), ...);
  }

  template <class Array>
  [[nodiscard]] WF_DEVICE u64 offset_of(const Column& piece, u32 item) const {
    return column_cursor<Array>()(piece.first % piece.pitch) +
           this->call_.template offset_of<Array>(step_, piece.first / piece.pitch + item,
                                                 this->call_.arguments.row_length);
  }

 private:
  static WF_CONSTANT bool kMayHaveRuns = Spec::kSharesRows && Spec::kItemDims == 1;

  // A tile whose columns wrap into an outer dimension has no runs.
  template <class First, class... Others>
  WF_DEVICE void find_runs(List<First, Others...> /*inputs*/) {
    if constexpr (constexpr u32 kInner = Spec::kColumnDims - 1; kInner != 0) {
      if (first_column_.digit[kInner] + columns_ > first_column_.extent[kInner]) return;
    }
    runs_ = this->call_.arguments.columns.runs;
    if (runs_ != Runs::kNone)
      this->bytes_ += low_bits(corner<First>()) % (this->kSkewRoom + kVectorBytes);
  }

  template <class Array>
  [[nodiscard]] WF_DEVICE auto column_cursor() const {
    return first_column_.cursor(this->call_.template strides<Array>() + Spec::kItemDims);
  }

  template <class Array>
  [[nodiscard]] WF_DEVICE typename Array::Item* corner() const {
    const u64 line = first_step_.cursor(this->call_.template strides<Array>())(0);
    return this->call_.template data<Array>(line + column_cursor<Array>()(0));
  }

  template <class Array>
  WF_DEVICE void store_column(u32 column, u32 first, u32 count) const {
    if constexpr (Array::kIsStaged) {
      const auto step_at = first_step_.cursor(this->call_.template strides<Array>());
      const u64 offset = column_cursor<Array>()(column);
      const auto* staged = this->template area<Array>() + column;
      WF_UNROLL(1)
      for (u32 step = first; step < first + count; ++step) {
        write_pack(this->call_.template data<Array>(offset + step_at(step)),
                   read_pack<1>(staged + step * this->call_.arguments.columns.pitch));
      }
    }
  }

  template <bool Loads, class... Arrays>
  WF_DEVICE void copy_all(List<Arrays...> /*arrays*/) const {
    (copy<Loads, Arrays>(), ...);
  }

  template <bool Loads, class Array>
  WF_DEVICE void copy() const {
    if constexpr (!Array::kIsStaged) {
      return;
    } else if constexpr (Array::kFetch == Fetch::kOwn) {
      if constexpr (kMayHaveRuns) {
        if (runs_ != Runs::kNone) return copy_runs<Loads, Array>();
      }
      copy_lines<Loads, Array>(first_step_, steps_, 0);
    } else if constexpr (Array::kFetch == Fetch::kNext) {
      const Fetched next = next_items<Spec>(step_, steps_, this->call_.arguments.row_length);
      copy_lines<Loads, Array>(this->call_.items_from(next.first), next.count, next.skipped);
    }
  }

  template <bool Loads, class Array>
  WF_DEVICE void copy_runs() const {
    auto* staged = this->template area<Array>();
    if (Spec::kScan || runs_ == Runs::kWhole) {
      copy_run<kThreads, Loads>(staged, corner<Array>(), steps_ * columns_);
    } else if constexpr (!Spec::kScan) {
      load_lines<kThreads>(staged, corner<Array>(), this->call_.arguments.columns.pitch,
                           *this->call_.template strides<Array>(), columns_, steps_);
    }
  }

  // The `steps` lines from `origin` on in the array, and from line `skipped` on in the tile.
  template <bool Loads, class Array>
  WF_DEVICE void copy_lines(const Origin<Spec::kItemDims>& origin, u32 steps, u32 skipped) const {
    const CopyPattern pattern = this->call_.template staging<Array>().pattern;
    if (sizeof(typename Array::Item) < kVectorBytes && pattern.by_vectors == 0) {
      copy_as<Loads, Array, typename Array::Item>(pattern, origin, steps, skipped);
    } else {
      copy_as<Loads, Array, Vector>(pattern, origin, steps, skipped);
    }
  }

  template <bool Loads, class Array, class Unit>
  WF_DEVICE void copy_as(CopyPattern pattern, const Origin<Spec::kItemDims>& origin, u32 steps,
                         u32 skipped) const {
    constexpr u32 kItemBytes = sizeof(typename Array::Item);
    constexpr u32 kItems = sizeof(Unit) / kItemBytes;
    const u64* strides = this->call_.template strides<Array>();
    const auto step_at = origin.cursor(strides);
    const auto column_at = column_cursor<Array>();
    const u32 pitch = this->call_.arguments.columns.pitch / kItems;
    const u32 across = pattern.across;
    const u32 down = pattern.down;
    const u32 teams = kThreads / (across * down);
    const u32 team = thread_index() / (across * down);
    if (team >= teams) return;
    const u32 first = thread_index() / across - team * down;
    WF_UNROLL(1)
    for (u32 unit = team * across + thread_index() % across; unit * kItems < columns_;
         unit += teams * across) {
      Unit* top = reinterpret_cast<Unit*>(this->template area<Array>()) + skipped * pitch + unit;
      const u64 offset = column_at(unit * kItems);
      const auto staged = [&](u32 step) { return top + step * pitch; };
      const auto global = [&](u32 step) {
        return this->call_.template data<Array, Unit>(offset + step_at(step));
      };
      copy_units<Loads, Unit>(first, steps, down, staged, global);
    }
  }

  Origin<Spec::kColumnDims> first_column_;
  Origin<Spec::kItemDims> first_step_;
  u64 step_;
  u32 columns_;
  u32 steps_;
  Runs runs_ = Runs::kNone;
};

}  // namespace warpfold::device
