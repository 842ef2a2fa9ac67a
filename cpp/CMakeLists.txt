# What code that sees the library's insides is compiled with.
add_library(lsgdr_internal INTERFACE)
target_include_directories(lsgdr_internal INTERFACE include src)
target_link_libraries(lsgdr_internal INTERFACE Eigen3::Eigen)
# Eigen's namespace is renamed so that the linker cannot merge our copy of its inline functions
# with a caller's, which may have other alignments.
target_compile_definitions(lsgdr_internal INTERFACE
  Eigen=lsgdr_eigen EIGEN_DONT_PARALLELIZE EIGEN_MAX_ALIGN_BYTES=64 EIGEN_MAX_STATIC_ALIGN_BYTES=16)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cc)
list(FILTER sources EXCLUDE REGEX "/src/kernels/table.cc$")
add_library(lsgdr_core OBJECT ${sources})
target_link_libraries(lsgdr_core PRIVATE lsgdr_internal $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
# Objects for link-time optimisation could not be joined for the static library.
target_compile_options(lsgdr_core PRIVATE -fno-math-errno $<$<NOT:$<BOOL:${BUILD_SHARED_LIBS}>>:-fno-lto>)
if(LSGDR_C)
  # The C library takes these same objects, and its linker drops each function that it never calls.
  target_compile_options(lsgdr_core PRIVATE -fno-lto -ffunction-sections -fdata-sections)
endif()
# With CMAKE_UNITY_BUILD, each of these layers is compiled as one file. Its sources then share their
# Eigen templates, on which most of the time goes. A folder in no layer is a file of its own.
set(layer_predictor "explain|familiarity|predictor")
set(layer_search "adaptive|dense|learning|reduction|screening|target")
set(layer_published "classic|diffusion|gradient_learning|lsgdr")
set(layer_base "archive|data|linalg|model|neighbours|schema|selection|statistics|tally")
set(layer_unserved "curves|effect|runtime|smooth|survival")
set_target_properties(lsgdr_core PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH group)
  cmake_path(GET group FILENAME group)
  foreach(layer predictor search published base unserved)
    string(REGEX REPLACE "^(${layer_${layer}})$" ${layer} group ${group})
  endforeach()
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()
if(LSGDR_PRECOMPILE)
  target_precompile_headers(lsgdr_core PRIVATE src/archive/archive.h src/runtime/context.h src/runtime/require.h)
endif()
set(object_targets lsgdr_core)

macro(add_kernels name table)
  add_library(lsgdr_${name} OBJECT src/kernels/table.cc)
  set_target_properties(lsgdr_${name} PROPERTIES UNITY_BUILD OFF)
  target_include_directories(lsgdr_${name} PRIVATE src)
  target_compile_definitions(lsgdr_${name} PRIVATE LSGDR_TABLE=${table} LSGDR_TABLE_NAME="${name}")
  target_compile_options(lsgdr_${name} PRIVATE -O3 -fno-lto -fno-math-errno -ffp-contract=fast ${ARGN})
  list(APPEND object_targets lsgdr_${name})
endmacro()

add_kernels(baseline kBaseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$" AND NOT CMAKE_OSX_ARCHITECTURES MATCHES arm64)
  add_kernels(avx2 kAvx2 -mavx2 -mfma)
  add_kernels(avx512 kAvx512 -mavx512f -mavx2 -mfma)
  target_compile_definitions(lsgdr_core PRIVATE LSGDR_X86_KERNELS)
endif()
list(TRANSFORM object_targets REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
set(runtime Threads::Threads $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)

# The extension and the tests hold the objects themselves.
add_library(lsgdr_objects INTERFACE)
target_sources(lsgdr_objects INTERFACE ${objects})
target_include_directories(lsgdr_objects INTERFACE include)
target_link_libraries(lsgdr_objects INTERFACE ${runtime})

function(add_public_library name type)
  if(type STREQUAL STATIC)
    # A linker takes only the members of an archive that the program names, and a worker that calls
    # SumChunk alone names no method's passes. So the objects are joined into one member.
    set(joined ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
    add_custom_command(OUTPUT ${joined} COMMAND ${CMAKE_LINKER} -r ${objects} -o ${joined}
      DEPENDS ${object_targets} ${objects} COMMAND_EXPAND_LISTS VERBATIM)
    set(objects ${joined})
  endif()
  add_library(${name} ${type} ${objects})
  target_include_directories(${name} PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
  target_compile_features(${name} PUBLIC cxx_std_17)
  target_link_libraries(${name} PRIVATE ${runtime})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endfunction()

if(BUILD_SHARED_LIBS)
  add_public_library(lsgdr SHARED)
else()
  add_public_library(lsgdr STATIC)
endif()
add_library(lsgdr::lsgdr ALIAS lsgdr)
if(LSGDR_TESTS)
  add_public_library(lsgdr_static STATIC)
endif()

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/lsgdr)
configure_file(../cmake/lsgdrConfig.cmake.in lsgdrConfig.cmake @ONLY)
write_basic_package_version_file(lsgdrConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME cpp)
install(TARGETS lsgdr EXPORT lsgdrTargets)
install(DIRECTORY include/lsgdr DESTINATION include)
install(EXPORT lsgdrTargets NAMESPACE lsgdr:: DESTINATION ${package_dir})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/lsgdrConfig.cmake
  ${CMAKE_CURRENT_BINARY_DIR}/lsgdrConfigVersion.cmake DESTINATION ${package_dir})

add_subdirectory(c)
