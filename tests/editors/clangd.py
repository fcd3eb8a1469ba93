"""Talks to a real clangd as an editor does, with the shipped .clangd and compile_commands.json."""

import json
import subprocess
import unittest

from harness import BUILD, SOURCE

PROGRAM = """\
#include <cawait.h>
struct point { int across, down; };
co_task(struct point) locate(int id);
co_generator(struct point) path(void);

co_task(int) walk(int pace)
{
    struct point start = co_await locate(pace);
    co_defer pace++;
    co_foreach (struct point step, path())
        pace += step.across + (co_await locate(1)).down;
    co_try {
        co_scope (walkers) { co_spawn_in(walkers, walk(1)); }
        if (co_await co_spawn(walk(2)) > co_await co_timeout(co_ms(1), walk(3)))
            co_throw -1;
    } co_catch (int code) {
        pace += code;
        HERE
    }
    co_return start.down + pace;
}
"""


class Clangd:
    def __init__(self):
        self.process = subprocess.Popen(
            ["clangd", f"--compile-commands-dir={BUILD}", "--background-index=false", "--log=error",
             "--clang-tidy=false"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.ask("initialize", capabilities={}, rootUri=SOURCE.as_uri())

    def send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def receive(self, wanted):
        while True:
            size = int(self.process.stdout.readline().split(b":")[1])
            self.process.stdout.readline()
            message = json.loads(self.process.stdout.read(size))
            if wanted(message):
                return message

    def ask(self, method, **params):
        self.send(id=1, method=method, params=params)
        return self.receive(lambda message: message.get("id") == 1)["result"]

    def open(self, path, text):
        """Returns the errors and warnings, as (line, message)."""
        document = {"uri": path.as_uri(), "languageId": "c", "version": 1, "text": text}
        self.send(method="textDocument/didOpen", params={"textDocument": document})
        found = self.receive(lambda message: message.get("params", {}).get("uri") == path.as_uri())
        faults = [d for d in found["params"]["diagnostics"] if d["severity"] <= 2]
        return [(d["range"]["start"]["line"], d["message"]) for d in faults]


class Editing(unittest.TestCase):
    LINE = PROGRAM.splitlines().index("        HERE")
    PATH = SOURCE / "examples" / "unsaved.c"

    def setUp(self):
        self.clangd = Clangd()
        self.addCleanup(self.clangd.process.communicate)
        self.addCleanup(self.clangd.process.kill)

    def completions(self, typed):
        self.clangd.open(self.PATH, PROGRAM.replace("HERE", typed))
        answer = self.clangd.ask(
            "textDocument/completion", textDocument={"uri": self.PATH.as_uri()},
            position={"line": self.LINE, "character": 8 + len(typed)})
        return {item["filterText"] for item in answer["items"]}

    def test_no_example_shows_an_error(self):
        examples = sorted(SOURCE.glob("examples/*.c"))
        self.assertTrue(examples)
        for example in examples:
            with self.subTest(example.name):
                self.assertEqual(self.clangd.open(example, example.read_text()), [])

    def test_each_planted_error_is_found_and_nothing_else(self):
        planted = {
            "co_await locate(1, 2);": "Too many arguments",
            "co_await lokate;": "undeclared identifier",
            "co_return start.up;": "No member named 'up'",
            "co_await locate(start);": "incompatible type",
        }
        for number, (mistake, message) in enumerate(planted.items()):
            with self.subTest(mistake):
                path = self.PATH.with_stem(f"planted{number}")
                found = self.clangd.open(path, PROGRAM.replace("HERE", mistake))
                self.assertEqual([line for line, _ in found], [self.LINE], found)
                self.assertIn(message, found[0][1])

    def test_members_of_an_awaited_local_complete(self):
        self.assertEqual(self.completions("start."), {"across", "down"})

    def test_functions_complete_after_co_await(self):
        self.assertIn("locate", self.completions("co_await loca"))

    def test_a_caught_code_completes(self):
        self.assertIn("code", self.completions("co_return cod"))


unittest.main()
