"""cawait's commands for gdb. docs/debugging.md describes them.

The listings only read memory, so they work in a core dump. They walk what src/sched/report.c
walks. This text is also built into the library, for gdb to load from there.
"""

import contextlib
import functools
import os
import re
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import gdb
from gdb.unwinder import Unwinder, register_unwinder  # type: ignore[attr-defined]

Value = Any  # a gdb.Value, here always a pointer
Frame = Any  # a gdb.Frame: a call on the C stack

THREAD = "co__thread_needs_cawait_frame_layout_2"
HEADERS = "include/cawait/"
MOST_FRAMES = 32

# The registers that a struct co__place holds, by architecture.
PLACE_REGISTERS = {
    "i386:x86-64": {"rip": "pc", "rsp": "sp", "rbp": "fp", "rbx": "bp"},
    "aarch64": {"pc": "pc", "sp": "sp", "x29": "fp", "x19": "bp"},
    "riscv:rv64": {"pc": "pc", "sp": "sp", "fp": "fp", "s1": "bp"},
}


def pointer(struct: str, address: Any) -> Value:
    return gdb.Value(int(address)).cast(gdb.lookup_type(f"struct {struct}").pointer())


def holder(struct: str, member: str, address: Any) -> Value:
    return pointer(struct, int(address) - int(pointer(struct, 0)[member].address))


def constant(name: str) -> int:
    return int(gdb.parse_and_eval(name))


def enumerator(enum: str, value: Value) -> str:
    return str(value.cast(gdb.lookup_type(f"enum {enum}"))).removeprefix("CO__")


def text(string: Value) -> str:
    return str(string.string(errors="replace")) if string else ""


def chain(first: Value, follow: Any) -> Iterator[Value]:
    """Ends at null, or at a cycle in a program that was stopped in the middle of a change."""
    seen = set()
    while first and int(first) not in seen:
        seen.add(int(first))
        yield first
        first = follow(first)


# Coroutine frames and jobs.


def status(frame: Value) -> str:
    return enumerator("co__status", frame["status"])


def call_of(awaiter: str, wait: Value) -> str:
    """The call that made a wait, if its type is one of the library's; or else nothing."""
    known = gdb.parse_and_eval("&co__wait_names[0]")
    while known["awaiter"] and text(known["awaiter"]) != awaiter:
        known += 1
    if known["awaiter"] and not known["call"]:
        return text(pointer("co__shared_wait", wait)["kind"].dereference())
    return text(known["call"])


def call_of_task(frame: Value) -> str:
    """The same for a task that co_as_task made of a wait."""
    return call_of(text(frame["type"]["name"]), pointer("co__wait_task", frame)["wait"].address)


def awaiter_name(frame: Value) -> str:
    if not frame["type"]["lines"]:
        return call_of_task(frame)
    if status(frame) != "SUSPENDED":
        return ""
    names = frame["type"]["awaiters"]
    for _ in range(int(frame["point"])):
        names += len(names.string("latin-1")) + 1
    return call_of(text(names), frame["wait"]["awaiter"]) or text(names)


def child_of(frame: Value) -> Value:
    if status(frame) in ("AWAITING", "DELEGATING"):
        return frame["wait"]["child"]
    if status(frame) == "SUSPENDED" and awaiter_name(frame) == "co_next":
        return pointer("co__frame", pointer("co_next_wait", frame["wait"]["awaiter"])["root"])
    return None


def state_of(frame: Value) -> str:
    if status(frame) in ("SUSPENDED", "YIELDED", "HOLDING"):
        return "is ready" if int(frame["flags"]) & constant("CO__QUEUED") else "waits"
    return {"NEW": "has not started", "DONE": "has finished"}.get(status(frame), "is running")


def kind(context: Value) -> str:
    return enumerator("co__context_kind", context["kind"])


def job_around(context: Value) -> Value:
    while context and kind(context) in ("NESTED", "SHIELD", "SCOPE"):
        context = context["up"]["parent"]
    return pointer("co__job", context) if context and kind(context).endswith("JOB") else None


def is_go_between(frame: Value) -> bool:
    """It stands for no call of the user's, so what it awaits is shown in its place."""
    return text(frame["type"]["name"]).startswith("(") and status(frame) == "AWAITING"


def job_name(job: Value) -> str:
    extras = job["context"]["extras"]
    values = pointer("co__locals", extras["locals"]) if extras else None
    for index in range(int(values["count"]) if values else 0):
        entry = values["entries"][index]
        if int(entry["key"]) == constant("&co__name_key") and entry["value"]:
            return text(entry["value"].cast(gdb.lookup_type("char").pointer()))
    task = job["task"]["wait"]["child"] if is_go_between(job["task"]) else job["task"]
    return call_of_task(task) or text(task["type"]["name"])


def inner_context(context: Value) -> Value:
    return pointer("co__context", context["slot"] - 1) if int(context["slot"]) & 1 else None


def jobs_in(link: Value) -> list[Value]:
    contexts = (holder("co__context", "member", each) for each in chain(link, lambda l: l["next"]))
    return [pointer("co__job", each) for each in contexts if kind(each) != "VISIT"]


def jobs_in_scopes(job: Value) -> list[Value]:
    contexts = chain(job["context"].address, inner_context)
    scopes = (pointer("co__group", each) for each in contexts if kind(each) == "SCOPE")
    return [inner for scope in scopes for inner in jobs_in(scope["jobs"])]


def census(name: str, struct: str) -> list[Value]:
    entries = chain(gdb.parse_and_eval(name), lambda entry: entry["next"])
    return [pointer(struct, entry["member"]) for entry in entries if entry["member"]]


def unlisted(contexts: Iterable[Value]) -> list[Value]:
    """A job is in no list until it needs to be. An idle worker's context may have been freed."""
    found = []
    for context in contexts:
        with contextlib.suppress(gdb.MemoryError):
            job = job_around(context)
            if job and not job["context"]["listed"] and int(job["task"]["parent"]) == int(job):
                found += [job] if status(job["task"]) != "DONE" else []
    return found


def jobs_of(executor: Value) -> list[Value]:
    lists = [executor["jobs"]] + [executor["shards"][i] for i in range(constant("CO__SHARDS"))]
    jobs = [job for link in lists for job in jobs_in(link)]
    loop = pointer("co_loop", executor)
    for queue in (loop["urgent"], executor["ready"], loop["background"]) * int(executor["is_loop"]):
        frames = chain(queue["head"], lambda frame: frame["link"]["next"])
        jobs += unlisted(frame["context"] for frame in frames if status(frame) != "UNWINDING")
    return jobs


def is_job(frame: Value) -> bool:
    """A job is the parent of its task, and the only parent whose type has no name."""
    return not frame["type"]["name"]


def waiter_of(job: Value) -> Value:
    """The innermost frame of whoever awaits the job, or holds the scope that it is in."""
    context = job["context"].address
    if kind(context) != "JOB":
        owner = job_around(context["up"]["parent"])
        return list(chain(owner["task"], child_of))[-1] if owner else None
    joiner = int(context["up"]["joiner"]) & ~7  # the low bits are marks
    return pointer("co__frame", joiner) if joiner else None


def callers(frame: Value) -> Iterator[Value]:
    """The frame, and outwards from it the frames and jobs that wait for it."""
    return chain(frame, lambda f: waiter_of(pointer("co__job", f)) if is_job(f) else f["parent"])


# The C stack, and fibers.


@functools.cache
def library_root() -> str:
    """Its src/ folder, as that was named when it was built."""
    places = gdb.decode_line("co__fatal")[1]
    source = places[0].symtab if places else None
    return str(source.filename).removesuffix("core/fatal.c") if source else "cawait/src/"


def is_library(call: Frame) -> bool:
    symtab = call.find_sal().symtab
    if not symtab:
        return str(call.name()).startswith(("co_", "co."))  # gdb takes co__x for Ada's co.x
    file, is_generated = symtab.filename, re.search(r"__co_[a-z]+$", str(call.name()))
    return bool(file.startswith(library_root()) or HEADERS in file or is_generated)


def calls(call: Frame) -> Iterator[Frame]:
    with contextlib.suppress(gdb.error):
        while call:
            yield call
            call = call.older()


def coroutine_of(call: Frame) -> Value:
    """The frame that a call is running, if it is a step and that has not been optimised out."""
    for name in ("co__h", "co__f"):
        with contextlib.suppress(ValueError, RuntimeError):
            return pointer("co__frame", call.read_var(name))
    return None


def is_wrapper(call: Frame) -> bool:
    """An optimised step may only call its body, which has the same name but no co__h."""
    newer = call.newer()
    if not newer or newer.name() != call.name() or not call.function():
        return False
    outer, inner = ({symbol.name for symbol in body_of(each)} for each in (call, newer))
    return "co__h" in outer and "co__h" not in inner and "co__f" in inner


def body_of(call: Frame) -> Any:
    block = call.block()
    while not block.function:
        block = block.superblock
    return block


def describe_call(call: Frame) -> str:
    place = call.find_sal()
    where = f" at {os.path.basename(place.symtab.filename)}:{place.line}" if place.symtab else ""
    return f"in {call.name() or hex(call.pc())}{where}"


class FiberUnwinder(Unwinder):  # type: ignore[misc]
    """Says that the newest call was made from a fiber's saved place. That needs no write to a
    register, which a core dump would refuse."""

    def __init__(self) -> None:
        super().__init__("cawait fiber")
        self.place: Value = None
        self.level = 0

    def __call__(self, pending: Any) -> Any:
        if self.place is None or pending.level() != self.level:
            return None
        identity = types.SimpleNamespace(sp=self.place["sp"] - 16, pc=pending.read_register("pc"))
        info = pending.create_unwind_info(identity)
        for register, member in PLACE_REGISTERS[pending.architecture().name()].items():
            info.add_saved_register(register, self.place[member])
        return info

    @contextlib.contextmanager
    def showing(self, fiber: Value) -> Iterator[Frame]:
        """Gives the fiber's innermost call. The selected call is put back afterwards."""
        selected = gdb.selected_frame().level()
        real = next(call for call in calls(gdb.newest_frame()) if call.type() != gdb.INLINE_FRAME)
        self.level = real.level()
        self.place = fiber["place"]
        gdb.invalidate_cached_frames()
        try:
            yield next(c for c in calls(gdb.newest_frame()) if c.level() > self.level)
        finally:
            self.place = None
            gdb.invalidate_cached_frames()
            gdb.execute(f"select-frame level {selected}")


UNWINDER = globals().get("UNWINDER") or FiberUnwinder()  # this may be loaded twice


def fiber_title(fiber: Value) -> str:
    block = gdb.block_for_pc(int(fiber["fn"]))
    function = block.function.name if block and block.function else hex(int(fiber["fn"]))
    name = fiber["name"].string(errors="replace")
    return f"fiber {name}{' ' * bool(name)}(function {function})"


def describe_fiber(fiber: Value, full: bool) -> list[str]:
    if status(fiber["frame"]) != "SUSPENDED":
        return []
    lines = []
    with UNWINDER.showing(fiber) as innermost:
        for call in calls(innermost):
            if not is_library(call):
                lines += [describe_call(call), *(locals_of_call(call) if full else [])]
    return lines


def raw_fibers() -> Iterator[Value]:
    size = gdb.lookup_type("struct co_fiber").sizeof
    for link in chain(gdb.parse_and_eval("co__chunks"), lambda link: link["next"]):
        stacks = pointer("co__chunk", link)["stacks"]
        for stack in (stacks[i] for i in range(constant("CO__CHUNK_SLOTS")) if stacks[i]):
            fiber = pointer("co_fiber", (int(stack) - size) & -constant("CO__FIBER_ALIGN"))
            if fiber["stack"] == stack and not fiber["scheduled"]:
                if status(fiber["frame"]) not in ("DONE", "UNWINDING"):
                    yield fiber


# Describing.


def locals_of_call(call: Frame) -> list[str]:
    call.select()
    lines = str(gdb.execute("info args\ninfo locals", to_string=True))
    return [f"    {line}" for line in lines.splitlines() if re.match(r"(?!co__)\w+ = ", line)]


def members(struct: Any) -> Iterator[str]:
    """Blocks that share space are structs in a union, so only one of them means anything."""
    is_union = struct.type.code == gdb.TYPE_CODE_UNION
    for field in struct.type.strip_typedefs().fields():
        if not field.name or re.match(r"in_\d+$" if is_union else "co__shared", field.name):
            yield from members(struct[field])
        elif not field.name.startswith("co__"):
            yield f"    {field.name} = {struct[field]}"


def locals_of_frame(frame: Value) -> list[str]:
    step: Any = gdb.block_for_pc(int(frame["type"]["step"]))
    with contextlib.suppress(gdb.error):
        struct = gdb.lookup_type(f"struct {text(frame['type']['name'])}__co_frame", step)
        return list(members(frame.cast(struct.pointer()).dereference()))
    return []


def describe_frame(frame: Value, full: bool) -> list[str]:
    shape, awaiter = frame["type"], awaiter_name(frame)
    name = text(shape["name"])
    if is_go_between(frame):
        return []
    if not shape["lines"] and name == "fiber":
        fiber = pointer("co__fiber_job", frame)["innermost"]
        return [*describe_fiber(fiber, full), f"in {fiber_title(fiber)}"]
    if awaiter == "co_job":
        job = pointer("co_job_wait", frame["wait"]["awaiter"])["job"]
        awaiter = f"job {job_name(job)} ({int(job):#x})"
    if not shape["lines"] or status(frame) == "RUNNING":
        return [f"on {awaiter}" if awaiter else f"in {name}"]
    line = f"in {name} at {text(shape['file'])}:{int(shape['lines'][frame['point']])}"
    line += f", on {awaiter}" if awaiter else ""
    return [line, *(locals_of_frame(frame) if full else [])]


def show(depth: int, *lines: str) -> None:
    for line in lines:
        print("  " * depth + re.sub(r"[\x00-\x1f]", "?", line))


def show_job(depth: int, job: Value, full: bool) -> None:
    frames = list(chain(job["task"], child_of))[::-1]
    cancelled = ", though cancelled," if job["context"]["cancelled"] else ""
    show(depth, f"job {job_name(job)} ({int(job):#x}){cancelled} {state_of(frames[0])}")
    for frame in frames[:MOST_FRAMES]:
        show(depth + 1, *describe_frame(frame, full))
    if len(frames) > MOST_FRAMES:
        show(depth + 1, f"and {len(frames) - MOST_FRAMES} more")


def show_group(heading: str, jobs: list[Value], full: bool) -> None:
    show(0, *[heading] * bool(jobs))
    waiting = [(1, job) for job in reversed(jobs)]
    while waiting:
        depth, job = waiting.pop()
        try:
            show_job(depth, job, full)
            waiting += [(depth + 1, inner) for inner in reversed(jobs_in_scopes(job))]
        except gdb.MemoryError as error:
            show(depth, f"job {int(job):#x}: {error}")


def show_jobs(full: bool) -> None:
    threads = census("co__threads", "co__thread_state")
    show_group("running:", unlisted(thread["context"] for thread in threads), full)
    for executor in census("co__executors", "co_executor"):
        show_group("loop:" if executor["is_loop"] else "pool:", jobs_of(executor), full)
    for fiber in raw_fibers():
        show(0, f"{fiber_title(fiber)} {state_of(fiber['frame'])}")
        show(1, *describe_fiber(fiber, full))


def first_off_the_stack(outermost: Value) -> Value:
    """What waits for the calls on the C stack. With optimisation, or if a task of the library's
    has just started the outermost, only the job can tell."""
    if outermost and outermost["parent"]:
        return outermost["parent"]
    job = job_around(gdb.parse_and_eval(THREAD)["context"])
    return list(chain(job["task"], child_of))[-1]["parent"] if job else None


def show_backtrace(full: bool) -> None:
    selected, outermost = gdb.selected_frame(), None
    for call in calls(gdb.newest_frame()):
        if call.name() == "co__outermost_step":
            break
        if not is_library(call):
            if not is_wrapper(call):
                show(0, describe_call(call), *(locals_of_call(call) if full else []))
            outermost = coroutine_of(call)
    selected.select()
    for frame in callers(first_off_the_stack(outermost)):
        if is_job(frame):
            show(0, f"job {job_name(pointer('co__job', frame))} ({int(frame):#x})")
        else:
            show(0, *describe_frame(frame, full))


class Listing(gdb.Command):
    def __init__(self, name: str, action: Any, help: str) -> None:
        self.__doc__, self.action = help, action
        super().__init__(name, gdb.COMMAND_STACK)

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        if argument not in ("", "full"):
            raise gdb.GdbError("The only argument is 'full'.")
        try:
            self.action(argument == "full")
        except gdb.error as error:
            raise gdb.GdbError(f"{error} (is libcawait built with -g, and the program run?)")


class Prefix(gdb.Command):
    """Look at cawait's jobs and fibers."""


# Stepping.


class Trap(gdb.Breakpoint):
    """A silent breakpoint that stops if `applies`, and then runs `commands`."""

    def __init__(self, where: str, applies: Callable[[], object], commands: str) -> None:
        super().__init__(where, internal=True)
        self.applies, self.silent, self.commands = applies, True, commands

    def stop(self) -> bool:
        return bool(self.applies())


def calling_coroutine() -> Value:
    return coroutine_of(gdb.newest_frame().older())


class Follower:
    """Carries `next` and `step` across a suspension, and from a task's end to what awaits it.

    An unoptimised step calls co__leaving or co__ending before it returns, and co__resumed once it
    is back. While either command is under way we break at the first two, run on to the third in the
    right frame, and give the command again. Only a breakpoint's own commands may resume the
    program, so each stage is a trap whose commands set the next.
    """

    def __init__(self) -> None:
        self.traps: list[Trap] = []
        self.command = "next"
        self.is_skipping = False
        gdb.events.stop.connect(self.on_stop)
        for command in ("next", "step"):
            gdb.execute(f"define hook-{command}\npython cawait_follower.begin('{command}')\nend")

    def on_stop(self, event: Any) -> None:
        hit = getattr(event, "breakpoints", [])
        if not hit or any(each not in self.traps for each in hit):
            self.clear()

    def clear(self) -> None:
        while self.traps:
            self.traps.pop().delete()

    def expect(self, marker: str, applies: Callable[[], object], stage: str) -> None:
        self.traps.append(Trap(marker, applies, f"python cawait_follower.{stage}()\ncontinue"))

    def go_on_at(self, call: Frame) -> None:
        where, thread = f"*{call.pc()}", gdb.selected_thread()
        self.traps.append(Trap(where, lambda: gdb.selected_thread() == thread, self.command))

    def skip_library(self) -> None:
        if not self.is_skipping:
            for files in (f"{library_root()}*/*", f"{HEADERS}*.h"):
                gdb.execute(f"skip -gfile '{files}'", to_string=True)
            gdb.execute("skip -rfunction __co_new$", to_string=True)
            self.is_skipping = True

    def begin(self, command: str) -> None:
        self.clear()
        self.command = command
        with contextlib.suppress(gdb.error):
            self.skip_library()
            frame = coroutine_of(gdb.newest_frame())
            if frame:
                self.expect("co__leaving", lambda: calling_coroutine() == frame, "suspend")
                if frame["parent"]:
                    self.expect("co__ending", lambda: calling_coroutine() == frame, "end")

    def suspend(self) -> None:
        self.clear()
        frame = calling_coroutine()
        self.expect("co__resumed", lambda: calling_coroutine() == frame, "resume")

    def end(self) -> None:
        """Goes on in what waits for the task, or else where the user's code entered the library."""
        self.clear()
        waiting = list(callers(calling_coroutine()["parent"]))
        self.expect("co__resumed", lambda: calling_coroutine() in waiting, "resume")
        outer = [call for call in calls(gdb.newest_frame()) if not is_library(call)][1:]
        if outer and outer[0].find_sal().symtab:
            self.go_on_at(outer[0])

    def resume(self) -> None:
        self.clear()
        self.go_on_at(gdb.newest_frame().older())


if "cawait_follower" not in globals():
    cawait_follower = Follower()
    register_unwinder(None, UNWINDER)
    Prefix("co", gdb.COMMAND_STACK, prefix=True)
    Listing("co bt", show_backtrace, "The running task, and what waits for it: co bt [full]")
    Listing("co jobs", show_jobs, "Every job and fiber, and what it waits on: co jobs [full]")
