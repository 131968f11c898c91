nbtwin_add_test(feature_tests
  SOURCES agreement.cpp bad_input.cpp batches.cpp c_api.cpp cells.cpp escapes.cpp features.cpp
          hard_inputs.cpp mixtures.cpp potentials.cpp properties.cpp steps.cpp
  LIBRARIES nbtwin_test_support)
if(NBTWIN_WITH_CUDA)
  target_sources(feature_tests PRIVATE device.cpp device_batches.cpp)
  target_link_libraries(feature_tests PRIVATE CUDA::cudart_static)
endif()
