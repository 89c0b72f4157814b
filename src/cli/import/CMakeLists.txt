pintail_module(cli_import pintail_cli_client pintail_codec_otlp PkgConfig::zlib PkgConfig::zstd)
