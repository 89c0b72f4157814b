pintail_module(cli_client pintail_base PkgConfig::curl)
