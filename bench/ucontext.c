/* The peer's own program, unmodified, linked with libcawait-ucontext. */
#include "peers/ucontext.c" // NOLINT(bugprone-suspicious-include)
