pintail_module(store_sqlite_db pintail_store PkgConfig::sqlite PkgConfig::zstd)
