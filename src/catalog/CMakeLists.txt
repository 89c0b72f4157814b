pintail_module(catalog pintail_flatfile pintail_model PkgConfig::jansson)
