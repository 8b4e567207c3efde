# Compiles a target's files a folder at a time. Most of a file's cost is in the headers and the
# templates that its neighbours use too. So names that are private to a file must differ in a folder.
function(warpfold_compile_by_folder target)
  # A long folder is cut into parts, which keeps all cores busy and an edit quick to rebuild.
  set(most_files 14)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source OUTPUT_VARIABLE path)
    cmake_path(RELATIVE_PATH path BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
    cmake_path(GET path PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "${folder}" folder)
    math(EXPR part "(0${files_of_${folder}}) / ${most_files}")
    math(EXPR files_of_${folder} "0${files_of_${folder}} + 1")
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${folder}_${part})
  endforeach()
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ${WARPFOLD_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
endfunction()
