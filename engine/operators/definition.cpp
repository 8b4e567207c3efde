#include "engine/operators/definition.h"

#include <algorithm>
#include <vector>

#include "engine/dtype_traits.h"
#include "engine/operators/names.h"
#include "runtime/digest.h"
#include "runtime/fail.h"

namespace warpfold::detail {
namespace {

constexpr std::size_t kMaxNameBytes = 128;

class Checker {
 public:
  explicit Checker(OpDefinition& definition) : definition_(definition), source_(definition.source) {
    const auto is_control = [](unsigned char byte) { return byte < ' ' || byte == 0x7f; };
    if (source_.name.empty() || source_.name.size() > kMaxNameBytes ||
        std::ranges::any_of(source_.name, is_control)) {
      runtime::fail(ErrorCode::kInvalidArgument, "the name {} must be one line of 1 to {} bytes",
                    quoted(source_.name), kMaxNameBytes);
    }
  }

  template <class... Values>
  [[noreturn]] void refuse(fmt::format_string<Values...> format, Values&&... values) const {
    runtime::fail(ErrorCode::kInvalidArgument, "{}: {}", definition_.title(),
                  fmt::format(format, std::forward<Values>(values)...));
  }

  void require(const std::string& text, std::string_view part) const {
    if (text.empty()) refuse("it needs `{}`", part);
  }

  // `taken` are the other names in the parts that see these.
  template <class Item>
  void check_names(const std::vector<Item>& items, std::string_view role, std::size_t limit,
                   std::vector<std::string_view> taken = {}) const {
    if (items.size() > limit)
      refuse("{} {}s are more than the limit of {}", items.size(), role, limit);
    for (const Item& item : items) {
      if (const auto flaw = why_not_a_name(item.name)) {
        refuse("{} name {} {}", role, quoted(item.name), *flaw);
      }
      if (std::ranges::find(taken, item.name) != taken.end()) {
        refuse("{} name '{}' is in use already", role, item.name);
      }
      taken.push_back(item.name);
      if (item.type) traits_of(*item.type);
    }
  }

  [[nodiscard]] std::vector<std::string_view> parameters_and(
      std::vector<std::string_view> names) const {
    for (const Parameter& parameter : source_.parameters) names.push_back(parameter.name);
    return names;
  }

  // Text from a file may have a byte-order mark and CRLF. Neither should make another kernel.
  void clean_texts() const {
    std::size_t bytes = 0;
    for (const std::string* text : texts()) bytes += text->size();
    if (bytes > kMaxSourceBytes)
      refuse("{} bytes of source are more than the limit of 1 MiB", bytes);
    for (std::string* text : texts()) {
      if (text->find('\0') != std::string::npos) refuse("its source holds a NUL byte; use UTF-8");
      std::string clean;
      for (std::size_t i = text->starts_with("\xef\xbb\xbf") ? 3 : 0; i < text->size(); ++i) {
        if ((*text)[i] == '\r' && (*text)[i + 1] == '\n') continue;
        clean += (*text)[i] == '\r' ? '\n' : (*text)[i];
      }
      *text = clean.find_first_not_of(" \t\n") == std::string::npos ? "" : clean;
    }
  }

  void set_key() const {
    std::vector<std::string> parts{fmt::format("{} {} {} {}", source_.commutative,
                                               definition_.is_predicate,
                                               definition_.store_sees_inputs, source_.exact)};
    const auto add_fields = [&](const auto& fields) {
      std::string& part = parts.emplace_back();
      for (const auto& field : fields) {
        part += fmt::format("{} {};", field.type ? name_of(*field.type) : "T", field.name);
      }
    };
    for (const auto* fields : {&source_.state, &source_.inputs, &source_.outputs, &source_.seeds}) {
      add_fields(*fields);
    }
    add_fields(source_.parameters);
    for (const std::string* text : texts()) parts.push_back(*text);
    const std::vector<std::string_view> views(parts.begin(), parts.end());
    runtime::digest_of_parts(views).copy(definition_.key.data(), definition_.key.size());
  }

 private:
  [[nodiscard]] std::array<std::string*, 8> texts() const {
    return {&source_.identity,    &source_.combine, &source_.load, &source_.store,
            &source_.store_total, &source_.empty,   &source_.seed, &source_.helpers};
  }

  OpDefinition& definition_;
  OpSource& source_;
};

}  // namespace

std::string OpDefinition::title() const {
  return fmt::format("{} '{}'", is_predicate ? "predicate" : "operator", source.name);
}

OpDefinition define(OpSource given) {
  OpDefinition definition{.source = std::move(given)};
  OpSource& source = definition.source;
  const Checker checker(definition);
  checker.clean_texts();
  if (source.state.empty()) checker.refuse("its state has no field");
  checker.check_names(source.state, "field", kMaxStateBytes);
  if (const std::uint32_t bytes = struct_bytes(source.state, u8); bytes > kMaxStateBytes) {
    checker.refuse("a state of {} bytes is more than the limit of {}", bytes, kMaxStateBytes);
  }
  checker.require(source.identity, "identity");
  checker.require(source.combine, "combine");
  checker.check_names(source.parameters, "parameter", kMaxOperands, {"l", "r", "state", "index"});

  definition.store_sees_inputs = !source.inputs.empty();
  if (source.inputs.empty()) source.inputs = source.state;
  if (source.outputs.empty()) source.outputs = source.state;
  if (source.seeds.empty() && source.state.size() <= kMaxOperands) source.seeds = source.state;
  definition.takes_seed = !source.seeds.empty();
  // A name matters only where some text will see it.
  std::vector<std::string_view> beside_inputs;
  if (!source.load.empty()) beside_inputs = checker.parameters_and({"index"});
  if (!source.store.empty() && definition.store_sees_inputs) {
    beside_inputs = checker.parameters_and({"index", "state"});
  }
  checker.check_names(source.inputs, "input", kMaxOperands, beside_inputs);
  checker.check_names(source.outputs, "output", kMaxOperands);
  checker.check_names(
      source.seeds, "seed", kMaxOperands,
      source.seed.empty() ? std::vector<std::string_view>{} : checker.parameters_and({}));

  if (source.inputs.size() != source.state.size()) checker.require(source.load, "load");
  if (!source.seeds.empty() && source.seeds.size() != source.state.size()) {
    checker.require(source.seed, "seed");
  }
  for (const Field& output : source.outputs) {
    if (source.store.empty() && std::ranges::count(source.state, output.name, &Field::name) == 0) {
      checker.refuse("it needs `store`, since output '{}' is not a field of its state",
                     output.name);
    }
  }
  checker.set_key();
  return definition;
}

OpDefinition define(const PredicateSource& given) {
  OpDefinition definition{.source = {.name = given.name,
                                     .state = {{"kept", u64}},
                                     .inputs = given.inputs,
                                     .load = given.keep,
                                     .parameters = given.parameters,
                                     .helpers = given.helpers},
                          .is_predicate = true};
  const Checker checker(definition);
  checker.clean_texts();
  if (given.inputs.empty()) checker.refuse("it has no input");
  checker.require(definition.source.load, "keep");
  checker.check_names(given.parameters, "parameter", kMaxOperands, {"index"});
  checker.check_names(given.inputs, "input", kMaxOperands, checker.parameters_and({"index"}));
  checker.set_key();
  return definition;
}

DType type_of(const Field& field, DType accumulator) {
  return arithmetic_type(field.type.value_or(accumulator));
}

std::uint32_t struct_bytes(std::span<const Field> fields, DType accumulator) {
  std::uint32_t bytes = 0;
  std::uint32_t alignment = 1;
  for (const Field& field : fields) {
    const std::uint32_t size = traits_of(type_of(field, accumulator)).size;
    bytes = ((bytes + size - 1) & -size) + size;
    alignment = std::max(alignment, size);
  }
  return (bytes + alignment - 1) & -alignment;
}

}  // namespace warpfold::detail
