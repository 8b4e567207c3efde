# `cmake --install`, for find_package(warpfold) and pkg-config.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_directory "${CMAKE_INSTALL_LIBDIR}/cmake/warpfold")
install(TARGETS warpfold EXPORT warpfold INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY engine/include/warpfold TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT warpfold NAMESPACE warpfold:: FILE warpfold-targets.cmake
  DESTINATION "${package_directory}")
write_basic_package_version_file(warpfold-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/warpfold-config.cmake "${PROJECT_BINARY_DIR}/warpfold-config-version.cmake"
  DESTINATION "${package_directory}")

# Its paths are relative to the file, so an installed tree can be moved.
file(RELATIVE_PATH include_from_lib "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
set(also_linked "")
if(NOT BUILD_SHARED_LIBS)
  foreach(library IN LISTS WARPFOLD_CXX_RUNTIME CMAKE_DL_LIBS ITEMS pthread)
    string(APPEND also_linked " -l${library}")
  endforeach()
endif()
configure_file(cmake/warpfold.pc.in warpfold.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/warpfold.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

if(TARGET warpfold_cli)
  install(TARGETS warpfold_cli)
endif()
