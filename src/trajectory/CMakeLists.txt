# Trajectories are part of the tool, not of the library.
add_library(nbtwin_trajectory STATIC energy_table.cpp reader.cpp trr_writer.cpp xtc_decoder.cpp)
target_link_libraries(nbtwin_trajectory PUBLIC nbtwin_core)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_source_files_properties(xtc_decoder.cpp PROPERTIES
  COMPILE_DEFINITIONS NBTWIN_BIN_TO_LIB="${bin_to_lib}")

# chemfiles unpacks .xtc frames. It is loaded when one is read, so the tool starts without it. PyPI's
# build needs nothing but the C++ runtime, and goes into the install; conda's is found where it lies.
foreach(python ${Python_EXECUTABLE} python3)
  execute_process(
    COMMAND ${python} -c
      "import importlib.util as u; print(*u.find_spec('chemfiles').submodule_search_locations)"
    OUTPUT_VARIABLE package OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(package)
    break()
  endif()
endforeach()
if(package AND EXISTS ${package}/libchemfiles.so AND NOT CMAKE_CROSSCOMPILING)
  configure_file(${package}/libchemfiles.so ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/chemfiles/libchemfiles.so
                 COPYONLY)
  file(GLOB licence ${package}-*.dist-info/LICENSE ${package}-*.dist-info/licenses/LICENSE)
  set(files ${package}/libchemfiles.so ${licence})
  install(FILES ${files} DESTINATION ${CMAKE_INSTALL_LIBDIR}/chemfiles)
  install(FILES ${files} DESTINATION nbtwin/${CMAKE_INSTALL_LIBDIR}/chemfiles
          COMPONENT python EXCLUDE_FROM_ALL)
else()
  message(STATUS "Found no chemfiles from PyPI: to read .xtc, the tool will look for the system's")
endif()
