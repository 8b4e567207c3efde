# The two libraries that are made of warpfold_objects.

# What a host links: shared if BUILD_SHARED_LIBS is set, and else static.
add_library(warpfold $<TARGET_OBJECTS:warpfold_objects>)
add_library(warpfold::warpfold ALIAS warpfold)
# Releases keep the C API's ABI, but the C++ API's structs grow.
set_target_properties(warpfold PROPERTIES LINKER_LANGUAGE CXX VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_compile_features(warpfold PUBLIC cxx_std_20)
target_include_directories(warpfold PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/engine/include>")
target_link_libraries(warpfold PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
if(BUILD_SHARED_LIBS)
  # Queued work and captured graphs call back into the library, so it must never be unloaded.
  target_link_options(warpfold PRIVATE
    "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map" "LINKER:-z,nodelete")
  set_property(TARGET warpfold PROPERTY LINK_DEPENDS "${PROJECT_SOURCE_DIR}/cmake/exports.map")
else()
  # A C compiler does not link the C++ runtime by itself.
  set(WARPFOLD_CXX_RUNTIME ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
  list(FILTER WARPFOLD_CXX_RUNTIME INCLUDE REGEX "^((std)?c\\+\\+|m)$")
  foreach(library IN LISTS WARPFOLD_CXX_RUNTIME)
    target_link_libraries(warpfold INTERFACE $<$<LINK_LANGUAGE:C>:${library}>)
  endforeach()
endif()

# What the project's own programs link, since they use more than the API.
add_library(warpfold_core STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:warpfold_objects>)
set_target_properties(warpfold_core PROPERTIES LINKER_LANGUAGE CXX)
target_link_libraries(warpfold_core PUBLIC warpfold_internal)
