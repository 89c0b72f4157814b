pintail_module(cli pintail_server pintail_cli_demo pintail_cli_import pintail_cli_backup pintail_cli_migrate pintail_store_sqlite)
if(NOT PINTAIL_SMALL)
    target_link_libraries(pintail_cli PUBLIC pintail_store_native pintail_store_clickhouse)
endif()

add_executable(pintail main.c)
target_link_libraries(pintail PRIVATE pintail_cli)
install(TARGETS pintail)
