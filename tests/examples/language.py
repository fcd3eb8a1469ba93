"""The examples of the language print what they should."""

from harness import BUILD, check_each, expect_text, run

EXPECTED = {
    "generator": "2|3|5|7|11|13|17|19|23|29|",
    "lazy_task": "500000500000|",
    "timer_awaiter": "2: red|3: green|4: red|6: green|6: red|",
    "round_robin": "a1|b1|c1|b2|c2|c3|",
    "thread_hop": "started on the main thread|finished on a new thread|",
}


def check(name):
    expect_text(run(BUILD / "examples" / name), EXPECTED[name].replace("|", "\n"))


check_each(check, {name: name for name in EXPECTED})
