/* lower_in_place.c: the calls through which co_foreach runs a generator whose body it can see.
 *
 * The frame is a local of the loop and the body is inlined, so the compiler can keep the whole
 * generator in registers. `g__co_in` starts it, `g__co_next` steps it and `g__co_end` ends it. */
#include "translate/lowering.h"

/* A larger frame is allocated after all, to spare the stack. */
enum { MAX_ROOM = 4096 };

static void put_start(const char *frame, const char *fits)
{
    const char *name = lowering.name;
    put("typedef %s %s__co_room[%s];", frame, name, fits);
    put(HELPER "%s *%s__co_in", frame, name);
    put_parameters(textf("%s *co__f", frame), ALL_OF_THEM);
    put("{ if (!(%s)) return %s__co_new", fits, name);
    put_arguments(NULL, STORED_ONES);
    put("; co__f->co__head = (struct co__frame){.status = CO__YIELDED};");
    put_stores();
    put("return co__f; }");
}

static void put_next(const char *frame)
{
    put(HELPER "_Bool %s__co_next(%s *co__f) {", lowering.name, frame);
    put("if (co__f->co__head.status != CO__YIELDED) return 0;");
    put("co__f->co__head.status = CO__RUNNING; %s__co_body(&co__f->co__head);", lowering.name);
    put("return co__f->co__head.status == CO__YIELDED; }");
}

static void put_end(const char *frame, const char *fits)
{
    put(HELPER "void %s__co_end(%s *co__f) {", lowering.name, frame);
    if (lowering.unwinds) {
        put("if (co__f->co__head.status == CO__YIELDED) do {");
        put("co__f->co__head.status = CO__UNWINDING; %s__co_body(&co__f->co__head);",
            lowering.name);
        put("} while (co__drop_handed_over(&co__f->co__head));");
    }
    put("if (!(%s)) co__release(&co__f->co__head); }", fits);
}

void put_in_place_entries(void)
{
    const char *name = lowering.name, *frame = textf("struct %s__co_frame", name);
    const char *fits = textf("sizeof(%s) <= %d", frame, MAX_ROOM);
    put_start(frame, fits);
    put_next(frame);
    put_end(frame, fits);
    put("static struct co__frame *%s__co_step(struct co__frame *co__h) {", name);
    put("return %s__co_body(co__h); }", name);
}
