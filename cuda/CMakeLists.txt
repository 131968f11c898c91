# A module with the CUDA runtime inside, so that nothing else needs a driver or a CUDA library.
add_library(nbtwin_cuda MODULE
  processor.cpp runtime/executor.cpp runtime/schedule.cpp runtime/staging.cpp
  search/search.cu pair/launch.cu
  pair/reduce.cu pme/spread.cu pme/fft.cu pme/solve.cu pme/gather.cu pme/library_fft.cpp
  extras/jobs.cu)
target_link_libraries(nbtwin_cuda PRIVATE nbtwin_flags CUDA::cudart_static ${CMAKE_DL_LIBS})
set_target_properties(nbtwin_cuda PROPERTIES NBTWIN_PLAIN ON)
target_link_options(nbtwin_cuda PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)

add_subdirectory(probe)

foreach(exact false true)
  foreach(totals false true)
    set(part nbtwin_cuda_pairs_${exact}_${totals})
    add_library(${part} OBJECT pair/kernel.cu)
    target_compile_definitions(${part} PRIVATE NBTWIN_EXACT=${exact} NBTWIN_TOTALS=${totals})
    target_link_libraries(${part} PRIVATE nbtwin_flags)
    target_link_libraries(nbtwin_cuda PRIVATE ${part})
  endforeach()
endforeach()
