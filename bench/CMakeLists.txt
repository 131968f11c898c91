find_package(benchmark REQUIRED)

add_executable(bench_stages features.cpp stages.cpp)
target_link_libraries(bench_stages PRIVATE nbtwin_dynamics benchmark::benchmark)
