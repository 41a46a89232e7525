# What is installed beside the binary, and the packages that `cpack` makes of it all.

# The manual is the binary's own --help, so it can be made only where the binary runs.
if(NOT CMAKE_CROSSCOMPILING)
  set(manual ${PROJECT_BINARY_DIR}/covfarm.1)
  add_custom_command(OUTPUT ${manual}
                     COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/packaging/write-manual
                             $<TARGET_FILE:covfarm> ${manual}
                     DEPENDS covfarm packaging/write-manual packaging/manual-end.roff VERBATIM)
  add_custom_target(manual ALL DEPENDS ${manual})
  install(FILES ${manual} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

install(FILES packaging/completion.bash RENAME covfarm
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(PROGRAMS covfarm-nightly TYPE BIN)
install(DIRECTORY systemd/ DESTINATION lib/systemd/system PATTERN *.conf EXCLUDE)
install(FILES systemd/users.conf RENAME covfarm.conf DESTINATION lib/sysusers.d)
install(DIRECTORY ci kubernetes slurm DESTINATION ${CMAKE_INSTALL_DATADIR}/covfarm)
install(DIRECTORY ../docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR})
include(packaging/licences.cmake)
# CMake ends each installation by writing this file. After one under sudo it is root's, and cpack
# or an installation for one's own account would fail there.
install(CODE "file(REMOVE [[${PROJECT_BINARY_DIR}/install_manifest.txt]])")

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "covfarm maintainers")
set(CPACK_PACKAGE_DESCRIPTION "A coordinator shards a test suite over workers, which run it against
programs built with LLVM's instrumentation and stream their counters back,
for one .profdata.")
set(CPACK_PACKAGE_FILE_NAME covfarm-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "bubblewrap, python3")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "git, llvm, slurm-client")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/packaging/postinst
                                       ${CMAKE_CURRENT_SOURCE_DIR}/packaging/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
