pintail_module(http_client pintail_base PkgConfig::curl)
