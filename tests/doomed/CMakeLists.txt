# The record server, which a test can have killed while a file is being replaced.
add_executable(pintail-records-doomed ${PROJECT_SOURCE_DIR}/src/cli/record_server/main.c doomed_rename.c)
target_link_libraries(pintail-records-doomed PRIVATE pintail_cli_record_server)
target_link_options(pintail-records-doomed PRIVATE -Wl,--wrap=rename)
