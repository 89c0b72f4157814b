pintail_module(cli pintail_cli_serve pintail_cli_import pintail_cli_logs pintail_cli_sql pintail_cli_backup
               pintail_cli_migrate)

add_executable(pintail main.c)
target_link_libraries(pintail PRIVATE pintail_cli)
install(TARGETS pintail)
