# nbtwin-lammps, for a LAMMPS that was built with the same kind of MPI; see docs/lammps.md.
set(LAMMPS_PREFIX "" CACHE PATH "Where LAMMPS is installed; with it, nbtwin-lammps is built")
if(NOT LAMMPS_PREFIX)
  return()
endif()
if(NOT TARGET nbtwin_mpi)
  message(FATAL_ERROR "nbtwin-lammps needs the distributed engine; see docs/scaling.md")
endif()
find_path(LAMMPS_INCLUDE_DIR library.h PATHS ${LAMMPS_PREFIX}/include/lammps NO_DEFAULT_PATH NO_CACHE REQUIRED)
find_library(LAMMPS_LIBRARY lammps PATHS ${LAMMPS_PREFIX} PATH_SUFFIXES lib lib64 NO_DEFAULT_PATH NO_CACHE REQUIRED)

add_executable(nbtwin_lammps force_field.cpp lammps.cpp main.cpp provider.cpp script.cpp takeover.cpp)
set_target_properties(nbtwin_lammps PROPERTIES OUTPUT_NAME nbtwin-lammps NBTWIN_PLAIN ON)
target_include_directories(nbtwin_lammps SYSTEM PRIVATE ${LAMMPS_INCLUDE_DIR})
target_link_libraries(nbtwin_lammps PRIVATE nbtwin_flags nbtwin_mpi nbtwin_fmt ${LAMMPS_LIBRARY})
# A process has one MPI and one C++ library, and they must be those that LAMMPS came with, which
# may be newer than the compiler's.
cmake_path(GET LAMMPS_LIBRARY PARENT_PATH lammps_libraries)
target_link_options(nbtwin_lammps PRIVATE LINKER:-rpath,${lammps_libraries} LINKER:--allow-shlib-undefined)
set_property(SOURCE force_field.cpp lammps.cpp main.cpp script.cpp takeover.cpp
  PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O0>)  # They run once for each command.
