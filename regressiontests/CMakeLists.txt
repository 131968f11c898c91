# The pins are compiled in, so the installed tool needs no other file.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS pins.txt)
file(READ pins.txt pins)
configure_file(pins_text.cpp.in pins_text.cpp @ONLY)

set(runner pins.cpp runner.cpp staged_run.cpp suite.cpp trajectory.cpp)
list(TRANSFORM runner PREPEND ${PROJECT_SOURCE_DIR}/src/tool/check/)
add_library(nbtwin_regression STATIC cases.cpp ${CMAKE_CURRENT_BINARY_DIR}/pins_text.cpp ${runner})
target_link_libraries(nbtwin_regression PUBLIC nbtwin_core)

if(NBTWIN_TESTS)
  add_executable(nbtwin-pin pin.cpp)
  target_link_libraries(nbtwin-pin PRIVATE nbtwin_regression)
  set_source_files_properties(pin.cpp PROPERTIES COMPILE_DEFINITIONS
    NBTWIN_COMPILER="${CMAKE_CXX_COMPILER_ID}-${CMAKE_CXX_COMPILER_VERSION}")
endif()
