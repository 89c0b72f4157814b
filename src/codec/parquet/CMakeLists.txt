pintail_module(codec_parquet pintail_base PkgConfig::zstd)
