/* board.h: what the example needs from its hardware. */
#ifndef BOARD_H
#define BOARD_H

#include <stdint.h>

/* Sleeps the processor until the timer interrupt has fired `count` times since reset. */
void board_wait_for_tick(uint32_t count);

void board_print(const char *text);
_Noreturn void board_halt(int status);

#endif
