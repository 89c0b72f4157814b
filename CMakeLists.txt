cmake_minimum_required(VERSION 3.21)
project(pintail VERSION 0.1.0 LANGUAGES C CXX) # The only C++ is the bridge to RE2.

set(PINTAIL_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")
option(PINTAIL_TESTS "Build the tests" OFF)
option(PINTAIL_FUZZ "Build the fuzzers, which takes clang" OFF)
option(PINTAIL_SMALL "Build one static program with SQLite alone, without DuckDB and libcurl" OFF)
option(PINTAIL_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
# Assertions guard stored data, so they stay on in a release. Line tables serve profiles and backtraces.
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1")
set(CMAKE_C_FLAGS_DEBUG "-O1 -g1") # Enough for the sanitizers' reports, and much quicker to build.
set(CMAKE_CXX_FLAGS_RELEASE ${CMAKE_C_FLAGS_RELEASE})
set(CMAKE_CXX_FLAGS_DEBUG ${CMAKE_C_FLAGS_DEBUG})

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
if(PINTAIL_SMALL)
    add_compile_definitions(PINTAIL_SMALL=1)
    add_link_options(-static -s LINKER:--gc-sections)
else()
    set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib/pintail")
endif()
# Only the small build needs these. With the same options in both, a compiler cache gives it the full build's objects.
add_compile_options(-ffunction-sections -fdata-sections)
# An RPATH, unlike a RUNPATH, also serves the libraries' own needs, which the tarball carries too.
add_link_options(LINKER:--disable-new-dtags LINKER:-z,relro,-z,now)

add_compile_definitions(_GNU_SOURCE PINTAIL_VERSION="${PROJECT_VERSION}")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    # It needs no new instruction. Tuned for no processor, GCC clears each row with `rep stos`, which is slow to start.
    add_compile_options(-mtune=skylake)
endif()
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_COMPILER_VERSION MATCHES "^12\\.[012]\\.")
    # These versions, Debian 12's among them, can overwrite the flags between a comparison and its conditional moves
    # when they make several assignments free of branches (GCC bug 106590). This limits them to one assignment.
    add_compile_options(--param=max-rtl-if-conversion-insns=1)
endif()
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wformat=2 -Wvla
                    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>"
                    -Wno-missing-field-initializers -fno-math-errno -ffp-contract=off)
if(PINTAIL_WERROR)
    add_compile_options(-Werror)
endif()
if(PINTAIL_SANITIZE)
    add_compile_options(-fsanitize=${PINTAIL_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${PINTAIL_SANITIZE})
endif()

# pintail_module(NAME DEPENDENCY...): the C files of the current folder as the library pintail_NAME. A main.c is left
# for a program of its own. In the small build, an absent.c takes the place of all the other files of its folder.
function(pintail_module name)
    file(GLOB sources CONFIGURE_DEPENDS *.c)
    list(FILTER sources EXCLUDE REGEX "/main\\.c$")
    file(GLOB stub absent.c)
    if(stub AND PINTAIL_SMALL)
        set(sources ${stub})
    elseif(stub)
        list(REMOVE_ITEM sources ${stub})
        add_library(pintail_${name}_absent OBJECT ${stub}) # Only so that it is compiled and linted.
        target_link_libraries(pintail_${name}_absent PRIVATE pintail_${name})
    endif()
    add_library(pintail_${name} STATIC ${sources})
    target_include_directories(pintail_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
    target_link_libraries(pintail_${name} PUBLIC ${ARGN})
endfunction()

# A folder includes only those before it; scripts/check-layers holds the sources to this list.
set(PINTAIL_LAYERS
    base
    model model/endpoints model/exceptions model/prefilter model/filter model/block model/views
    http http/client
    flatfile
    codec/parquet codec/lines codec/otlp codec/prometheus
    catalog
    store store/summary store/console
          store/segment store/segment/write store/segment/read store/segment/compact
          store/console/duckdb store/native/wal store/native
          store/console/sqlite store/sqlite/db store/sqlite/part store/sqlite/write store/sqlite
          store/clickhouse/db store/clickhouse/write store/clickhouse/read store/clickhouse
    query query/scan query/metrics query/issues query/pages query/traces query/export
    api
    accounts
    alerts/config alerts/rules alerts/channels alerts/evaluation alerts/kinds
           alerts/settings alerts/state alerts/runtime alerts/routes alerts
    ingest/nesting ingest
    server/cluster server
    cli/command cli/client
        cli/synthetic cli/demo cli/serve cli/import cli/logs cli/sql cli/backup cli/migrate cli/record_server
        cli)
if(PINTAIL_SMALL)
    list(FILTER PINTAIL_LAYERS EXCLUDE REGEX
         "^(codec/parquet|store/(segment|console/duckdb|native|clickhouse)|cli/record_server)")
endif()
foreach(layer IN LISTS PINTAIL_LAYERS)
    if(EXISTS ${PROJECT_SOURCE_DIR}/src/${layer}/CMakeLists.txt)
        add_subdirectory(src/${layer})
    endif()
endforeach()
add_subdirectory(ui)
if(PINTAIL_SMALL)
    return()
endif()
if(EXISTS ${PROJECT_SOURCE_DIR}/bench/CMakeLists.txt)
    add_subdirectory(bench)
endif()
add_subdirectory(packaging)

if(PINTAIL_TESTS)
    enable_testing()
    add_subdirectory(tests/unit)
    add_subdirectory(tests/clock)
    add_subdirectory(tests/doomed)
    add_subdirectory(tests/clickhouse)
endif()
if(PINTAIL_TESTS OR PINTAIL_FUZZ)
    add_subdirectory(tests/fuzz)
endif()
