pintail_module(alerts_channels pintail_alerts_rules PkgConfig::curl PkgConfig::openssl)
