// The kernel of an iterate-until loop.
//
// The user's source sees a grid of a fixed number of blocks. The blocks that are resident stand in
// for them, each for one or for several in turn. So no result depends on how many are resident.
//
// `Spec` is the stub's struct. It has the user's State, the Reductions, the Steps, and the parts
// Condition, Before and After, of which the last two may be void. A part lists the Votes that it
// casts and the reductions that it Feeds.
#pragma once

#include "kernels/operands.cuh"
#include "kernels/tallies.cuh"
#include "library_scope.cuh"

namespace warpfold::device {

template <class T>
struct Tag {};

template <class... Types, class Visitor>
WF_DEVICE void for_each_type(List<Types...> /*list*/, [[maybe_unused]] Visitor visit) {
  (visit(Tag<Types>{}), ...);
}

template <u32 Number>
struct VoteNumber {
  static constexpr u32 kNumber = Number;
};

// A state for each of some reductions.
template <class Op>
struct StateOf {
  typename Op::State state;
};

template <class Ops>
struct States;

template <class... Ops>
struct States<List<Ops...>> : StateOf<Ops>... {
  template <class Op>
  WF_DEVICE auto& of() {
    return static_cast<StateOf<Op>&>(*this).state;
  }
};

template <class Spec>
class LoopRunner {
 public:
  using Words = typename Spec::Words;

  WF_DEVICE static void run(const ProgramArguments& arguments, const Words& operands) {
    Board& board = Board::get();
    if (thread_index() == 0) {
      board.enrolment = enter_grid(arguments.scratch, arguments.enrols != 0);
      board.cast = 0;
      stand_in() = {board.enrolment.rank, arguments.blocks, arguments.port};
      clear_split_barriers();
      for_each_type(typename Spec::Reductions{}, [&]<class Op>(Tag<Op>) {
        Reduction<Op, false>::shared_total() = Op{operands}.identity();
      });
    }
    if (lane_index() == 0) LaneMarks::get() = {};
    sync_block();
    if (board.enrolment.blocks != 0) LoopRunner(arguments, operands, board.enrolment).iterate();
    if (thread_index() == 0) leave_grid(arguments.scratch);
  }

  // The rest is for the stub's parts.

  template <u32 Number, bool Fed>
  WF_DEVICE Vote<Fed> vote() {
    return {cast_[Number], voted_[Number]};
  }

  template <class Op, bool Fed>
  WF_DEVICE Reduction<Op, Fed> reduction() {
    auto& added = added_.template of<Op>();
    if constexpr (Op::kScans) {
      return {Op{operands}, added, kept_.prefix.template of<Op>()};
    } else {
      return {Op{operands}, added, added};
    }
  }

  WF_DEVICE auto& state() { return kept_.state; }

  const Words& operands;
  i64 rounds = 0;
  bool converged = false;

 private:
  // The condition's verdict is one more vote, when one thread has to reach it for all.
  static constexpr u32 kVerdict = Spec::kVotes;
  using Verdict = List<VoteNumber<kVerdict>>;

  struct Board {
    WF_DEVICE static Board& get() { return shared_object<Board>(0); }

    // Votes cross the block here, in the fields that the barrier has for them. With 1,024 threads
    // that is 60 ns quicker than barriers that vote.
    u64 cast;
    u64 voted;
    Enrolment enrolment;
  };

  // What a thread of the user's grid keeps from one part to the next.
  struct Kept {
    typename Spec::State state;
    States<typename Spec::Scans> prefix;
  };
  static constexpr bool kKeeps = Spec::kKeptBytes != 0;
  static_assert(!kKeeps || sizeof(Kept) <= Spec::kKeptBytes);

  WF_DEVICE LoopRunner(const ProgramArguments& arguments, const Words& words, Enrolment enrolment)
      : operands(words),
        arguments_(arguments),
        enrolment_(enrolment),
        barrier_(arguments.scratch, enrolment.blocks) {}

  WF_DEVICE void iterate() {
    for_each_block<false>([&](u32 /*block*/) {
      kept_.state = {};
      for_each_type(typename Spec::Scans{}, [&]<class Op>(Tag<Op>) {
        kept_.prefix.template of<Op>() = Op{operands}.identity();
      });
    });
    if constexpr (!kIsSame<typename Spec::Before, void>) step<typename Spec::Before>();
    converged = verdict();
    while (!converged && rounds != arguments_.max_rounds) {
      for_each_type(typename Spec::Steps{}, [&]<class Step>(Tag<Step>) { step<Step>(); });
      ++rounds;
      converged = verdict();
    }
    if constexpr (!kIsSame<typename Spec::After, void>) {
      for_each_block([&](u32 /*block*/) {
        Spec::After::run(*this);
        leave_part();
      });
    }
    if (arguments_.status != nullptr && enrolment_.rank == 0 && thread_index() == 0) {
      arguments_.status[0] = rounds;
      arguments_.status[1] = converged ? 1 : 0;
    }
  }

  // A condition that reads memory cannot be left to each block: one that found it false would be
  // writing again while another still read.
  WF_DEVICE bool verdict() {
    if constexpr (Spec::kConditionIsUniform) {
      return Spec::Condition::run(*this);
    } else {
      for_each_block([&](u32 block) {
        if (block == 0 && thread_index() == 0) cast_[kVerdict] = Spec::Condition::run(*this);
        // A barrier in the condition would have heard from one thread only.
        if (end_part(Verdict{})) report(arguments_.port, Fault::kMissedBarrier);
      });
      sync_grid(Verdict{});
      return voted_[kVerdict];
    }
  }

  template <class Part>
  WF_DEVICE void step() {
    using Feeds = typename Part::Feeds;
    for_each_block([&](u32 block) {
      for_each_type(Feeds{},
                    [&]<class Op>(Tag<Op>) { added_.template of<Op>() = Op{operands}.identity(); });
      Part::run(*this);
      end_part(typename Part::Votes{});
      for_each_type(Feeds{}, [&]<class Op>(Tag<Op>) { post<Op>(block); });
    });
    sync_grid(typename Part::Votes{});
    if constexpr (!kIsSame<Feeds, List<>>) {
      collect(Feeds{});
      turn_ ^= 1;
    }
  }

  // Syncs the block, as leave_part does.
  template <class... Votes>
  WF_DEVICE bool end_part(List<Votes...> /*votes*/) {
    static_assert(sizeof...(Votes) <= kVotesPerBarrier);
    [[maybe_unused]] auto* field = reinterpret_cast<u16*>(&board_.cast);
    ((cast_[Votes::kNumber] ? write_atomically<u16>(field, 1) : void(), ++field), ...);
    return leave_part();
  }

  // Since end_part, only the first thread may have written what other blocks will read.
  template <class... Votes>
  WF_DEVICE void sync_grid(List<Votes...> /*votes*/) {
    Board& board = board_;
    if (thread_index() == 0) {
      discard_users_shared();
      if constexpr (sizeof...(Votes) == 0) {
        barrier_.cross(0);
      } else {
        const u64 cast = board.cast;
        board.cast = 0;
        board.voted = barrier_.cross(cast);
      }
    }
    sync_block();
    [[maybe_unused]] const auto* field = reinterpret_cast<u16*>(&board.voted);
    ((voted_[Votes::kNumber] = *field++ != 0, cast_[Votes::kNumber] = false), ...);
  }

  template <class Op>
  [[nodiscard]] WF_DEVICE auto* totals() const {
    const u64 first = (u64{turn_} * Spec::kTotalsBytes + Op::kOffset) * arguments_.blocks;
    return reinterpret_cast<typename Op::State*>(barrier_.totals() + first);
  }

  // Leaves the block's total in scratch, where the barrier that follows publishes it.
  template <class Op>
  WF_DEVICE void post(u32 block) {
    const Op op{operands};
    auto total = added_.template of<Op>();
    if constexpr (Op::kScans) {
      const auto scanned = this_block().scan_all(op, total);
      kept_.prefix.template of<Op>() = thread_index() == 0 ? op.identity() : scanned.before;
      total = scanned.total;
    } else {
      total = reduce_into_first_thread(op, total);
    }
    if (thread_index() == 0) totals<Op>()[block] = total;
  }

  // In the first thread, the total of the first `blocks` blocks.
  template <class Op>
  [[nodiscard]] WF_DEVICE auto fold_totals(u32 blocks) const {
    return fold_in_first_warp(Op{operands}, blocks,
                              [posted = totals<Op>()](u32 block) { return posted[block]; });
  }

  // Each block combines the same totals in the same order, so all get the same bits.
  template <class... Ops>
  WF_DEVICE void collect(List<Ops...> feeds) {
    if (warp_index() == 0) {
      for_each_type(feeds, [&]<class Op>(Tag<Op>) {
        const auto total = fold_totals<Op>(arguments_.blocks);
        if (thread_index() == 0) Reduction<Op, false>::shared_total() = total;
      });
    }
    sync_block();
    if constexpr ((Ops::kScans || ...)) {
      for_each_block([&](u32 block) {
        if (block != 0) (prepend_earlier_blocks<Ops>(block), ...);
      });
    }
  }

  template <class Op>
  WF_DEVICE void prepend_earlier_blocks([[maybe_unused]] u32 block) {
    if constexpr (Op::kScans) {
      auto& earlier = shared_object<typename Op::State>(Tag<Op>{});
      if (warp_index() == 0) {
        const auto total = fold_totals<Op>(block);
        if (thread_index() == 0) earlier = total;
      }
      sync_block();
      auto& prefix = kept_.prefix.template of<Op>();
      prefix = Op{operands}.combine(earlier, prefix);
    }
  }

  // Calls `work(block)` as each of the blocks that this one stands in for. If they are several,
  // what their threads keep is in scratch between calls.
  template <bool Loads = true, class Work>
  WF_DEVICE void for_each_block(Work work) {
    const bool has_several = enrolment_.rank + enrolment_.blocks < arguments_.blocks;
    u32 block = enrolment_.rank;
    WF_UNROLL(1)
    do {
      if (has_several) {
        sync_block();
        if (thread_index() == 0) {
          discard_users_shared();
          stand_in().block = block;
        }
        sync_block();
        if constexpr (Loads && kKeeps) kept_ = kept_of(block);
      }
      work(block);
      if (!has_several) break;
      if constexpr (kKeeps) kept_of(block) = kept_;
      block += enrolment_.blocks;
    } while (block < arguments_.blocks);
  }

  [[nodiscard]] WF_DEVICE Kept& kept_of(u32 block) const {
    u8* first = barrier_.totals() + totals_bytes(arguments_.blocks, Spec::kTotalsBytes);
    return reinterpret_cast<Kept*>(first)[block * kBlockThreads + thread_index()];
  }

  const ProgramArguments& arguments_;
  Enrolment enrolment_;
  GridBarrier barrier_;
  Board& board_ = keep_address(Board::get());
  u32 turn_ = 0;  // which half of the totals is posted to next
  Kept kept_{};
  States<typename Spec::Reductions> added_{};
  bool cast_[kVerdict + 1] = {};
  bool voted_[kVerdict + 1] = {};
};

}  // namespace warpfold::device
