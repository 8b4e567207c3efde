// The vjp of each of an operator's parts: the user's text, or where a part has none, a copy back.
#include "engine/codegen/operator_glue.h"

namespace warpfold::detail {
namespace {

// That of a few matrix products and solves of 4 x 4.
constexpr std::size_t kLongVjpBytes = 40000;

class VjpWriter {
 public:
  VjpWriter(OperatorGlue& glue, const OpDefinition& op, DType accumulator)
      : glue_(glue),
        source_(op.source),
        accumulator_(accumulator),
        state_(glue.type_named("_State")),
        inputs_(glue.type_named("_Inputs")),
        outputs_(glue.type_named("_Result")),
        opened_inputs_(unpack("inputs", source_.inputs.size(), 'x', "const auto&")) {}

  void write_item() const {
    glue_.line(fmt::format("using Inputs = {};", inputs_));
    glue_.line(fmt::format("using Outputs = {};", outputs_));
    Texts items{"index"};
    for (std::size_t i = 0; i < source_.inputs.size(); ++i) {
      const Field& input = source_.inputs[i];
      items.push_back(fmt::format("convert<{}>(x{})",
                                  shaped(storage_name(type_of(input, accumulator_)), input), i));
    }
    glue_.member("Fields item", {"i64 index", "const Inputs& inputs"},
                 fmt::format("{} return opened(load({}));", opened_inputs_, commas(items)));
  }

  void write_combine() const {
    Variables seen;
    for (const char* name : {"l", "r", "grad"}) seen.add(state_, name, name);
    for (const char* name : {"dl", "dr"}) seen.add(state_ + '&', name, name);
    glue_.member(
        "void pull_combine",
        {"const Fields& l", "const Fields& r", "const Fields& grad", "Fields& dl", "Fields& dr"},
        glue_.wrap("combine_vjp", "void", seen, source_.vjp.combine, "", "vjp.combine") + ';');
  }

  void write_add() const {
    if (source_.vjp.add.empty()) return;
    Variables seen;
    for (const char* name : {"l", "r"}) seen.add(state_, name, name);
    glue_.member("Fields add_pulls", {"const Fields& l", "const Fields& r"},
                 fmt::format("return {};",
                             glue_.wrap("vjp_add", state_, seen, source_.vjp.add, "", "vjp.add")));
  }

  void write_load() const {
    std::string body = opened_inputs_;
    if (source_.load.empty()) {
      body = unpack("grad", source_.state.size(), 'g', "const auto&") +
             unpack("dinputs", source_.inputs.size(), 'd', "auto&");
      for (std::size_t i = 0; i < source_.inputs.size(); ++i) {
        body += copy(source_.inputs, i, state_field_for(source_, source_.inputs, i));
      }
    } else {
      Variables seen = item(true);
      seen.add(state_, "grad", "grad");
      body += glue_.wrap("load_vjp", "void", seen, source_.vjp.load, "", "vjp.load") + ';';
    }
    glue_.member("void pull_load",
                 {"i64 index", "const Inputs& inputs", "const Fields& grad", "Inputs& dinputs"},
                 body);
  }

  void write_store(bool of_scan, bool sees_inputs) const {
    const bool is_own = of_scan || source_.store_total.empty();
    std::string body = opened_inputs_;
    if (is_own && source_.store.empty()) {
      body = unpack("grad", source_.outputs.size(), 'g', "const auto&") +
             unpack("dstate", source_.state.size(), 'd', "auto&");
      for (std::size_t i = 0; i < source_.outputs.size(); ++i) {
        body += copy(source_.state, field_number(source_.state, source_.outputs[i].name), i);
      }
    } else {
      Variables seen = of_scan ? item(sees_inputs) : Variables{};
      seen.add(state_, "state", "state");
      seen.add(outputs_, "grad", "grad");
      seen.add(state_ + '&', "dstate", "dstate");
      body += glue_.wrap(of_scan ? "store_vjp" : "total_vjp", "void", seen,
                         is_own ? source_.vjp.store : source_.vjp.store_total, "",
                         is_own ? "vjp.store" : "vjp.store_total") +
              ';';
    }
    glue_.member(of_scan ? "void pull_store" : "void pull_total",
                 {"const Fields& state", "i64 index", "const Inputs& inputs", "const Outputs& grad",
                  "Fields& dstate", "Inputs& dinputs"},
                 body);
  }

 private:
  [[nodiscard]] Variables item(bool sees_inputs) const {
    Variables seen;
    seen.add(i64, {"index"}, "", "index");
    if (!sees_inputs) return seen;
    for (std::size_t i = 0; i < source_.inputs.size(); ++i) {
      seen.add(type_of(source_.inputs[i], accumulator_), source_.inputs[i], "",
               fmt::format("x{}", i));
    }
    seen.add(inputs_ + '&', "dinputs", "dinputs");
    return seen;
  }

  // The gradient of one of `fields` is that of the value which it was copied to.
  [[nodiscard]] std::string copy(const std::vector<Field>& fields, std::size_t to,
                                 std::size_t from) const {
    if (!is_inexact(type_of(fields[to], accumulator_))) return "";
    return fmt::format(" pull_copy(g{}, d{});", from, to);
  }

  OperatorGlue& glue_;
  const OpSource& source_;
  DType accumulator_;
  std::string state_;
  std::string inputs_;
  std::string outputs_;
  std::string opened_inputs_;
};

}  // namespace

void write_vjp(OperatorGlue& glue, const OpDefinition& op, DType accumulator, VjpOf results) {
  const VjpWriter writer(glue, op, accumulator);
  writer.write_item();
  writer.write_combine();
  writer.write_add();
  writer.write_load();
  if (results != VjpOf::kTotals) writer.write_store(true, op.store_sees_inputs);
  if (results != VjpOf::kItems) writer.write_store(false, false);
  const OpSource& source = op.source;
  glue.line(static_member(
      "kStoresInputs", results != VjpOf::kTotals && op.store_sees_inputs && !source.store.empty()));
  glue.line(static_member("kHasLongVjp", source.vjp.combine.size() > kLongVjpBytes));
}

}  // namespace warpfold::detail
