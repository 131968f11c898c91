# Trajectories are part of the tool, not of the library.
add_library(nbtwin_trajectory STATIC dhdl.cpp energy_table.cpp reader.cpp trr_writer.cpp xtc_decoder.cpp)
target_link_libraries(nbtwin_trajectory PUBLIC nbtwin_core)
