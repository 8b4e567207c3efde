find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
  OPTIONAL_COMPONENTS ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)
# The C header of XLA's FFI is all that is taken from jaxlib.
execute_process(COMMAND "${Python_EXECUTABLE}" -c
  "import importlib.util as u; print(u.find_spec('jaxlib').submodule_search_locations[0])"
  OUTPUT_VARIABLE jaxlib OUTPUT_STRIP_TRAILING_WHITESPACE)
find_path(WARPFOLD_XLA_INCLUDE_DIR xla/ffi/api/c_api.h HINTS "${jaxlib}/include" NO_CACHE REQUIRED)

# nanobind uses the stable ABI from Python 3.12 on.
nanobind_add_module(warpfold_python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN warpfold
  convert.cpp engine.cpp module.cpp sources.cpp tensors.cpp xla.cpp)
target_include_directories(warpfold_python SYSTEM PRIVATE "${WARPFOLD_XLA_INCLUDE_DIR}")
set_target_properties(warpfold_python PROPERTIES OUTPUT_NAME _native)
target_link_libraries(warpfold_python PRIVATE warpfold_core)
warpfold_compile_by_folder(warpfold_python)
# Another module of the process may hold another release of the library.
target_link_options(warpfold_python PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")

install(TARGETS warpfold_python DESTINATION warpfold COMPONENT python EXCLUDE_FROM_ALL)
if(TARGET warpfold_cli)
  install(TARGETS warpfold_cli DESTINATION warpfold/bin COMPONENT python EXCLUDE_FROM_ALL)
endif()
