// Turns a compiler's log into a message about the user's own lines.
#include <algorithm>
#include <charconv>
#include <vector>

#include "engine/codegen/stub.h"
#include "engine/codegen/stub_parts.h"
#include "engine/op/tokens.h"

namespace warpfold::detail {
namespace {

// Later errors mostly follow from these.
constexpr std::size_t kMaxErrors = 5;
constexpr std::size_t kMaxShownBytes = 300;

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    lines.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

struct Source {
  std::string label;  // as the compiler knows it
  std::string shown;
  std::string_view text;
};

using Sources = std::vector<Source>;

void add_texts(Sources& texts, const OpDefinition& op, std::string_view scope = "",
               std::string_view owner = "") {
  const OpSource& source = op.source;
  for (const auto& [name, text] : {std::pair{"helpers", &source.helpers},
                                   {"identity", &source.identity},
                                   {"combine", &source.combine},
                                   {op.is_predicate ? "keep" : "load", &source.load},
                                   {"store", &source.store},
                                   {"store_total", &source.store_total},
                                   {"empty", &source.empty},
                                   {"seed", &source.seed},
                                   {"vjp.combine", &source.vjp.combine},
                                   {"vjp.load", &source.vjp.load},
                                   {"vjp.store", &source.vjp.store},
                                   {"vjp.store_total", &source.vjp.store_total},
                                   {"vjp.add", &source.vjp.add}}) {
    texts.push_back({fmt::format("{}{}", scope, name), fmt::format("{}{}", name, owner), *text});
  }
}

// A compiler notices a missing brace only in some later part.
std::string unbalanced_parts(const Sources& texts) {
  std::string notes;
  for (const auto& [label, shown, text] : texts) {
    const Tokens tokens(text);
    const std::size_t opened = tokens.count("{");
    const std::size_t closed = tokens.count("}");
    if (opened != closed) notes += fmt::format("\n{} has {} {{ but {} }}", shown, opened, closed);
  }
  return notes;
}

// The structs have other names in the stub, to keep clear of the user's.
std::string in_users_terms(std::string_view message) {
  std::string text(message.substr(0, kMaxShownBytes));
  for (const auto& [from, to] :
       {std::pair<std::string_view, std::string_view>{"warpfold_operator::", ""},
        {"warpfold::device::", ""},
        {"library::", ""},
        {"given::", ""},
        {"exposed::", ""},
        {"_Wf_finish", "store"},
        {"_Wf_", ""},
        {"_State", "State"},
        {"_Inputs", "Inputs"},
        {"_Result", "Outputs"},
        {"_Outputs", "Outputs"}}) {
    for (std::size_t at = text.find(from); at != std::string::npos;
         at = text.find(from, at + to.size())) {
      text.replace(at, from.size(), to);
    }
  }
  return text;
}

struct LogPlace {
  const Source* part;
  std::size_t line;
};

std::optional<LogPlace> place_in(const Sources& texts, std::string_view label,
                                 std::string_view number) {
  const auto part = std::ranges::find(texts, label, &Source::label);
  LogPlace place{nullptr, 0};
  std::from_chars(number.data(), number.data() + number.size(), place.line);
  if (part == texts.end() || part->text.empty() || place.line == 0) return std::nullopt;
  place.part = &*part;
  return place;
}

// NVRTC starts a line with "combine(2): ", and a host compiler with "combine:2:7: ".
std::optional<LogPlace> place_at_start(const Sources& texts, std::string_view line) {
  const std::size_t end = line.find_first_of("(:");
  if (end == std::string_view::npos) return std::nullopt;
  return place_in(texts, line.substr(0, end), line.substr(end + 1));
}

// NVRTC ends each step of an instantiation with "at line 2 of combine".
std::optional<LogPlace> place_at_end(const Sources& texts, std::string_view line) {
  constexpr std::string_view kAt = " at line ";
  const std::size_t at = line.rfind(kAt);
  if (at == std::string_view::npos) return std::nullopt;
  return place_in(texts, line.substr(line.rfind(' ') + 1), line.substr(at + kAt.size()));
}

std::optional<std::string_view> error_in(std::string_view line) {
  const std::size_t error = line.find(" error");
  const std::size_t message = line.find(": ", error);
  if (message == std::string_view::npos || line.starts_with(' ') ||
      line.substr(0, error).find("warning") != std::string_view::npos ||
      line.find_first_of("(:") > error) {
    return std::nullopt;
  }
  return line.substr(message + 2);
}

// An error inside a template or a macro belongs to the user's line that called for it. For a
// template a host compiler names that line before the error, and NVRTC after it.
std::optional<LogPlace> caller_of(const Sources& texts, const std::vector<std::string_view>& lines,
                                  std::size_t error) {
  for (std::size_t i = error + 1; i < lines.size() && !error_in(lines[i]); ++i) {
    const bool is_macro = lines[i].find("in expansion of macro") != std::string_view::npos;
    if (const auto place = (is_macro ? place_at_start : place_at_end)(texts, lines[i]))
      return place;
  }
  std::optional<LogPlace> innermost;
  for (std::size_t next = error; next != 0 && !error_in(lines[next - 1]); --next) {
    if (lines[next - 1].find(" required from ") == std::string_view::npos) continue;
    if (const auto place = place_at_start(texts, lines[next - 1])) innermost = place;
  }
  return innermost;
}

std::string show(const LogPlace& place, std::string_view message) {
  // An error that shows only at the closing brace belongs to the last line.
  const std::vector<std::string_view> lines = lines_of(place.part->text);
  const std::size_t number = std::min(place.line, lines.size());
  return fmt::format("\n{}, line {}: {}\n{:5} | {}", place.part->shown, number,
                     in_users_terms(message), number, lines[number - 1].substr(0, kMaxShownBytes));
}

std::optional<std::string> explain(const std::string& title, const Sources& texts,
                                   std::string_view log) {
  std::vector<std::string> errors;
  const std::vector<std::string_view> lines = lines_of(log);
  for (std::size_t i = 0; i < lines.size() && errors.size() < kMaxErrors; ++i) {
    const std::optional<std::string_view> message = error_in(lines[i]);
    if (!message) continue;
    std::optional<LogPlace> place = place_at_start(texts, lines[i]);
    if (!place) place = caller_of(texts, lines, i);
    if (!place) continue;
    const std::string error = show(*place, *message);
    if (std::ranges::count(errors, error) == 0) errors.push_back(error);
  }
  const std::string unbalanced = unbalanced_parts(texts);
  if (errors.empty() && unbalanced.empty()) return std::nullopt;
  std::string message = title + " does not compile:" + unbalanced;
  for (const std::string& error : errors) message += error;
  return message;
}

std::optional<std::string> explain_failure(const OpDefinition& op, std::string_view log) {
  Sources texts;
  add_texts(texts, op);
  return explain(op.title(), texts, log);
}

std::optional<std::string> explain_failure(const Program& program, std::string_view log) {
  Sources texts{{"helpers", "helpers", program.source.helpers}};
  for (const Part* part : program.parts()) texts.push_back({part->label, part->shown, part->text});
  for (std::size_t i = 0; i < program.reductions.size(); ++i) {
    const ProgramReduction& reduction = program.reductions[i];
    add_texts(texts, reduction.op(), reduction_scope(i),
              fmt::format(" of reduction '{}'", reduction.given.name));
  }
  std::optional<std::string> message = explain(program.title(), texts, log);
  // Compilers name a word that is not declared in one of these ways.
  for (const char* lacks_type : {"\"T\" is undefined", "T' was not", "T’ was not", "T' does not",
                                 "T’ does not", "name 'T'", "identifier 'T'"}) {
    if (!message || message->find(lacks_type) == std::string::npos) continue;
    return *message +
           "\nT has no type, since the arrays without one are missing or differ in kind; declare "
           "their types, or pass {\"T\", type}";
  }
  return message;
}

}  // namespace

Error explained(const Error& error, std::string_view call, const Blueprint& kernel) {
  if (error.code() != ErrorCode::kCompileFailed) return error;
  const std::optional<std::string> message = kernel.op
                                                 ? explain_failure(kernel.op->text(), error.what())
                                                 : explain_failure(*kernel.program, error.what());
  return message ? Error(error.code(), fmt::format("{}: {}", call, *message)) : error;
}

}  // namespace warpfold::detail
