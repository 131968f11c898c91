# Only compiled, so that it stays in step with the readers. scripts/fuzz builds it with libFuzzer.
add_library(fuzz_readers OBJECT readers.cpp)
target_include_directories(fuzz_readers PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fuzz_readers PRIVATE nbtwin_flags)
target_compile_options(fuzz_readers PRIVATE -O0)
set_target_properties(fuzz_readers PROPERTIES NBTWIN_PLAIN ON)
