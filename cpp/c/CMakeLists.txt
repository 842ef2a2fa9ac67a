# The tests hold these objects themselves, to count allocations and to run under sanitizers.
add_library(lsgdr_c_interface OBJECT EXCLUDE_FROM_ALL arrow.cc failure.cc interface.cc rows.cc)
target_include_directories(lsgdr_c_interface PRIVATE ../include ../src)
target_compile_definitions(lsgdr_c_interface PRIVATE LSGDR_VERSION="${PROJECT_VERSION}")
if(NOT LSGDR_C)
  return()
endif()

# Serving code that calls anything in this layer, such as the pool of threads, fails to link.
set(kept "$<FILTER:$<TARGET_OBJECTS:lsgdr_core>,EXCLUDE,/(unity_)?(unserved|${layer_unserved})(_cxx|/)[^/]*$>")
set(kernels ${objects})
list(FILTER kernels EXCLUDE REGEX lsgdr_core)
# Each pass registers itself in a static initialiser, and the linker would keep every one. Nothing
# that serves a model has such an initialiser, so they are removed.
set(core ${CMAKE_CURRENT_BINARY_DIR}/core.o)
add_custom_command(OUTPUT ${core}
  COMMAND ${CMAKE_LINKER} -r "${kept}" -o ${core}
  COMMAND ${CMAKE_OBJCOPY} --remove-section=.init_array ${core}
  DEPENDS lsgdr_core $<TARGET_OBJECTS:lsgdr_core> COMMAND_EXPAND_LISTS VERBATIM)

add_library(lsgdr_c SHARED left_out.cc ../src/runtime/dispatch.cc ${core} ${kernels})
add_library(lsgdr::c ALIAS lsgdr_c)
target_include_directories(lsgdr_c PRIVATE ../src
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include> $<INSTALL_INTERFACE:include>)
target_compile_definitions(lsgdr_c PRIVATE $<$<TARGET_EXISTS:lsgdr_avx2>:LSGDR_X86_KERNELS>)
target_link_libraries(lsgdr_c PRIVATE lsgdr_c_interface)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(lsgdr_c PRIVATE "LINKER:--gc-sections,--no-undefined,--version-script=${exports}")
# SOVERSION changes only when programs that were built with an earlier lsgdr.h would break.
set_target_properties(lsgdr_c PROPERTIES EXPORT_NAME c LINK_DEPENDS ${exports}
  SOVERSION 1 VERSION 1.${PROJECT_VERSION})

# The paths are relative to the file itself, so the prefix may be chosen at installation.
set(pc_folder ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX}/)
configure_file(../../cmake/lsgdr.pc.in lsgdr.pc @ONLY)
install(TARGETS lsgdr_c EXPORT lsgdrTargets)
install(FILES ../include/lsgdr.h DESTINATION include)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/lsgdr.pc DESTINATION ${pc_folder})
