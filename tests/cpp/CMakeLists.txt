file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(lsgdr_tests ${sources})
target_link_libraries(lsgdr_tests PRIVATE lsgdr_objects lsgdr_internal lsgdr_c_interface)
target_compile_definitions(lsgdr_tests PRIVATE LSGDR_GOLDEN="${PROJECT_SOURCE_DIR}/tests/golden")
target_compile_options(lsgdr_tests PRIVATE -O0)
target_link_options(lsgdr_tests PRIVATE "LINKER:--wrap=malloc,--wrap=calloc,--wrap=_Znwm")

add_test(NAME unit COMMAND lsgdr_tests)
if(TARGET lsgdr_avx2)
  foreach(isa baseline avx2)
    add_test(NAME unit_linalg_${isa} COMMAND lsgdr_tests Linalg)
    set_tests_properties(unit_linalg_${isa} PROPERTIES ENVIRONMENT LSGDR_ISA=${isa})
  endforeach()
endif()

# Programs that use the public interface alone.
add_executable(exchange ../consumer/exchange.cc)
target_link_libraries(exchange PRIVATE lsgdr::lsgdr Eigen3::Eigen)
if(LSGDR_C)
  add_executable(server ../../examples/server.cc)
  target_link_libraries(server PRIVATE lsgdr::c Threads::Threads)
  add_executable(latency ../../bench/latency.cc)
  target_link_libraries(latency PRIVATE lsgdr::c lsgdr::lsgdr Eigen3::Eigen)
endif()

# A fit whose passes run in another program, which links the static library.
add_executable(worker ../cluster/worker.cc)
target_link_libraries(worker PRIVATE lsgdr_static)
add_executable(coordinator ../cluster/coordinator.cc)
target_link_libraries(coordinator PRIVATE lsgdr::lsgdr)
target_compile_options(worker PRIVATE -O0)
target_compile_options(coordinator PRIVATE -O0)
add_test(NAME static_worker COMMAND coordinator $<TARGET_FILE:worker>)

add_test(NAME subdirectory COMMAND ${CMAKE_COMMAND} -G ${CMAKE_GENERATOR}
  -DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}
  -S ${PROJECT_SOURCE_DIR}/tests/parent -B parent -UBUILD_SHARED_LIBS -DEigen3_DIR=${Eigen3_DIR})
