# `cmake --install`, for find_package(warpfold).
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
if(TARGET warpfold_cli)
  install(TARGETS warpfold_cli)
endif()
