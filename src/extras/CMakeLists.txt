target_sources(nbtwin_engine PRIVATE
  closing.cpp extras.cpp meshes.cpp open_space.cpp site_table.cpp tables.cpp validation.cpp)
