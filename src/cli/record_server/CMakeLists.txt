pintail_module(cli_record_server pintail_cli_command pintail_flatfile pintail_server)

add_executable(pintail-records main.c)
target_link_libraries(pintail-records PRIVATE pintail_cli_record_server)
install(TARGETS pintail-records)
