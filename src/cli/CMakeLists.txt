add_executable(nbtwin_cli
  bench.cpp check.cpp compare.cpp comparison_report.cpp devices.cpp doctor.cpp forces.cpp further_energies.cpp junit.cpp
  main.cpp md.cpp options.cpp replay.cpp report.cpp)
target_sources(nbtwin_cli PRIVATE force_file.cpp frames.cpp progress.cpp rerun.cpp)
set_target_properties(nbtwin_cli PROPERTIES OUTPUT_NAME nbtwin)
target_link_libraries(nbtwin_cli PRIVATE
  nbtwin_examination nbtwin_regression nbtwin_dynamics nbtwin_trajectory nbtwin_core
  CLI11::CLI11 nlohmann_json::nlohmann_json)
if(NBTWIN_WITH_CUDA)
  add_dependencies(nbtwin_cli nbtwin_cuda)
endif()
# Parsing and printing, where CLI11 and JSON take far longer to optimise or instrument than to run.
set_target_properties(nbtwin_cli PROPERTIES NBTWIN_PLAIN ON)
target_compile_options(nbtwin_cli PRIVATE $<$<CONFIG:Release>:-Og>)
set_property(SOURCE force_file.cpp forces.cpp rerun.cpp  # These go through millions of numbers
  PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
