nbtwin_add_test(cli_tests
  SOURCES forces_test.cpp options_test.cpp outputs_test.cpp replay_test.cpp rerun_test.cpp tool.cpp
          xtc_test.cpp
  LIBRARIES nbtwin_trajectory nlohmann_json::nlohmann_json)
target_compile_definitions(cli_tests PRIVATE
  NBTWIN_EXAMPLES="${PROJECT_SOURCE_DIR}/examples" NBTWIN_TEST_FILES="${CMAKE_CURRENT_SOURCE_DIR}")
add_dependencies(cli_tests nbtwin_cli)
