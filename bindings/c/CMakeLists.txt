add_library(nbtwin_c OBJECT nbtwin.cpp values.cpp)
target_link_libraries(nbtwin_c PRIVATE nbtwin_flags)
