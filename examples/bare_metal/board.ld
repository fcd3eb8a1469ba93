/* A small part of the board's memory, to show that this much is enough. There is no heap. */
MEMORY {
    flash (rx) : ORIGIN = 0x00000000, LENGTH = 16K
    ram (rw)   : ORIGIN = 0x20000000, LENGTH = 4K
}

SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > flash
    .data : { data_start = .; *(.data*) data_end = .; } > ram AT > flash
    .bss : { *(.bss*) bss_end = .; } > ram
    data_in_flash = LOADADDR(.data);
    stack_top = ORIGIN(ram) + LENGTH(ram);
}
