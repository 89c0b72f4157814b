pintail_module(base Threads::Threads m PkgConfig::xxhash PkgConfig::utf8proc)
target_sources(pintail_base PRIVATE re2_bridge.cc)
target_link_libraries(pintail_base PRIVATE re2)
