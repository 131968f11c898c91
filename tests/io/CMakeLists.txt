nbtwin_add_test(io_tests SOURCES
  damage_test.cpp gro_test.cpp mdp_test.cpp physics_test.cpp preprocessor_test.cpp topology_test.cpp)
target_sources(io_tests PRIVATE coordinates_test.cpp tpr_test.cpp)
set_property(SOURCE coordinates_test.cpp tpr_test.cpp PROPERTY COMPILE_DEFINITIONS
  NBTWIN_GROMACS_FILES="${CMAKE_CURRENT_SOURCE_DIR}/tpr")
