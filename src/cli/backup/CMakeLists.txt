pintail_module(cli_backup pintail_cli_client PkgConfig::jansson)
