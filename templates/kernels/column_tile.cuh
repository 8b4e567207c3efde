// A block's tile of columns in shared memory: for each step along the axis, a line of columns.
#pragma once

#include "kernels/staged.cuh"
#include "tile/staging.cuh"

namespace warpfold::device {

template <class Spec>
class ColumnTile : public Staged<Spec> {
 public:
  // Starts to load. wait() must follow.
  WF_DEVICE ColumnTile(const Call<Spec>& call, u32 header_bytes, u64 first_column, u32 columns,
                       u64 first_step, u32 steps)
      : Staged<Spec>(call, shared_memory() + header_bytes),
        first_column_(call.operands.word + Spec::kItemDims, first_column),
        first_step_(call.items_from(first_step)),
        step_(first_step),
        columns_(columns),
        steps_(steps) {
    copy_all<true>(typename Spec::Inputs{});
  }

  WF_DEVICE void wait() const {
    gather_wait();
    sync_block();
  }

  WF_DEVICE void store() const {
    sync_block();
    copy_all<false>(typename Spec::Outputs{});
  }

 private:
  template <bool Loads, class... Arrays>
  WF_DEVICE void copy_all(List<Arrays...> /*arrays*/) const {
    (copy<Loads, Arrays>(), ...);
  }

  template <bool Loads, class Array>
  WF_DEVICE void copy() const {
    if constexpr (Array::kFetch == Fetch::kOwn) {
      copy_lines<Loads, Array>(first_step_, steps_, 0);
    } else if constexpr (Array::kFetch == Fetch::kNext) {
      const Fetched next = next_items<Spec>(step_, steps_, this->call_.arguments.row_length);
      copy_lines<Loads, Array>(this->call_.items_from(next.first), next.count, next.skipped);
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
    const auto column_at = first_column_.cursor(strides + Spec::kItemDims);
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
      if constexpr (Loads) {
        gather<Unit>(first, steps, down, staged, global);
      } else {
        scatter<Unit>(first, steps, down, global, staged);
      }
    }
  }

  Origin<Spec::kColumnDims> first_column_;
  Origin<Spec::kItemDims> first_step_;
  u64 step_;
  u32 columns_;
  u32 steps_;
};

}  // namespace warpfold::device
