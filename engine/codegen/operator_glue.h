// Joins an operator's texts to the struct that the kernel calls.
#pragma once

#include "engine/codegen/stub_parts.h"

namespace warpfold::detail {

// The same values in three places: a user's body, a member of Operator, and that member's call.
struct Variables {
  void add(DType type, const Field& field, std::string_view member_type,
           const std::string& member_name) {
    add(shaped(full_name(type), field), field.name,
        fmt::format("convert<{}>({})", shaped(name_of(type), field), member_name));
    in_member.push_back(fmt::format("{} {}", member_type, member_name));
  }

  void add(const std::string& type, std::string_view name, std::string value) {
    types.push_back(type);
    named.push_back(fmt::format("{} {}", type, name));
    passed.push_back(std::move(value));
  }

  Texts types;
  Texts named;
  Texts in_member;
  Texts passed;
};

// Takes a struct apart by position, so that no name of the user's is needed.
inline std::string unpack(const std::string& value, std::size_t count, char letter = 'v',
                          std::string_view binding = "const auto") {
  Texts names;
  for (std::size_t i = 0; i < count; ++i) names.push_back(fmt::format("{}{}", letter, i));
  return fmt::format("{} [{}] = {};", binding, commas(names), value);
}

class OperatorGlue {
 public:
  OperatorGlue(StubParts& parts, std::string_view scope)
      : parts_(parts),
        scope_(scope),
        namespace_(fmt::format("warpfold_operator{}{}", scope.empty() ? "" : "::", scope)),
        state_type_(type_named("_State")) {}

  // One of the structs that have the user's names.
  [[nodiscard]] std::string type_named(std::string_view name) const {
    return fmt::format("::{}::{}", namespace_, name);
  }

  // Declares and defines a function around one of the user's texts, and returns a call of it. The
  // compiler's messages call the text `label`, or else `part`.
  std::string wrap(std::string_view part, std::string_view result, const Variables& given,
                   const std::string& body, std::string_view head = "",
                   std::string_view label = "") {
    declarations_ += fmt::format("{}WF_DEVICE {} _Wf_{}({});\n", head, result, part,
                                 commas(given.types + parameters_.types));
    definitions_ += labelled_function(
        fmt::format("{}{}", scope_, label.empty() ? part : label),
        fmt::format("{}{} _Wf_{}({})", head, result, part, commas(given.named + parameters_.named)),
        body);
    return fmt::format("::{}::given::_Wf_{}({})", namespace_, part,
                       commas(given.passed + parameters_.passed));
  }

  void member(std::string_view signature, const Texts& parameters, const std::string& body) {
    line(fmt::format("WF_DEVICE {}({}) const {{ {} }}", signature, commas(parameters), body));
  }

  void line(std::string_view text) { parts_.glue += fmt::format("  {}\n", text); }

 protected:
  StubParts& parts_;
  std::string_view scope_;
  std::string namespace_;
  std::string state_type_;
  Variables parameters_;  // and tables, which every text sees
  std::string declarations_;
  std::string definitions_;
};

// Adds the members that templates/adaptors/pullback.cuh calls.
void write_vjp(OperatorGlue& glue, const OpDefinition& op, DType accumulator, VjpOf results);

}  // namespace warpfold::detail
