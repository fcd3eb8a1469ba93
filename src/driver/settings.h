/* settings.h: what a command line asks of cawait itself. */
#ifndef CO_DRIVER_SETTINGS_H
#define CO_DRIVER_SETTINGS_H

#include "arguments.h"
#include "translate/translate.h"

enum runtime { RUNTIME_AUTOMATIC, RUNTIME_STATIC, RUNTIME_SHARED, RUNTIME_NONE };

struct settings {
    struct translate_options translator;
    enum runtime runtime;
};

/* Removes our own options from `arguments`, and reads the compiler's that also bear on us. */
struct settings take_settings(struct arguments *arguments);

#endif
