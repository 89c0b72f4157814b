# What is installed beside the programs. The manual keeps its layout, and so its links.
install(FILES ../README.md ../CHANGELOG.md ../CONTRIBUTING.md ../SECURITY.md ../LICENSE TYPE DOC)
install(DIRECTORY ../docs TYPE DOC)
install(FILES pintail.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
foreach(program pintail-bench pintail-records)
    file(CONFIGURE OUTPUT ${program}.1 CONTENT ".so man1/pintail.1\n")
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${program}.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endforeach()
