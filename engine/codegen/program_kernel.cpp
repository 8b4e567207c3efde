// The stub of a user's kernel or loop.
#include <fmt/ranges.h>

#include <algorithm>

#include "engine/codegen/stub_parts.h"

namespace warpfold::detail {
namespace {

using fmt::arg;

constexpr std::string_view kProgramIncludes = R"(#define WF_BLOCK_SHAPE {}, {}, {}
#define WF_GRID {}
#define WF_CLUSTER_BLOCKS {}
#include "kernels/{}.cuh"
)";

// CUDA's own indices are redefined because a loop's blocks stand in for others, and the emulator
// has none.
constexpr std::string_view kProgramBodies = R"(
#define threadIdx (::warpfold::device::thread_position())
#define blockIdx (::warpfold::device::block_position())
#define blockDim (::warpfold::device::block_shape())
#define gridDim (::warpfold::device::grid_shape())
{}namespace warpfold_operator::library::given {{
{}}}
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

// Something that a body sees by name, and what the stub passes for it.
struct Passed {
  std::string name;
  std::string value;
  bool is_mutable = false;  // a change to any other would be lost
};

class ProgramWriter {
 public:
  ProgramWriter(const Program& program, const ProgramSpec& spec, const ArgumentLayout& layout)
      : program_(program), spec_(spec), layout_(layout) {}

  StubParts write() && {
    const bool is_loop = program_.is_loop;
    const std::string_view kind = is_loop ? "loop" : "own_kernel";
    const std::string_view grid = is_loop                ? "kLoop"
                                  : spec_.is_cooperative ? "kCooperative"
                                                         : "kOrdinary";
    const auto [x, y, z] = spec_.threads;
    parts_.includes = fmt::format(kProgramIncludes, x, y, z, grid, spec_.cluster_blocks, kind);
    parts_.bounds = "kBlockThreads, 1";
    parts_.symbol = fmt::format("warpfold_{}", kind);
    parts_.first_argument = "ProgramArguments arguments";
    write_template_parameters();
    write_operands();
    if (is_loop) write_state();
    definitions_ += labelled("helpers", program_.source.helpers);
    parts_.body = is_loop ? write_loop() : write_kernel();
    parts_.definitions += fmt::format(kProgramBodies, before_bodies(names_), definitions_);
    describe();
    return std::move(parts_);
  }

 private:
  void describe() {
    Texts types;
    parts_.labels = {program_.is_loop ? "iterate_until" : "launch", program_.source.name};
    for (std::size_t i = 0; i < program_.arrays.size(); ++i) {
      parts_.labels.add_type(types.emplace_back(name_of(spec_.arrays[i].type)));
    }
    parts_.title = program_.title();
    parts_.details = fmt::format("{}{}{} threads", commas(types), types.empty() ? "" : "; ",
                                 device::volume(spec_.threads));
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
    add("class", spec_.has_open_type ? "T" : "_None",
        spec_.has_open_type ? full_name(spec_.open_type) : "void");
    for (std::size_t i = 0; i < program_.source.types.size(); ++i) {
      const DType type = spec_.types[i];
      add("class", program_.source.types[i].name, type == boolean ? "bool" : item_name(type));
    }
    for (std::size_t i = 0; i < program_.source.constants.size(); ++i) {
      const std::string type = full_name(program_.source.constants[i].type);
      add(type, program_.source.constants[i].name,
          fmt::format("static_cast<{}>({}ULL)", type, spec_.constants[i]));
    }
  }

  void write_operands() {
    for (std::size_t i = 0; i < program_.arrays.size(); ++i) {
      const ProgramArray& array = program_.arrays[i];
      const ArrayForm& form = spec_.arrays[i];
      const std::uint32_t word = layout_.first(Side::kInputs, i);
      names_.push_back(array.field.name);
      arrays_.push_back(
          {array.field.name,
           fmt::format("Array<{0}{1}, {2}, {3}>(\"{4}\", operands.address<{0}{1}, {5}>(), "
                       "operands.word + {6})",
                       array.is_output ? "" : "const ", item_name(form.type), form.rank,
                       form.is_contiguous, array.field.name, word, word + 1)});
    }
    for (const Parameter& parameter : program_.source.parameters) {
      const DType type = arithmetic_type(parameter.type.value_or(spec_.open_type));
      names_.push_back(parameter.name);
      values_.push_back(
          {parameter.name, fmt::format("operands.value<{}, {}>()", name_of(type),
                                       layout_.first(Side::kNumbers, values_.size()))});
    }
  }

  void write_state() {
    std::vector<std::string_view> fields;
    std::string members;
    for (const Field& field : program_.source.state) {
      fields.push_back(field.name);
      members += fmt::format(" {} {};", full_name(type_of(field, spec_.open_type)), field.name);
    }
    parts_.structs +=
        fmt::format("{}namespace warpfold_operator::library {{ struct _State {{{} }}; }}\n",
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
    parts_.declarations += fmt::format(
        "namespace warpfold_operator::library::given {{ template <{}> WF_DEVICE {} _Wf_{}({}); "
        "}}\n",
        commas(template_kinds_ + deduced), result, part.label, commas(types));
    definitions_ += labelled_function(
        part.label,
        fmt::format("template <{}> {} _Wf_{}({})", commas(template_parameters_ + deduced), result,
                    part.label, commas(named)),
        part.text, part.label == "condition" ? condition_frame() : Frame{});
    return fmt::format("::warpfold_operator::library::given::_Wf_{}<{}>({})", part.label,
                       commas(template_arguments_), commas(values));
  }

  std::string write_kernel() {
    std::vector<Passed> seen = arrays_;
    seen.insert(seen.end(), values_.begin(), values_.end());
    if (program_.reports) seen.push_back({"_Port", "arguments.port"});
    return fmt::format("own_kernel(arguments.scratch, [&] {{ {}; }});",
                       wrap(program_.steps[0], "void", seen));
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
    for (std::size_t i = 0; i < program_.source.votes.size(); ++i) {
      add_tally(program_.source.votes[i].name, "vote", std::to_string(i), &Part::votes, i);
    }
    for (std::size_t i = 0; i < program_.reductions.size(); ++i) {
      add_tally(program_.reductions[i].given.name, "reduction", reduction_scope(i), &Part::feeds,
                i);
    }
    return seen;
  }

  void write_part(const Part& part) {
    Texts votes;
    Texts feeds;
    for (const std::size_t vote : part.votes) votes.push_back(fmt::format("VoteNumber<{}>", vote));
    for (const std::size_t reduction : part.feeds) feeds.push_back(reduction_scope(reduction));
    const std::string call = wrap(part, part.label == "condition" ? "bool" : "void", seen_by(part));
    parts_.glue += fmt::format(kPart, arg("label", part.label), arg("votes", commas(votes)),
                               arg("feeds", commas(feeds)), arg("call", call));
  }

  std::string write_loop() {
    Texts reductions;
    Texts scans;
    Texts steps;
    for (const Vote& vote : program_.source.votes) names_.push_back(vote.name);
    std::size_t numbers = program_.source.parameters.size();
    for (std::size_t i = 0; i < program_.reductions.size(); ++i) {
      add_reduction(parts_, program_, spec_, i, layout_, numbers);
      numbers += program_.reductions[i].parameter_names.size();
      names_.push_back(program_.reductions[i].given.name);
      reductions.push_back(reduction_scope(i));
      if (program_.reductions[i].is_scanned) scans.push_back(reduction_scope(i));
    }
    for (const Part* part : program_.parts()) write_part(*part);
    for (const Part& step : program_.steps) steps.push_back("Part_" + step.label);
    const LoopBytes bytes(program_, spec_);
    parts_.glue += fmt::format(
        kLoopSpec, arg("reductions", commas(reductions)), arg("scans", commas(scans)),
        arg("before", program_.before ? "Part_before" : "void"), arg("steps", commas(steps)),
        arg("after", program_.after ? "Part_after" : "void"),
        arg("is_uniform", program_.condition_is_uniform),
        arg("votes", program_.source.votes.size()), arg("totals_bytes", bytes.totals),
        arg("kept_bytes", bytes.kept));
    return "LoopRunner<Spec>::run(arguments, operands);";
  }

  const Program& program_;
  const ProgramSpec& spec_;
  const ArgumentLayout& layout_;
  StubParts parts_;
  std::vector<std::string_view> names_;
  Texts template_kinds_;
  Texts template_parameters_;
  Texts template_arguments_;
  std::vector<Passed> arrays_;
  std::vector<Passed> values_;
  std::string definitions_;
};

}  // namespace

StubParts program_kernel(const Program& program, const ProgramSpec& spec,
                         const ArgumentLayout& layout) {
  return ProgramWriter(program, spec, layout).write();
}

}  // namespace warpfold::detail
