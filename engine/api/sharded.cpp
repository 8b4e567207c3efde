// The calls of Engine on a sharded array. The ranks first agree on what the call is.
#include <numeric>

#include "engine/api/exchange.h"
#include "engine/call/invocation.h"
#include "engine/compose/shards.h"
#include "runtime/digest.h"

namespace warpfold {
namespace detail {
namespace {

// Throws if this rank's part of the call is wrong.
ShardHeader check_own_part(EngineState& engine, const Call& call, const Bindings& bindings) {
  check_shardable(call);
  if (bindings.scratch) {
    call.refuse<ErrorCode::kUnsupported>("it takes no `scratch`; give the engine an allocator");
  }
  const Problem problem(call);
  const MemoryRules rules(call);
  rules.check(call, bindings);
  engine.check_reach(call, bindings, rules, engine.backend().queue(bindings.stream));

  std::uint64_t modes = 0;
  add_to_hash(modes, call.modes);
  std::string text = fmt::format(
      "{} {} {} {} {} {}", call.name(), name_of(problem.operation.accumulator), modes,
      problem.seeded, shape_text(row_shape_of(call, call.of(Role::kInput)[0].shape, problem.rows)),
      std::string_view(call.op->key.data(), call.op->key.size()));
  for (const Number& number : problem.numbers) {
    for (const std::uint64_t word : number.bits(call, bindings)) text += fmt::format(" {}", word);
  }
  return {problem.rows.length, problem.rows.count,
          std::stoull(runtime::digest_of(text).substr(0, 16), nullptr, 16)};
}

template <class... Given>
void run_sharded(EngineState& engine, const Shards& shards, Function function, Stream stream,
                 const Given&... given) {
  const Exchange exchange(engine, shards, kFunctionNames.at(static_cast<std::size_t>(function)),
                          stream);
  std::optional<Invocation> made;
  ShardHeader mine;
  try {
    made.emplace(given..., function).call.shard = Shard{};
    mine = check_own_part(engine, made->call, made->bindings);
  } catch (const Error&) {
    exchange.report_failure();
    throw;
  }
  const std::vector<std::int64_t> lengths = exchange.lengths(mine);
  const auto items_in = [&](std::int64_t first, std::int64_t end) {
    return std::accumulate(lengths.begin() + first, lengths.begin() + end, std::int64_t{0});
  };
  Call& call = made->call;
  const std::int64_t rank = shards.communicator.rank;
  const std::int64_t ranks = shards.communicator.size;
  const std::int64_t first = call.modes.reverse ? rank + 1 : 0;
  const std::int64_t end = call.modes.reverse ? ranks : rank;
  call.shard = {ranks, items_in(first, end) != 0 ? end - first : 0, items_in(0, rank),
                items_in(0, ranks)};
  if (items_in(0, ranks) == 0 || mine.rows == 0) {
    call.caller =
        std::exchange(call.function, call.reduces() ? Function::kReduce : Function::kScan);
    call.shard.reset();
  }
  made->bindings.all_gather = [&](const void* own, void* all, std::size_t bytes) {
    exchange.all_gather(own, all, bytes);
  };
  engine.run(call, made->bindings);
}

}  // namespace
}  // namespace detail

void Engine::scan_sharded(const Shards& shards, const Views& inputs, const Views& outputs,
                          const Op& op, const ScanOptions& options) const {
  detail::run_sharded(*state_, shards, detail::Function::kScanSharded, options.stream, inputs,
                      outputs, op, options);
}

void Engine::reduce_sharded(const Shards& shards, const Views& inputs, const Views& outputs,
                            const Op& op, const ReduceOptions& options) const {
  detail::run_sharded(*state_, shards, detail::Function::kReduceSharded, options.stream, inputs,
                      outputs, op, options);
}

}  // namespace warpfold
