find_package(GTest REQUIRED CONFIG)
include(GoogleTest)

# nbtwin_add_test(<name> SOURCES <file>... [LIBRARIES <target>...] [PROPERTIES ...]) builds
# bin/<name>. CTest sees each of its cases by itself, so a case that skips is reported as skipped.
function(nbtwin_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;PROPERTIES")
  add_executable(${name} ${arg_SOURCES})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  set_target_properties(${name} PROPERTIES NBTWIN_PLAIN ON)
  # Test code takes far longer to optimise than to run.
  target_compile_options(${name} PRIVATE $<$<CONFIG:Release>:-O0>)
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} nbtwin_core GTest::gmock_main)
  if(NBTWIN_WITH_CUDA)
    add_dependencies(${name} nbtwin_cuda)
  endif()
  # Listed when the tests run: which SIMD levels exist depends on that machine.
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES LABELS ${name} TIMEOUT 600 ${arg_PROPERTIES})
endfunction()

foreach(folder support io cli conformance verify dynamics regression doctor c_api features fuzz)
  add_subdirectory(${folder})
endforeach()
if(TARGET nbtwin_mpi)
  add_subdirectory(mpi)
endif()
