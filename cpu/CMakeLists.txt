add_library(nbtwin_cpu OBJECT
  processor.cpp runtime/arena.cpp runtime/context.cpp runtime/team.cpp search/occupancy.cpp search/sort.cpp
  pair/parts.cpp pair/reduce.cpp pair/screening_table.cpp pme/library_fft.cpp)
target_link_libraries(nbtwin_cpu PRIVATE nbtwin_flags nbtwin_fftw TBB::tbb)

# These are built once for each SIMD level, narrowest first; see cmake/Library.cmake.
set(simd_sources
  search/load.cpp search/list.cpp search/prune.cpp pair/pairs.cpp pair/exclusions.cpp
  pme/spread.cpp pme/fft.cpp pme/solve.cpp pme/gather.cpp extras/jobs.cpp)
set(sse2_flags -mno-avx)
set(avx2_flags -mavx2 -mfma -mno-avx512f -mtune=skylake)
set(avx512_flags -mfma -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl
  -mtune=icelake-server -mprefer-vector-width=512)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(levels neon)
else()
  set(levels sse2 avx2 avx512)
endif()

foreach(level ${levels})
  add_library(nbtwin_${level} OBJECT ${simd_sources})
  target_link_libraries(nbtwin_${level} PRIVATE nbtwin_flags xsimd)
  # GCC 12 finds its own intrinsics' deliberately undefined values uninitialised.
  target_compile_options(nbtwin_${level} PRIVATE ${${level}_flags} -Wno-psabi
    $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized -Wno-uninitialized -Wno-ignored-attributes>)
  # Left alone, GCC copies a struct of several batches through memory, which halves the speed.
  target_compile_options(nbtwin_${level} PRIVATE
    $<$<CXX_COMPILER_ID:GNU>:--param=sra-max-scalarization-size-Ospeed=1024>)
  list(APPEND parts nbtwin_${level})
endforeach()
set(NBTWIN_SIMD_PARTS ${parts} PARENT_SCOPE)
