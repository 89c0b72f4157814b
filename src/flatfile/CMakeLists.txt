pintail_module(flatfile pintail_base PkgConfig::sqlite)
