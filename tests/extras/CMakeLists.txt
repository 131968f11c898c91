nbtwin_add_test(extras_tests
  SOURCES agreement.cpp bad_input.cpp c_api.cpp features.cpp hard_inputs.cpp mixtures.cpp
          properties.cpp steps.cpp
  LIBRARIES nbtwin_test_support)
if(NBTWIN_WITH_CUDA)
  target_sources(extras_tests PRIVATE device.cpp)
  target_link_libraries(extras_tests PRIVATE CUDA::cudart_static)
endif()
