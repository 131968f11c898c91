# The libraries behind nbtwin.openmm. They need only OpenMM's headers: its symbols come from the
# copy that Python has loaded, be that PyPI's or conda-forge's.
execute_process(
  COMMAND ${Python_EXECUTABLE} -c
    "from openmm.version import *; print(short_version, openmm_library_path, sep=';')"
  OUTPUT_VARIABLE found OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT found MATCHES "^8\\.6\\.[^;]*;(.+)")
  message(STATUS "Building without nbtwin.openmm: ${Python_EXECUTABLE} has no OpenMM 8.6")
  return()
endif()
cmake_path(GET CMAKE_MATCH_1 PARENT_PATH openmm_root)

add_library(nbtwin_openmm_common OBJECT engines.cpp part.cpp takeover.cpp custom/division.cpp
  custom/force.cpp custom/formula.cpp custom/kinds.cpp custom/long_range.cpp
  standard/force.cpp standard/reading.cpp standard/varying_lj.cpp ../forms/forms.cpp)
target_include_directories(nbtwin_openmm_common PUBLIC . ..)
target_link_libraries(nbtwin_openmm_common PUBLIC nbtwin)
target_include_directories(nbtwin_openmm_common SYSTEM PUBLIC ${openmm_root}/include)
target_compile_options(nbtwin_openmm_common PUBLIC
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers -fno-math-errno
  $<$<BOOL:${NBTWIN_WERROR}>:-Werror>)

# Empty libraries under OpenMM's names. The loader takes the real ones, which are there before it.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
foreach(name OpenMM OpenMMCUDA)
  add_library(nbtwin_empty_${name} SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
  set_target_properties(nbtwin_empty_${name} PROPERTIES
    OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_options(nbtwin_empty_${name} INTERFACE LINKER:--no-as-needed)
endforeach()

add_library(nbtwin_openmm MODULE conversion.cpp entry.cpp evaluator.cpp impls.cpp replacement.cpp
  survey.cpp host/host_platform.cpp host/solute_kernel.cpp)
set(plugins nbtwin_openmm)

if(NBTWIN_WITH_CUDA)
  foreach(header geometry.hpp standard/exception_term.hpp)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
    cmake_path(GET header STEM name)
    file(READ ${header} text)
    file(CONFIGURE OUTPUT ${name}_source.hpp @ONLY
      CONTENT "inline constexpr const char* @name@_source = R\"source(@text@)source\";\n")
  endforeach()
  add_library(nbtwin_openmm_cuda MODULE cuda/atom_order.cpp cuda/barostat.cpp cuda/cuda_platform.cpp
    cuda/device.cpp cuda/engine_lane.cpp cuda/exception_kernel.cpp cuda/solute_kernel.cpp)
  target_include_directories(nbtwin_openmm_cuda SYSTEM PRIVATE
    ${CMAKE_CURRENT_BINARY_DIR} ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(nbtwin_openmm_cuda PRIVATE nbtwin_empty_OpenMMCUDA)
  list(APPEND plugins nbtwin_openmm_cuda)
endif()

foreach(plugin ${plugins})
  target_link_libraries(${plugin} PRIVATE nbtwin_openmm_common nbtwin_empty_OpenMM ${CMAKE_DL_LIBS})
endforeach()
set_target_properties(${plugins} PROPERTIES INSTALL_RPATH $ORIGIN)
add_dependencies(nbtwin_python ${plugins})
install(TARGETS ${plugins} LIBRARY DESTINATION nbtwin/${CMAKE_INSTALL_LIBDIR} ${in_wheel})
