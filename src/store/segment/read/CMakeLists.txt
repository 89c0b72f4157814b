pintail_module(store_segment_read pintail_store_segment PkgConfig::zstd)
set_source_files_properties(row_group.c PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
