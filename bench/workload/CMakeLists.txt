pintail_module(workload pintail_cli_synthetic)
target_include_directories(pintail_workload PUBLIC ${PROJECT_SOURCE_DIR}/bench)
