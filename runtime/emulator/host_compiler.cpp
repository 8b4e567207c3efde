#include "runtime/emulator/host_compiler.h"

#include <sys/utsname.h>

#include <sstream>

#include "runtime/environment.h"
#include "runtime/fail.h"
#include "runtime/files.h"
#include "runtime/process.h"

namespace warpfold::runtime {
namespace {

std::vector<std::string> compile_options() {
  std::vector<std::string> options{"-std=c++20",
                                   "-O1",
                                   "-shared",
                                   "-fPIC",
                                   "-fvisibility=hidden",
                                   "-fno-exceptions",
                                   "-fno-strict-aliasing",
                                   "-ffp-contract=off",
                                   "-fwrapv",
                                   "-nostdinc",
                                   "-nodefaultlibs",
                                   "-lm",
                                   "-lc"};
  const std::optional<std::string> more = environment("WARPFOLD_CXXFLAGS");
  // What a sanitizer's code calls is in the host program.
  if (!more) options.emplace_back("-Wl,--no-undefined");
  std::istringstream words(more.value_or(""));
  for (std::string word; words >> word;) options.push_back(word);
  return options;
}

}  // namespace

HostCompiler::HostCompiler()
    : program_(environment("WARPFOLD_CXX").value_or("c++")), options_(compile_options()) {
  std::string problem = program_ + " --version printed nothing";
  try {
    const std::string output = run_process({program_, "--version"}).output;
    version_ = output.substr(0, output.find('\n'));
  } catch (const Error& error) {
    problem = error.what();
  }
  if (version_.empty()) {
    fail(ErrorCode::kNoCompiler,
         "the emulator needs a C++20 compiler ({}); install g++, or name one in WARPFOLD_CXX",
         problem);
  }
  // Its default refuses a fold over more than 256 elements.
  if (version_.find("clang") != std::string::npos) options_.emplace_back("-fbracket-depth=8192");
}

Recipe HostCompiler::recipe(int /*architecture*/) const {
  // Machines with different processors may share a cache.
  utsname system{};
  ::uname(&system);
  return {fmt::format("{} on {}", version_, static_cast<const char*>(system.machine)),
          std::string(kEmulatorTarget), options_};
}

Binary HostCompiler::compile(const Stub& source, const Recipe& recipe) const {
  const TemporaryDirectory directory;
  std::error_code ignored;  // the write that follows reports it
  for (const Header& header : embedded_headers()) {
    const std::filesystem::path path = directory.path() / header.name;
    std::filesystem::create_directories(path.parent_path(), ignored);
    write_file_atomically(path, {header.text});
  }
  const std::filesystem::path stub = directory.path() / "kernel.cpp";
  const std::filesystem::path object = directory.path() / "kernel.so";
  write_file_atomically(stub, {source.text});

  std::vector<std::string> command{program_, "-I", directory.path(), stub, "-o", object};
  command.insert(command.end(), recipe.options.begin(), recipe.options.end());
  const ProcessResult result = run_process(command);
  if (result.exit_code != 0 || !std::filesystem::exists(object, ignored)) {
    fail(ErrorCode::kCompileFailed, "{} cannot compile {} for the emulator:\n{}", program_,
         source.description, result.errors);
  }
  InputFile file(object);
  return {file.read(file.size())};
}

}  // namespace warpfold::runtime
