file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(lsgdr_tests ${sources})
target_link_libraries(lsgdr_tests PRIVATE lsgdr_objects lsgdr_internal)
target_compile_definitions(lsgdr_tests PRIVATE LSGDR_GOLDEN="${PROJECT_SOURCE_DIR}/tests/golden")
target_compile_options(lsgdr_tests PRIVATE -O0)
target_link_options(lsgdr_tests PRIVATE "LINKER:--wrap=malloc,--wrap=calloc,--wrap=_Znwm")

add_test(NAME all COMMAND lsgdr_tests)
foreach(isa baseline avx2)
  add_test(NAME linalg_${isa} COMMAND lsgdr_tests Linalg)
  set_tests_properties(linalg_${isa} PROPERTIES ENVIRONMENT LSGDR_ISA=${isa})
endforeach()

# Programs that use the public interface alone.
foreach(source examples/server.cc bench/latency.cc tests/consumer/exchange.cc)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${PROJECT_SOURCE_DIR}/${source})
  target_link_libraries(${name} PRIVATE lsgdr::lsgdr Eigen3::Eigen Threads::Threads)
endforeach()
