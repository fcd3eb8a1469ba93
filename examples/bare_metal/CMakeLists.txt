# Built only by `make PORT=cortex-m3`.
add_executable(bare_metal main.c board.c)
cawait_enable(bare_metal)
target_link_options(bare_metal PRIVATE -nostartfiles --specs=nano.specs -Wl,--gc-sections
                    -T "${CMAKE_CURRENT_SOURCE_DIR}/board.ld" -Wl,-Map=bare_metal.map)
