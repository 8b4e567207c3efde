#include "engine/op/program.h"

#include <fmt/format.h>

#include "engine/op/checker.h"
#include "engine/op/names.h"
#include "engine/op/source_members.h"
#include "engine/op/tokens.h"
#include "groups/grid_layout.cuh"

namespace warpfold::detail {
namespace {

using Names = std::vector<std::string_view>;

// What kernels and loops have in common. Its names are added to `taken`, and borrow `source`.
Program declare(LoopSource& source, bool is_loop, const Checker& checker, Names& taken) {
  std::vector texts{&source.helpers, &source.before, &source.condition, &source.after};
  for (Step& step : source.steps) texts.push_back(&step.body);
  checker.clean_texts(texts);
  Program program{.source = source, .is_loop = is_loop, .key = key_of(is_loop, source)};
  LoopSource nameless = source;
  nameless.name.clear();
  program.kernel_key = key_of(is_loop, nameless);
  checker.add_names(source.inputs, "input", kMaxOperands, taken, &Field::type);
  checker.add_names(source.outputs, "output", kMaxOperands, taken, &Field::type);
  checker.add_names(source.parameters, "parameter", kMaxOperands, taken, &Parameter::type);
  checker.add_names(source.types, "type", kMaxOperands, taken, &TypeParameter::fallback);
  checker.add_names(source.constants, "constant", kMaxOperands, taken, &Constant::type);
  for (const Constant& constant : source.constants) {
    if (!is_inexact(constant.type)) continue;
    checker.refuse("constant '{}' is {}, but must be an integer or a bool; make it a parameter",
                   constant.name, name_of(constant.type));
  }
  for (const Field& input : source.inputs) {
    program.arrays.push_back({input, false, fmt::format("input '{}'", input.name)});
  }
  for (const Field& output : source.outputs) {
    program.arrays.push_back({output, true, fmt::format("output '{}'", output.name)});
  }
  return program;
}

void add_parts(Program& loop, const LoopSource& source, const Checker& checker) {
  if (source.steps.empty()) checker.refuse("it needs at least one step");
  checker.check_count(source.steps.size(), "step", kMaxSteps);
  for (const Step& step : source.steps) {
    const std::size_t number = loop.steps.size() + 1;
    if (!is_one_line(step.name) || step.name.find(';') != std::string::npos) {
      checker.refuse(
          "the name of step {}, {}, must be one line of up to {} bytes with no semicolon; "
          "the source goes in `body`",
          number, detail::quoted(step.name), kMaxNameBytes);
    }
    loop.steps.push_back(
        {fmt::format("step{}", number),
         step.name.empty() ? fmt::format("step {}", number) : fmt::format("step '{}'", step.name),
         step.body});
  }
  for (const Part& step : loop.steps) {
    if (step.text.empty()) checker.refuse("{} needs `body`", step.shown);
  }
  checker.require(source.condition, "condition");
  loop.condition = {"condition", "condition", source.condition};
  if (!source.before.empty()) loop.before = {"before", "before", source.before};
  if (!source.after.empty()) loop.after = {"after", "after", source.after};
}

// Notes `number` in the `list` of each part that calls `name.verb`. A barrier then carries only
// what the part before it feeds, and other results stay as they are.
void find_feeders(Program& loop, const Checker& checker, std::string_view name,
                  std::string_view verb, std::vector<std::size_t> Part::*list, std::size_t number) {
  bool is_fed = loop.before && Tokens(loop.before->text).calls(name, verb);
  if (is_fed) (*loop.before.*list).push_back(number);
  const Part* unread = nullptr;
  for (Part& step : loop.steps) {
    const Tokens tokens(step.text);
    if (tokens.names(name, verb)) unread = nullptr;
    if (!tokens.calls(name, verb)) continue;
    if (unread != nullptr) {
      checker.refuse("{} would replace the '{}' of {} before it is read; give each its own",
                     step.shown, name, unread->shown);
    }
    (step.*list).push_back(number);
    unread = &step;
    is_fed = true;
  }
  if (!is_fed) {
    checker.refuse("neither `before` nor a step calls {}.{} in its own text", name, verb);
  }
}

void find_feeds(Program& loop, const Checker& checker) {
  for (std::size_t i = 0; i < loop.source.votes.size(); ++i) {
    find_feeders(loop, checker, loop.source.votes[i].name, "vote", &Part::votes, i);
  }
  for (std::size_t i = 0; i < loop.reductions.size(); ++i) {
    find_feeders(loop, checker, loop.reductions[i].given.name, "add", &Part::feeds, i);
  }
  for (const Part* part : loop.parts()) {
    if (part->votes.size() > device::kVotesPerBarrier) {
      checker.refuse("{} casts {} votes, but a barrier carries {}; reduce the rest with ops::any",
                     part->shown, part->votes.size(), device::kVotesPerBarrier);
    }
    const Tokens tokens(part->text);
    for (ProgramReduction& reduction : loop.reductions) {
      reduction.is_scanned |= tokens.calls(reduction.given.name, "prefix");
    }
  }
}

void read_condition(Program& loop, const Tokens& condition) {
  // A macro could give any word another meaning.
  const auto has_directive = [](const std::string& text) { return Tokens(text).count("#") != 0; };
  if (has_directive(loop.source.helpers) ||
      std::ranges::any_of(loop.parts(), has_directive, &Part::text)) {
    return;
  }
  Names uniform{"rounds"};
  for (const Vote& vote : loop.source.votes) uniform.push_back(vote.name);
  for (const ProgramReduction& reduction : loop.reductions) uniform.push_back(reduction.given.name);
  for (const Parameter& parameter : loop.source.parameters) uniform.push_back(parameter.name);
  for (const TypeParameter& type : loop.source.types) uniform.push_back(type.name);
  for (const Constant& constant : loop.source.constants) uniform.push_back(constant.name);
  Names varying{"state"};
  for (const ProgramArray& array : loop.arrays) varying.push_back(array.field.name);
  loop.condition_is_uniform = condition.is_uniform(uniform, varying, Tokens(loop.source.helpers));
}

}  // namespace

const OpDefinition& ProgramReduction::op_in(DType accumulator) const {
  return *specialised(given.op.definition(), accumulator);
}

std::string Program::title() const {
  return fmt::format("{} '{}'", is_loop ? "loop" : "kernel", source.name);
}

std::vector<const Part*> Program::parts() const {
  std::vector<const Part*> all;
  if (before) all.push_back(&*before);
  for (const Part& step : steps) all.push_back(&step);
  if (is_loop) all.push_back(&condition);
  if (after) all.push_back(&*after);
  return all;
}

KernelSource kernel_source_of(const Program& kernel) {
  const LoopSource& own = kernel.source;
  return {own.name,  own.inputs,    own.outputs,       own.parameters,
          own.types, own.constants, own.steps[0].body, own.helpers};
}

Program define(const KernelSource& given) {
  const Checker checker("kernel", given.name);
  LoopSource source{given.name,       given.inputs, given.outputs,
                    given.parameters, given.types,  given.constants};
  source.steps = {{.body = given.body}};
  source.helpers = given.helpers;
  Names taken{"T"};
  Program kernel = declare(source, false, checker, taken);
  checker.require(source.steps[0].body, "body");
  kernel.steps = {{"body", "body", source.steps[0].body}};
  return kernel;
}

Program define(LoopSource source) {
  const Checker checker("loop", source.name);
  Names taken{"T", "State", "state", "rounds", "converged"};
  Program loop = declare(source, true, checker, taken);
  checker.check_names(source.state, "field", kMaxSmallStateBytes);
  checker.check_count(source.votes.size(), "vote", kMaxOperands);
  for (const Vote& vote : source.votes) checker.check_name(vote.name, "vote", taken);
  checker.add_names(source.reductions, "reduction", kMaxReductions, taken, &Reduction::accumulator);
  for (const Reduction& given : source.reductions) {
    ProgramReduction& reduction = loop.reductions.emplace_back(ProgramReduction{given});
    if (reduction.op().lacks_identity || !reduction.op().source.tables.empty() ||
        reduction.op().has_shapes()) {
      checker.refuse("reduction '{}' needs an operator with an `identity` and no tables or shapes",
                     given.name);
    }
    for (const Parameter& parameter : reduction.op().source.parameters) {
      reduction.parameter_names.push_back(given.name + '.' + parameter.name);
    }
  }

  add_parts(loop, source, checker);
  find_feeds(loop, checker);
  read_condition(loop, Tokens(loop.condition.text));
  return loop;
}

}  // namespace warpfold::detail
