# Run with -P. Writes OUTPUT, a C++ file that holds every .cuh file under DIRECTORY as a string,
# and a hash of them all for the cache's keys.
file(GLOB_RECURSE names RELATIVE "${DIRECTORY}" "${DIRECTORY}/*.cuh")
list(SORT names)
set(entries "")
foreach(name IN LISTS names)
  file(READ "${DIRECTORY}/${name}" text)
  string(APPEND entries "    {\"${name}\", R\"wf_embedded(${text})wf_embedded\"},\n")
endforeach()
string(SHA256 digest "${entries}")
file(WRITE "${OUTPUT}" "// Generated from templates/ by cmake/embed_templates.cmake.
#include \"runtime/compiler.h\"

std::span<const warpfold::runtime::Header> warpfold::runtime::embedded_headers() {
  static constexpr Header kHeaders[] = {
${entries}  };
  return kHeaders;
}

std::string_view warpfold::runtime::embedded_templates_digest() { return \"${digest}\"; }
")
