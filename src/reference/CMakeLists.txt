add_library(nbtwin_reference OBJECT
  ewald.cpp further_potentials.cpp lattice.cpp long_range.cpp model.cpp pairs.cpp perturbation.cpp potentials.cpp
  prolate.cpp reference.cpp sites.cpp sums.cpp tail.cpp)
target_link_libraries(nbtwin_reference PRIVATE
  nbtwin_flags Eigen3::Eigen TBB::tbb nbtwin_fmt)
