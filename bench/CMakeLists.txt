add_subdirectory(workload)

pintail_module(bench pintail_workload pintail_codec_otlp pintail_http pintail_flatfile pintail_http_client PkgConfig::jansson duckdb)
add_executable(pintail-bench main.c)
target_link_libraries(pintail-bench PRIVATE pintail_bench)
install(TARGETS pintail-bench)
