pintail_module(codec_parquet pintail_base PkgConfig::deflate PkgConfig::zstd)
# At -O2 alone, GCC leaves a loop scalar unless it knows the count of its turns.
set_source_files_properties(decode.c values.c PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
