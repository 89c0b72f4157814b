# Finds the libraries that scripts/setup installs, and gives each a target.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
if(PINTAIL_SMALL)
    set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
    pkg_search_module(uv REQUIRED IMPORTED_TARGET libuv-static libuv)
else()
    pkg_check_modules(uv REQUIRED IMPORTED_TARGET libuv)
endif()
pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2)
pkg_check_modules(openssl REQUIRED IMPORTED_TARGET openssl>=3)
pkg_check_modules(deflate REQUIRED IMPORTED_TARGET libdeflate)
pkg_check_modules(zlib REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(snappy REQUIRED IMPORTED_TARGET snappy)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)
pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET sqlite3)

# RE2 is built in, since its shared library hides the hooks through which a match is stopped. Its calls of
# `operator new` go through re2_bridge.cc for the same purpose.
pkg_check_modules(re2 REQUIRED re2)
find_library(RE2_ARCHIVE libre2.a HINTS ${re2_LIBRARY_DIRS} REQUIRED)
list(REMOVE_ITEM re2_LIBRARIES re2)
add_library(re2 STATIC IMPORTED)
set_target_properties(re2 PROPERTIES
    IMPORTED_LOCATION ${RE2_ARCHIVE}
    INTERFACE_INCLUDE_DIRECTORIES "${re2_INCLUDE_DIRS}"
    INTERFACE_LINK_OPTIONS LINKER:--wrap=_Znwm
    INTERFACE_LINK_LIBRARIES "${re2_LIBRARIES}")

set(deps ${PROJECT_SOURCE_DIR}/.deps)

if(PINTAIL_SMALL)
    # An archive does not say what it needs.
    target_link_libraries(PkgConfig::sqlite INTERFACE m)
    add_library(PkgConfig::curl INTERFACE IMPORTED)
else()
    pkg_check_modules(curl REQUIRED IMPORTED_TARGET libcurl>=7.80)
    find_path(DUCKDB_INCLUDE_DIR duckdb.h HINTS $ENV{DUCKDB_ROOT}/include ${deps}/duckdb/include REQUIRED)
    find_library(DUCKDB_LIBRARY duckdb HINTS $ENV{DUCKDB_ROOT}/lib ${deps}/duckdb/lib REQUIRED)
    add_library(duckdb SHARED IMPORTED)
    set_target_properties(duckdb PROPERTIES
        IMPORTED_LOCATION ${DUCKDB_LIBRARY}
        INTERFACE_INCLUDE_DIRECTORIES ${DUCKDB_INCLUDE_DIR})
    install(FILES ${DUCKDB_LIBRARY} DESTINATION lib/pintail)
endif()

if(EXISTS ${deps}/llhttp)
    add_library(llhttp STATIC ${deps}/llhttp/api.c ${deps}/llhttp/http.c ${deps}/llhttp/llhttp.c)
    target_include_directories(llhttp SYSTEM PUBLIC ${deps}/llhttp)
    target_compile_definitions(llhttp PUBLIC LLHTTP_STRICT_MODE=1)
else()
    pkg_check_modules(llhttp REQUIRED IMPORTED_TARGET GLOBAL libllhttp)
    add_library(llhttp ALIAS PkgConfig::llhttp)
endif()
