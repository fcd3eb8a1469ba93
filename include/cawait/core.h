/* cawait/core.h: the coroutine types and the keywords. It needs only freestanding headers.
 *
 * Under `cawait` each keyword becomes a reserved word that the translator reads. In C++ the
 * keywords stay undefined. docs/language.md says what they mean. */
#ifndef CAWAIT_CORE_H
#define CAWAIT_CORE_H

/* `cawait` compiles a file that shows no sign of coroutines without checking it first. A missing
 * header is the one error that stops a compiler at once, and tells it to start again. */
#if defined(__CAWAIT_TRIPWIRE__) && !defined(__cplusplus) && !defined(__ASSEMBLER__)
#include "cawait-tripwire"
#endif

#include "types.h"

#if defined(__cplusplus)

#elif defined(__CAWAIT__)

#include "lowered.h"

#define co_await __co_await
#define co_yield __co_yield
#define co_yield_from __co_yield_from
#define co_return __co_return
#define co_foreach __co_foreach
#define co_defer __co_defer
#define co_throw __co_throw
#define co_try __co_try
#define co_catch __co_catch
#define co_scope __co_scope
#define co_self __co_self

#elif defined(CAWAIT_EDITOR)

#include "editor.h"

#else

#define CO__NEEDS_TRANSLATOR                                                                       \
    _Pragma("GCC error \"coroutine keywords need the translator: build with 'cawait gcc ...'\"")

#define co_await CO__NEEDS_TRANSLATOR
#define co_yield CO__NEEDS_TRANSLATOR
#define co_yield_from CO__NEEDS_TRANSLATOR
#define co_return CO__NEEDS_TRANSLATOR
#define co_foreach(...) CO__NEEDS_TRANSLATOR
#define co_defer CO__NEEDS_TRANSLATOR
#define co_throw CO__NEEDS_TRANSLATOR
#define co_try CO__NEEDS_TRANSLATOR
#define co_catch(...) CO__NEEDS_TRANSLATOR
#define co_scope(...) CO__NEEDS_TRANSLATOR
#define co_self() CO__NEEDS_TRANSLATOR co_noop()

#endif

#endif
