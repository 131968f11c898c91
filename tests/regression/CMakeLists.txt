nbtwin_add_test(regression_tests
  SOURCES cases.cpp pins.cpp planted_faults.cpp runner.cpp tool.cpp ../cli/tool.cpp
  LIBRARIES nbtwin_regression nbtwin_test_support nlohmann_json::nlohmann_json)
target_compile_definitions(regression_tests PRIVATE
  NBTWIN_REGRESSION_FILES="${PROJECT_SOURCE_DIR}/regressiontests")
add_dependencies(regression_tests nbtwin_cli)
# These visit all pairs themselves.
set_property(SOURCE cases.cpp planted_faults.cpp PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
