# Beside the program, so that it finds the same GPU module.
add_executable(bench_card card.c)
target_link_libraries(bench_card PRIVATE engine)
