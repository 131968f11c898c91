add_library(nbtwin_verify OBJECT
  capture.cpp comparison.cpp joined_outputs.cpp judge.cpp list_state.cpp results.cpp stage_output.cpp watch.cpp)
target_link_libraries(nbtwin_verify PRIVATE nbtwin_flags nbtwin_fmt)
