pintail_module(server_cluster pintail_accounts PkgConfig::curl)
