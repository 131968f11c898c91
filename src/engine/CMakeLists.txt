add_library(nbtwin_engine OBJECT
  box.cpp combination.cpp debugging.cpp dispersion.cpp engine.cpp mirror.cpp
  list_plan.cpp mesh_plan.cpp pipeline.cpp plan.cpp planner.cpp
  pme_error.cpp pme_grid.cpp potentials.cpp selection.cpp stage_audit.cpp step_cost.cpp topology.cpp
  tuning.cpp validation.cpp)
target_link_libraries(nbtwin_engine PRIVATE nbtwin_flags nbtwin_fmt Eigen3::Eigen)

set_property(SOURCE engine.cpp PROPERTY COMPILE_DEFINITIONS NBTWIN_VERSION="${PROJECT_VERSION}")
