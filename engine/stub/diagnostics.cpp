#include "engine/stub/diagnostics.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <vector>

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

std::array<std::pair<std::string_view, const std::string*>, 8> parts_of(const OpDefinition& op) {
  const OpSource& source = op.source;
  return {{{"helpers", &source.helpers},
           {"identity", &source.identity},
           {"combine", &source.combine},
           {op.is_predicate ? "keep" : "load", &source.load},
           {"store", &source.store},
           {"store_total", &source.store_total},
           {"empty", &source.empty},
           {"seed", &source.seed}}};
}

const std::string* text_of_part(const OpDefinition& op, std::string_view part) {
  for (const auto& [name, text] : parts_of(op)) {
    if (part == name && !text->empty()) return text;
  }
  return nullptr;
}

// A compiler notices a missing brace only in some later part.
std::string unbalanced_parts(const OpDefinition& op) {
  std::string notes;
  for (const auto& [name, text] : parts_of(op)) {
    const auto opened = std::ranges::count(*text, '{');
    const auto closed = std::ranges::count(*text, '}');
    if (opened != closed) notes += fmt::format("\n{} has {} {{ but {} }}", name, opened, closed);
  }
  return notes;
}

// The structs have other names in the stub, to keep clear of the user's.
std::string in_users_terms(std::string_view message) {
  std::string text(message.substr(0, kMaxShownBytes));
  for (const auto& [from, to] :
       {std::pair<std::string_view, std::string_view>{"warpfold_operator::", ""},
        {"warpfold::device::", ""},
        {"given::", ""},
        {"_Wf_finish", "store"},
        {"_Wf_", ""},
        {"_State", "State"},
        {"_Result", "Outputs"},
        {"_Outputs", "Outputs"}}) {
    for (std::size_t at = text.find(from); at != std::string::npos;
         at = text.find(from, at + to.size())) {
      text.replace(at, from.size(), to);
    }
  }
  return text;
}

// NVRTC writes "combine(2): error: ...", and a host compiler "combine:2:7: error: ...".
std::optional<std::string> explain_line(const OpDefinition& op, std::string_view line) {
  const std::size_t name_end = line.find_first_of("(:");
  const std::size_t error = line.find(" error");
  if (name_end == std::string_view::npos || error == std::string_view::npos) return std::nullopt;
  const std::string_view part = line.substr(0, name_end);
  const std::string* text = text_of_part(op, part);
  const std::size_t message = line.find(": ", error);
  if (text == nullptr || message == std::string_view::npos ||
      line.substr(0, error).find("warning") != std::string_view::npos) {
    return std::nullopt;
  }
  std::size_t number = 1;
  std::from_chars(line.data() + name_end + 1, line.data() + error, number);
  // An error that shows only at the closing brace belongs to the last line.
  const std::vector<std::string_view> lines = lines_of(*text);
  number = std::clamp<std::size_t>(number, 1, lines.size());
  return fmt::format("\n{}, line {}: {}\n{:5} | {}", part, number,
                     in_users_terms(line.substr(message + 2)), number,
                     lines[number - 1].substr(0, kMaxShownBytes));
}

}  // namespace

std::optional<std::string> explain_failure(const OpDefinition& op, std::string_view log) {
  std::vector<std::string> errors;
  for (const std::string_view line : lines_of(log)) {
    const std::optional<std::string> error = explain_line(op, line);
    if (error && std::ranges::count(errors, *error) == 0) errors.push_back(*error);
    if (errors.size() == kMaxErrors) break;
  }
  const std::string unbalanced = unbalanced_parts(op);
  if (errors.empty() && unbalanced.empty()) return std::nullopt;
  std::string message = op.title() + " does not compile:" + unbalanced;
  for (const std::string& error : errors) message += error;
  return message;
}

}  // namespace warpfold::detail
