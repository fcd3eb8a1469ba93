// Exceptions inside fibers, which suspend while handling one and while unwinding.
#include <cawait/fiber.h>
#include <cstdio>
#include <exception>
#include <string>

struct YieldOnExit {
    ~YieldOnExit() { co_fiber_yield(nullptr); }
};

static void *juggle(void *name)
{
    try {
        try {
            YieldOnExit pause;
            throw std::string(static_cast<const char *>(name));
        } catch (...) {
            co_fiber_yield(nullptr);
            throw;
        }
    } catch (const std::string &text) {
        std::puts(text.c_str());
    }
    return nullptr;
}

int main()
{
    char first[] = "first", second[] = "second";
    co_fiber *fibers[] = {co_fiber_new(juggle, first, 0), co_fiber_new(juggle, second, 0)};
    while (!co_done(fibers[1])) {
        for (co_fiber *fiber : fibers) {
            co_fiber_resume(fiber, nullptr);
            if (std::uncaught_exceptions() || std::current_exception())
                std::puts("leaked");
        }
    }
    for (co_fiber *fiber : fibers)
        co_destroy(fiber);
}
