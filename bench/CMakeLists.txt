# A folder includes only those before it, and src/.
add_subdirectory(workload) # Generates rows and OTLP requests from a seed.
add_subdirectory(harness)  # Holds the command line, interrupts, progress, samples and temporary folders.
add_subdirectory(results)  # Keeps what was measured as JSON, and prints it as tables and charts.
add_subdirectory(target)   # Starts, talks to and measures the server under test.
add_subdirectory(load)     # Sends the server requests at a given rate, and measures what ingest costs.
add_subdirectory(check)    # Checks the server's answers against the rows that it acknowledged.
add_subdirectory(pages)    # Lists and times the dashboard's pages.
add_subdirectory(scans)    # Lists the questions that read every row, and asks them of the server and of DuckDB.
add_subdirectory(commands) # Has one file for each command.

add_executable(pintail-bench main.c)
target_link_libraries(pintail-bench PRIVATE pintail_bench_commands)
install(TARGETS pintail-bench)
