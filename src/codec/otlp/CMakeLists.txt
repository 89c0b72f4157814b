pintail_module(codec_otlp pintail_codec_lines pintail_model_endpoints PkgConfig::deflate PkgConfig::zstd)
