nbtwin_add_test(io_tests SOURCES
  damage_test.cpp gro_test.cpp mdp_test.cpp physics_test.cpp preprocessor_test.cpp topology_test.cpp)
