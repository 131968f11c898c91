add_library(nbtwin_gromacs OBJECT
  force_field.cpp gro.cpp include_path.cpp line_reader.cpp load.cpp mdp.cpp mdp_file.cpp
  mdp_spelling.cpp molecule.cpp preprocessor.cpp text.cpp topology.cpp)
target_sources(nbtwin_gromacs PRIVATE
  assembly.cpp binary_reader.cpp coordinates.cpp g96.cpp pdb.cpp tpr.cpp tpr_file.cpp
  tpr_functions.cpp tpr_modules.cpp tpr_parameters.cpp tpr_topology.cpp)
target_sources(nbtwin_gromacs PRIVATE
  atom_numbers.cpp conclusion.cpp decoupling.cpp default_groups.cpp dipole_images.cpp expansion.cpp fixed_grid.cpp
  groups.cpp mdp_free_energy.cpp site_line.cpp)
target_link_libraries(nbtwin_gromacs PRIVATE nbtwin_flags nbtwin_fmt)
