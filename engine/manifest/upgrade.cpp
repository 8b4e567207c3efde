#include "engine/manifest/upgrade.h"

#include <algorithm>

#include "engine/call/item_axes.h"
#include "engine/compose/sequence.h"
#include "engine/compose/shards.h"
#include "engine/op/built_in.h"
#include "engine/op/promotion.h"

namespace warpfold::detail {
namespace {

// Anything else where the line has fewer, so that the call is refused.
Operand operand_of(const Call& line, Role role, std::size_t number = 0) {
  return number < line.of(role).size() ? line.of(role)[number] : Operand{};
}

Operand row_major(Operand array) {
  array.strides = {};
  return array;
}

// With an item for each row, or where there are flags one for all.
Operand by_row(const Call& line, Operand array) {
  const bool has_flags = !line.of(Role::kFlags).empty();
  array.shape =
      has_flags ? Dims{} : row_shape_of(line, array.shape, cut_into_rows(line, array.shape));
  return row_major(array);
}

struct OldGradient {
  Function function;
  std::string_view op;
  Operand x;
  Operand g;
  Operand dx;
  OperandList init = {};
  Operand y = {};
  Operand db = {};
  bool exclusive = false;
};

Call gradient_call(const Call& line, const OldGradient& old) {
  Call call = line;
  call.function = old.function;
  call.op = find_built_in(old.op);
  const bool scans = old.function == Function::kScanVjp;
  call.modes = scans ? Modes{.exclusive = old.exclusive, .reverse = !line.modes.reverse} : Modes{};
  const auto each = [&](const Operand& first, const Operand& second) {
    return old.op == "recurrence" ? OperandList{first, second} : OperandList{first};
  };
  const Operand d_init = operand_of(line, Role::kTotal);
  call.set(Role::kInput, each(old.x, {}));
  call.set(Role::kOutput, {&old.y, 1});
  call.set(Role::kOutputGradient, {&old.g, 1});
  call.set(Role::kInputGradient, each(old.dx, old.db));
  call.set(Role::kInitGradient, {&d_init, 1});
  call.set(Role::kInit,
           old.init.empty() && d_init.is_array() ? OperandList{constant(0)} : old.init);
  call.set(Role::kTotal, {});
  return call;
}

// Empty unless the line is of a scan's gradient.
std::vector<Call> scan_gradients(const ManifestLine& old) {
  const Call& line = old.call;
  const OpSource& source = line.op->source;
  OldGradient found{.function = Function::kScanVjp,
                    .op = "recurrence",
                    .x = operand_of(line, Role::kInput),
                    .g = operand_of(line, Role::kInput, 1),
                    .dx = operand_of(line, Role::kOutput),
                    .init = list_of(line, Role::kInit),
                    .y = operand_of(line, Role::kInput, 2),
                    .db = operand_of(line, Role::kOutput, 1),
                    .exclusive = source.load == "return {a, g};"};
  std::vector<Call> calls;
  if (old.has_fetch && source.name == "recurrence gradient") {
    calls.push_back(gradient_call(line, found));
    if (found.dx.is_array()) {
      // The old kernel did not read b, which a program may have passed all the same.
      calls.push_back(calls.back());
      calls.back().set(Role::kInput,
                       OperandList{found.x, found.db.is_array() ? found.db : found.x});
    }
    if (found.db.is_array()) return calls;
    found.op = "prod";
  } else if (source.name == "logsumexp gradient" && source.state[0].name == "least") {
    found.op = "logsumexp";
    found.exclusive = line.modes.exclusive;
  } else {
    return calls;
  }
  // These may run the forward scan again, whose seed the old kernel did not always take.
  calls.push_back(gradient_call(line, found));
  if (!found.init.empty() || !line.of(Role::kTotal).empty()) return calls;
  Operand wide = by_row(line, found.x);
  wide.type = arithmetic_type(wide.type);
  for (const Operand& init : {constant(0), by_row(line, found.x), wide}) {
    found.init = {init};
    calls.push_back(gradient_call(line, found));
  }
  return calls;
}

// Empty unless the line is of a reduce's gradient.
std::vector<Call> reduce_gradients(const ManifestLine& old) {
  const Call& line = old.call;
  const OpSource& source = line.op->source;
  const Operand x = operand_of(line, Role::kInput);
  const Operand result = operand_of(line, Role::kOutput);
  const OperandList init = list_of(line, Role::kInit);
  const auto of = [&](std::string_view op, const Operand& g, const Operand& dx,
                      const OperandList& seed) {
    return std::vector{gradient_call(line, {Function::kReduceVjp, op, x, g, dx, seed})};
  };
  if (source.name == "prod" && source.combine == "return {times(l.x, r.x)};") {
    return of("prod", by_row(line, result), result, init);
  }
  const bool is_of_product = source.name == "prod gradient" && source.state[0].name == "after";
  if (!old.has_fetch && !is_of_product) return {};
  std::string_view op = std::string_view(source.name).substr(0, source.name.find(' '));
  if (op == "bound") op = "max";
  if (!find_built_in(op)) line.refuse("\"fetch\" is only for the operators of gradients");
  // A survey of the rows, or else the scan that spreads g and other values over their items.
  if (line.reduces()) return of(op, result, op == "mean" ? x : row_major(x), {});
  const bool has_first = source.state.back().name == "first" && !init.empty();
  const Operand g = operand_of(line, Role::kInit);
  std::vector<Call> calls = of(op, g, result, has_first ? OperandList{init.back()} : OperandList{});
  // A call with no seed passed a number too.
  if (has_first && !init.back().is_array()) calls.push_back(of(op, g, result, {})[0]);
  return calls;
}

bool are_words(const std::vector<Field>& fields) {
  return !fields.empty() && fields[0].name == "warpfold_word0";
}

bool strip(std::string& text, std::string_view start, std::string_view end = "") {
  if (text.size() < start.size() + end.size() || !text.starts_with(start) || !text.ends_with(end))
    return false;
  text = text.substr(start.size(), text.size() - start.size() - end.size());
  return true;
}

// Each stage of a sharded call left the parts of the operator that it uses, and compiles no others.
void add_shard_stage(std::vector<Call>& calls, Call call, const OpHandle& op, bool was_reversed) {
  const OpSource& old = call.op->source;
  const bool joins = are_words(old.inputs);
  const bool gives_words = are_words(old.outputs);
  const bool resumes = are_words(old.seeds);
  const DType accumulator = choose_accumulator(call);
  const StateWords words(op, accumulator);
  const auto recount = [&](Role role) {
    call.set(role, OperandList(words.count(), operand_of(call, role)));
  };
  if (joins) recount(Role::kInput);
  if (gives_words) recount(Role::kOutput);
  if (resumes) recount(Role::kInit);
  call.op = joins         ? words.joining(gives_words)
            : gives_words ? words.summing_up(was_reversed)
            : resumes     ? words.resuming()
                          : op;
  const Problem checked(without_item_axes(call));
  calls.push_back(call);
  if (!checked.nests()) return;
  // Its shard is now summed up by a rehearsal of this scan.
  call.function = Function::kScanSharded;
  call.op = op;
  call.set(Role::kInit, {});
  calls.push_back(call);
}

std::vector<Call> shard_stages(const Call& line) {
  OpSource source = op_source_of(*line.op);
  std::erase_if(source.parameters,
                [](const Parameter& each) { return each.name == "warpfold_offset"; });
  for (std::string* text : {&source.load, &source.store})
    strip(*text, "index += warpfold_offset; ");
  const bool was_reversed = strip(
      source.combine, "return [&](decltype(l) l, decltype(l) r) -> decltype(l) { ", "\n}(r, l);");
  std::vector<Call> calls;
  // The line does not say whether a name is that of the built-in operator, or of a user's.
  const OpHandle built_in = find_built_in(source.name);
  const bool is_surely_built_in = built_in && built_in->source.combine == source.combine;
  if (!is_surely_built_in) add_shard_stage(calls, line, share(define(source)), was_reversed);
  try {
    if (!built_in) return calls;
    add_shard_stage(calls, line, built_in, was_reversed);
    // Wide integers are now averaged in f64, and a line of words does not say what they were.
    if (built_in->source.domain == Domain::kFloat && !is_inexact(line.of(Role::kInput)[0].type)) {
      Call wide = line;
      wide.accumulator = f64;
      add_shard_stage(calls, wide, built_in, was_reversed);
    }
  } catch (const Error&) {
    if (is_surely_built_in) throw;
  }
  return calls;
}

}  // namespace

std::vector<Call> Upgrader::calls_of(const ManifestLine& line) {
  Call call = line.call;
  const bool is_plain = call.function == Function::kScan || call.function == Function::kReduce;
  if (!is_plain || call.op->is_built_in) return {call};
  for (const auto upgrade : {scan_gradients, reduce_gradients}) {
    if (std::vector<Call> calls = upgrade(line); !calls.empty()) return calls;
  }
  const Problem checked(without_item_axes(call));
  const OpSource& source = call.op->source;
  // PyTorch's cumprod had an operator of its own.
  if (source.name == "cumprod" && source.state.back().name == "has_infinity") {
    call.op = ops::prod.definition();
    return {call};
  }
  // A call's first kernel gives words, and its last may have a plain copy of the operator.
  if (are_words(source.outputs) || are_words(source.inputs) || are_words(source.seeds) ||
      std::ranges::count(source.parameters, "warpfold_offset", &Parameter::name) != 0) {
    sharded_.insert(source.name);
  }
  return sharded_.contains(source.name) ? shard_stages(call) : std::vector{call};
}

}  // namespace warpfold::detail
