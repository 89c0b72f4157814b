pintail_module(cli_serve pintail_cli_command pintail_cli_demo pintail_server pintail_store_sqlite)
if(NOT PINTAIL_SMALL)
    target_link_libraries(pintail_cli_serve PUBLIC pintail_store_native pintail_store_clickhouse)
endif()
