pintail_module(codec_prometheus pintail_codec_otlp PkgConfig::snappy PkgConfig::zstd)
