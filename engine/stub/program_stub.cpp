#include "engine/stub/program_stub.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "engine/planner/operand_words.h"
#include "engine/stub/reduction_text.h"
#include "engine/stub/user_text.h"

namespace warpfold::detail {
namespace {

using fmt::arg;

// As in an operator's stub, the user's names appear only before the templates and after the kernel.
// CUDA's own indices are redefined because a loop's blocks stand in for others, and the emulator
// has none.
constexpr std::string_view kProgramStub = R"(#include "elements.cuh"
{structs}
#define WF_FEATURE_LEVEL {feature_level}
#define WF_BLOCK_SHAPE {threads}
#define WF_GRID {grid}
#define WF_CLUSTER_BLOCKS {cluster_blocks}
#include "kernels/{header}.cuh"
{more_headers}{declarations}
namespace warpfold::device {{

namespace given = ::warpfold_operator::library::given;
using GivenWords = Operands<{words}>;

{glue}
WF_KERNEL(kBlockThreads, 1) void {symbol}({first}, GivenWords operands) {{
  {run}
}}
WF_EXPORT_KERNEL({symbol})

}}  // namespace warpfold::device
{operators}
#define threadIdx (::warpfold::device::thread_position())
#define blockIdx (::warpfold::device::block_position())
#define blockDim (::warpfold::device::block_shape())
#define gridDim (::warpfold::device::grid_shape())
{before_bodies}namespace warpfold_operator::library::given {{
{definitions}}}
)";

constexpr std::string_view kReduction = R"(namespace {scope} {{
namespace given = ::warpfold_operator::{scope}::given;
struct Op {{
{members}  const GivenWords& operands;
}};
}}

)";

constexpr std::string_view kPart = R"(struct Part_{label} {{
  using Votes = List<{votes}>;
  using Feeds = List<{feeds}>;
  template <class Runner> WF_DEVICE static auto run(Runner& loop) {{
    [[maybe_unused]] const GivenWords& operands = loop.operands;
    return {call};
  }}
}};

)";

constexpr std::string_view kLoopSpec = R"(struct Spec {{
  using State = ::warpfold_operator::library::_State;
  using Reductions = List<{reductions}>;
  using Scans = List<{scans}>;
  using Before = {before};
  using Steps = List<{steps}>;
  using Condition = Part_condition;
  using After = {after};
  static constexpr bool kConditionIsUniform = {is_uniform};
  static constexpr u32 kVotes = {votes};
  static constexpr u32 kTotalsBytes = {totals_bytes};
  static constexpr u32 kKeptBytes = {kept_bytes};
  using Words = GivenWords;
}};
)";

// The type of an array's items, or of a type parameter, as the user's source knows it.
std::string item_name(DType type) {
  if (type != boolean && arithmetic_type(type) == type) return full_name(type);
  return fmt::format("::warpfold_operator::library::{}", storage_name(type));
}

std::string op_name(std::size_t reduction) { return reduction_scope(reduction) + "::Op"; }

// Something that a body sees by name, and what the stub passes for it.
struct Passed {
  std::string name;
  std::string value;
  bool is_mutable = false;  // a change to any other would be lost
};

class ProgramWriter {
 public:
  ProgramWriter(const Program& program, const Variant& variant)
      : program_(program), variant_(variant) {}

  runtime::KernelSource write() && {
    write_template_parameters();
    write_operands();
    if (program_.is_loop) write_state();
    definitions_ += labelled("helpers", program_.helpers);
    const std::string run = program_.is_loop ? write_loop() : write_kernel();
    const std::string_view kind = program_.is_loop ? "loop" : "own_kernel";
    const std::string symbol = fmt::format("warpfold_{}", kind);
    const std::string_view grid = variant_.is_cooperative != 0 ? "kCooperative" : "kOrdinary";
    return {
        symbol, describe(),
        fmt::format(kProgramStub, arg("structs", structs_),
                    arg("feature_level", variant_.feature_level),
                    arg("threads", fmt::format("{}", fmt::join(variant_.threads, ", "))),
                    arg("grid", program_.is_loop ? "kLoop" : grid),
                    arg("cluster_blocks", variant_.cluster_blocks), arg("header", kind),
                    arg("more_headers", headers_), arg("declarations", declarations_),
                    arg("words", std::max(words_, 1U)), arg("glue", glue_), arg("symbol", symbol),
                    arg("first", program_.is_loop ? "LoopArguments arguments" : "void* scratch"),
                    arg("run", run), arg("operators", operators_),
                    arg("before_bodies", before_bodies(names_)), arg("definitions", definitions_)),
        labels()};
  }

 private:
  std::uint32_t take_words(std::uint32_t count) { return std::exchange(words_, words_ + count); }

  [[nodiscard]] std::string describe() const {
    Texts types;
    for (std::size_t i = 0; i < program_.arrays.size(); ++i) {
      types.emplace_back(name_of(variant_.arrays[i].type));
    }
    return fmt::format("{} ({}{}{} threads{})", program_.title(), commas(types),
                       types.empty() ? "" : "; ", device::volume(variant_.block_shape()),
                       variant_.feature_level < 80 ? ", portable" : "");
  }

  [[nodiscard]] runtime::Labels labels() const {
    runtime::Labels labels{std::string(program_.call()), program_.name};
    for (std::size_t i = 0; i < program_.arrays.size(); ++i) {
      labels.add_type(name_of(variant_.arrays[i].type));
    }
    return labels;
  }

  // The bodies are templates, so that `if constexpr` discards what does not suit the types. The
  // helpers see the same names as aliases and constants.
  void write_template_parameters() {
    const auto add = [&](std::string_view kind, std::string_view name, const std::string& value) {
      names_.push_back(name);
      template_kinds_.emplace_back(kind);
      template_parameters_.push_back(fmt::format("{} {}", kind, name));
      template_arguments_.push_back(value);
      definitions_ += kind == "class" ? fmt::format("using {} = {};\n", name, value)
                                      : fmt::format("constexpr {} {} = {};\n", kind, name, value);
    };
    add("class", variant_.has_open_type != 0 ? "T" : "_None",
        variant_.has_open_type != 0 ? full_name(variant_.open_type) : "void");
    for (std::size_t i = 0; i < program_.types.size(); ++i) {
      const DType type = variant_.types[i];
      add("class", program_.types[i].name, type == boolean ? "bool" : item_name(type));
    }
    for (std::size_t i = 0; i < program_.constants.size(); ++i) {
      const std::string type = full_name(program_.constants[i].type);
      add(type, program_.constants[i].name,
          fmt::format("static_cast<{}>({}ULL)", type, variant_.constants[i]));
    }
  }

  void write_operands() {
    for (std::size_t i = 0; i < program_.arrays.size(); ++i) {
      const ProgramArray& array = program_.arrays[i];
      const ArrayForm& form = variant_.arrays[i];
      const std::uint32_t word = take_words(form.words());
      names_.push_back(array.field.name);
      arrays_.push_back(
          {array.field.name,
           fmt::format("Array<{0}{1}, {2}, {3}>(\"{4}\", operands.address<{0}{1}, {5}>(), "
                       "operands.word + {6})",
                       array.is_output ? "" : "const ", item_name(form.type), form.rank,
                       form.is_contiguous, array.field.name, word, word + 1)});
    }
    for (const Parameter& parameter : program_.parameters) {
      const DType type = arithmetic_type(parameter.type.value_or(variant_.open_type));
      names_.push_back(parameter.name);
      values_.push_back({parameter.name, fmt::format("operands.value<{}, {}>()", name_of(type),
                                                     take_words(WordCounts::kValue))});
    }
  }

  void write_state() {
    std::vector<std::string_view> fields;
    std::string members;
    for (const Field& field : program_.state) {
      fields.push_back(field.name);
      members += fmt::format(" {} {};", full_name(type_of(field, variant_.open_type)), field.name);
    }
    structs_ += fmt::format("{}namespace warpfold_operator::library {{ struct _State {{{} }}; }}\n",
                            undefine(fields), members);
    definitions_ += "using State = _State;\n";
    names_.insert(names_.end(), fields.begin(), fields.end());
  }

  // Before the first round there is nothing to test, if the condition names what only steps feed.
  [[nodiscard]] Frame condition_frame() const {
    return {fmt::format("const auto _test = [={}]() -> bool {{",
                        program_.condition_is_uniform ? "" : ", &state"),
            "}; return (rounds != 0 || alignof(decltype(_test)) < "
            "::warpfold::device::kUnfedAlignment) && _test();"};
  }

  // Declares and defines the function around a part, and returns a call of it.
  std::string wrap(const Part& part, std::string_view result, const std::vector<Passed>& seen) {
    Texts deduced;
    Texts types;
    Texts named;
    Texts values;
    for (const Passed& passed : seen) {
      deduced.push_back(fmt::format("class _P{}", types.size()));
      types.push_back(passed.is_mutable ? fmt::format("_P{}&", types.size())
                                        : fmt::format("const _P{}", types.size()));
      named.push_back(fmt::format("{} {}", types.back(), passed.name));
      values.push_back(passed.value);
    }
    declarations_ += fmt::format(
        "namespace warpfold_operator::library::given {{ template <{}> WF_DEVICE {} _Wf_{}({}); "
        "}}\n",
        commas(template_kinds_ + deduced), result, part.label, commas(types));
    definitions_ += labelled_function(
        part.label,
        fmt::format("template <{}> {} _Wf_{}({})", commas(template_parameters_ + deduced), result,
                    part.label, commas(named)),
        part.text, part.label == "condition" ? condition_frame() : Frame{});
    return fmt::format("given::_Wf_{}<{}>({})", part.label, commas(template_arguments_),
                       commas(values));
  }

  std::string write_kernel() {
    std::vector<Passed> seen = arrays_;
    seen.insert(seen.end(), values_.begin(), values_.end());
    return fmt::format("own_kernel(scratch, [&] {{ {}; }});",
                       wrap(program_.steps[0], "void", seen));
  }

  void write_reduction(std::size_t number) {
    const ProgramReduction& reduction = program_.reductions[number];
    const auto parameters = static_cast<std::uint32_t>(reduction.parameter_names.size());
    const OperatorText text =
        reduction_text(program_, variant_, number, take_words(WordCounts::kValue * parameters));
    names_.push_back(reduction.given.name);
    structs_ += text.structs + '\n';
    headers_ += text.headers;
    declarations_ += text.declarations;
    operators_ += text.definitions;
    glue_ += fmt::format(kReduction, arg("scope", reduction_scope(number)),
                         arg("members", text.members));
  }

  // A condition that each thread works out for itself is given nothing that could differ.
  [[nodiscard]] std::vector<Passed> seen_by(const Part& part) const {
    std::vector<Passed> seen = values_;
    if (part.label != "condition" || !program_.condition_is_uniform) {
      seen.insert(seen.end(), arrays_.begin(), arrays_.end());
      seen.push_back({"state", "loop.state()", true});
    }
    seen.push_back({"rounds", "loop.rounds"});
    if (part.label == "after") seen.push_back({"converged", "loop.converged"});
    const Part before = program_.before.value_or(Part{});
    const auto add_tally = [&](const std::string& name, std::string_view kind,
                               const std::string& which, auto Part::*list, std::size_t number) {
      const auto feeds = [&](const Part& any) {
        return std::ranges::count(any.*list, number) != 0;
      };
      const std::string tally = fmt::format("loop.template {}<{}, {}>()", kind, which, feeds(part));
      const bool is_unfed = part.label == "condition" && !feeds(before);
      seen.push_back({name, is_unfed ? fmt::format("unfed({})", tally) : tally});
    };
    for (std::size_t i = 0; i < program_.votes.size(); ++i) {
      add_tally(program_.votes[i], "vote", std::to_string(i), &Part::votes, i);
    }
    for (std::size_t i = 0; i < program_.reductions.size(); ++i) {
      add_tally(program_.reductions[i].given.name, "reduction", op_name(i), &Part::feeds, i);
    }
    return seen;
  }

  void write_part(const Part& part) {
    Texts votes;
    Texts feeds;
    for (const std::size_t vote : part.votes) votes.push_back(fmt::format("VoteNumber<{}>", vote));
    for (const std::size_t reduction : part.feeds) feeds.push_back(op_name(reduction));
    const std::string call = wrap(part, part.label == "condition" ? "bool" : "void", seen_by(part));
    glue_ += fmt::format(kPart, arg("label", part.label), arg("votes", commas(votes)),
                         arg("feeds", commas(feeds)), arg("call", call));
  }

  std::string write_loop() {
    Texts reductions;
    Texts scans;
    Texts steps;
    names_.insert(names_.end(), program_.votes.begin(), program_.votes.end());
    for (std::size_t i = 0; i < program_.reductions.size(); ++i) {
      write_reduction(i);
      reductions.push_back(op_name(i));
      if (program_.reductions[i].is_scanned) scans.push_back(op_name(i));
    }
    for (const Part* part : program_.parts()) write_part(*part);
    for (const Part& step : program_.steps) steps.push_back("Part_" + step.label);
    const LoopBytes bytes(program_, variant_);
    glue_ += fmt::format(
        kLoopSpec, arg("reductions", commas(reductions)), arg("scans", commas(scans)),
        arg("before", program_.before ? "Part_before" : "void"), arg("steps", commas(steps)),
        arg("after", program_.after ? "Part_after" : "void"),
        arg("is_uniform", program_.condition_is_uniform), arg("votes", program_.votes.size()),
        arg("totals_bytes", bytes.totals), arg("kept_bytes", bytes.kept));
    return "LoopRunner<Spec>::run(arguments, operands);";
  }

  const Program& program_;
  const Variant& variant_;
  std::uint32_t words_ = 0;
  std::vector<std::string_view> names_;
  Texts template_kinds_;
  Texts template_parameters_;
  Texts template_arguments_;
  std::vector<Passed> arrays_;
  std::vector<Passed> values_;
  std::string structs_;
  std::string headers_;
  std::string declarations_;
  std::string glue_;
  std::string operators_;
  std::string definitions_;
};

}  // namespace

runtime::KernelSource generate_source(const Variant& variant, const Program& program) {
  return ProgramWriter(program, variant).write();
}

}  // namespace warpfold::detail
