"""Whatever a build passes to its compiler means the same when it is passed through cawait."""

import json
import os
import re
import signal
import subprocess
import unittest

from harness import CAWAIT
from workshop import CC, CLANG, HEAD, LIBRARY, PLAIN_MAIN, PROGRAM, Workshop

NO_COROUTINES = "int answer(void);\nint answer(void) { return 42; }\n"


class Modes(Workshop):
    def test_questions_reach_the_compiler(self):
        for question in ("--version", "-dumpmachine", "-print-file-name=libc.so", "-v"):
            ours, theirs = self.sh(f"cawait {CC} {question}"), self.sh(f"{CC} {question}")
            self.assertEqual(ours.stdout, theirs.stdout)

    def test_preprocessed_output_can_be_compiled_later(self):
        self.cc("-E p.c -o p.i")
        self.cc("-Werror p.i")
        self.assert_prints("./a.out")

    def test_listing_dependencies_finds_our_headers(self):
        self.assertIn("cawait/core.h", self.cc("-M p.c").stdout)

    def test_outputs_are_named_after_the_source(self):
        self.write("deep/q.c", PROGRAM)
        for mode in ("-c", "-S", "-fsyntax-only"):
            self.cc(f"-Werror {mode} deep/q.c")
        self.assertEqual(self.files(), ["deep/q.c", "p.c", "q.o", "q.s"])

    def test_output_can_be_joined_standard_or_null(self):
        self.assertIn("answer:", self.cc("-S p.c -o -").stdout)
        self.cc("-c p.c -o /dev/null")
        self.cc("-c -x c /dev/null -o /dev/null")
        self.cc("-c p.c -ojoined.o")
        self.assertEqual(self.files(), ["joined.o", "p.c"])

    def test_sources_keep_their_place_among_other_inputs(self):
        self.write("library.c", LIBRARY.replace("ANSWER 42", "ANSWER (base() + 2)\nint base(void);"))
        self.write("main.c", PLAIN_MAIN)
        self.write("base.c", "int base(void) { return 40; }\n")
        self.write("empty.S", '.section .note.GNU-stack,"",%progbits\n')
        self.cc("-c base.c")
        self.sh("ar rc libbase.a base.o")
        self.cc("-Werror main.c empty.S library.c -L . -l base -o p")
        self.assert_prints("./p")

    def test_one_bad_source_does_not_stop_the_others(self):
        self.write("bad.c", HEAD + "int main(void) { co_return 0; }\n")
        self.cc("-c bad.c p.c", status=1)
        self.assertEqual(self.files(), ["bad.c", "p.c", "p.o"])

    def test_language_applies_to_later_inputs(self):
        self.write("library.txt", LIBRARY)
        self.write("main.c", PLAIN_MAIN)
        self.cc("-c main.c")
        self.cc("-xc library.txt -x none main.o")
        self.assert_prints("./a.out")

    def test_cxx_may_use_the_keywords_itself(self):
        self.write("x.cpp", "#include <cawait/core.h>\n#ifdef co_await\n#error\n#endif\n")
        self.cc("-c x.cpp p.c")
        self.assertEqual(self.files(), ["p.c", "p.o", "x.cpp", "x.o"])

    def test_response_files_nest_and_quote(self):
        self.write("outer", "'-DANSWER=6 * 7' @inner\r\n-o \"a b\"\n")
        self.write("inner", "p\\.c -fno-co-frameless")
        self.cc("@outer")
        self.assert_prints("'./a b'")

    def test_a_line_too_long_for_the_system_is_passed_in_a_file(self):
        self.write("empty.c", "typedef int nothing;\n")
        self.cc("-c empty.c")
        self.write("many", "p.c '-DANSWER=sizeof \"\\\\\\\\\"' " + ("./" * 500 + "empty.o ") * 150)
        self.cc("@many")
        self.assert_prints("./a.out", "2\n")

    def test_a_response_file_that_includes_itself_is_refused(self):
        self.write("loop", "@loop")
        self.assert_refused("@loop", "includes itself")

    def test_standard_input_is_read_once(self):
        for name in ("-", "/dev/stdin"):
            self.cc(f"-x c {name} -o p", text=PROGRAM)
            self.assert_prints("./p")

    def test_words_after_two_dashes_are_inputs(self):
        self.write("-odd.c", PROGRAM)
        self.cc("-c -o odd.o -- -odd.c")
        self.assertIn("odd.o", self.files())

    def test_option_values_are_not_inputs(self):
        self.write("first.c", "#define ANSWER 7\n")
        self.cc("-Werror -include first.c -I x.c -D Y -MD -MT z.c -z now p.c -o out.c")
        self.assert_prints("./out.c", "7\n")

    def test_each_step_gets_only_its_own_options(self):
        self.cc("-Werror -Wp,-DANSWER=7,-UOTHER -I. -Wa,--noexecstack -Wl,-O1 -pthread -rdynamic "
                "-lm -L. p.c")
        self.assert_prints("./a.out", "7\n")

    def test_options_that_drop_line_markers_do_no_harm(self):
        self.write("bad.c", PROGRAM.replace("co_return ANSWER", "co_return missing"))
        self.assertIn("bad.c:9:", self.cc("-P -Wp,-DX,-P -c bad.c", status=1).stderr)

    def test_the_compiler_s_status_is_ours(self):
        self.write("fussy-gcc", f'#!/bin/sh\ncase "$*" in *\\ -c\\ *) exit 7;; esac\nexec gcc "$@"\n')
        (self.folder / "fussy-gcc").chmod(0o755)
        self.sh("cawait ./fussy-gcc -O1 -c p.c", status=7)

    def test_what_cannot_be_translated_is_refused(self):
        self.write("coroutine.h", LIBRARY)
        self.assert_refused("coroutine.h", "cannot be precompiled")
        self.assert_refused("p.c -o", "missing argument to '-o'")
        if CLANG:
            self.assert_refused("-fmodules -fmodules-cache-path=../temporary -c p.c", "-fmodules")
            self.assert_refused("-Xarch_host -DX -c p.c", "one architecture at a time")

    def test_a_precompiled_header_may_hold_the_keywords(self):
        self.write("all.h", HEAD + "#define GIVE co_return\n")
        self.write("q.c", "static __typeof__(TASK) f(void) { GIVE 1; }\nvoid *g(void) { return f(); }\n")
        flags = "-Werror -Winvalid-pch '-DTASK=co_task(int)'"
        self.cc(f"{flags} -x c-header all.h -o all.h.gch")
        self.cc(f"{flags} -include all.h -c q.c")
        if CLANG:
            self.cc(f"{flags} -Xclang -include-pch -Xclang all.h.gch -Xclang -include -Xclang all.h "
                    "-c q.c")


class SideFiles(Workshop):
    def assert_same_files(self, arguments, compared=None):
        """The compiler alone, given a source without coroutines, is the reference."""
        results = []
        for source, launcher in ((NO_COROUTINES, ""), (LIBRARY, "cawait")):
            for name in self.files():
                (self.folder / name).unlink()
            self.write("src/a.c", '#include "a $b.h"\n' + source)
            self.write("src/a $b.h", "")
            self.write("src/main.c", PLAIN_MAIN)
            (self.folder / "out").mkdir(exist_ok=True)
            self.cc(arguments) if launcher else self.sh(f"{CC} {arguments}")
            results.append((self.files(), compared and self.read(compared)))
        self.assertEqual(results[1], results[0], arguments)

    def test_dependency_files_are_the_compiler_s_own(self):
        self.assert_same_files("-MMD -c src/a.c", "a.d")
        self.assert_same_files("-MMD -MP -c src/a.c -o 'out/$x.y.o'", "out/$x.y.d")
        self.assert_same_files("-MMD -MT '$(a)' -MQ '$(b)' -MFdeps -c src/a.c -o out/x.o", "deps")
        self.assert_same_files("-Wp,-MMD,deps -c src/a.c -o out/x.o", "deps")
        self.assert_same_files("-MMD src/main.c src/a.c -o out/p", "out/p.d")

    def test_reports_are_named_as_the_compiler_names_them(self):
        self.assert_same_files("-g -gsplit-dwarf --coverage -fstack-usage -c src/a.c -o out/x.o")
        self.assert_same_files("-g -gsplit-dwarf --coverage src/a.c src/main.c -o out/p")

    def test_saved_temporaries_do_not_clash(self):
        self.cc("-save-temps -c p.c")
        self.assertIn("answer:", self.read("p.s"))

    @unittest.skipUnless(CLANG, "an option of clang's")
    def test_a_database_entry_names_the_source(self):
        self.cc("-MJ entry -DX -c p.c")
        entry = json.loads(self.read("entry").rstrip(",\n"))
        self.assertEqual(entry["file"], "p.c")

    def test_keywords_that_only_a_header_shows_are_found(self):
        self.write("hidden.h", LIBRARY)
        self.write("main.c", '#include "hidden.h"\n' + PLAIN_MAIN)
        self.assertEqual(self.cc("-MMD main.c -o p").stderr, "")
        self.assert_prints("./p")
        self.assertEqual(self.read("p.d"), "p: main.c hidden.h\n")

    def test_a_file_without_edits_gives_the_compiler_s_own_object(self):
        self.write("plain.c", PLAIN_MAIN)
        self.sh(f"{CC} -g -O2 -fstack-clash-protection -c plain.c -o theirs.o")
        self.sh(f"cawait {CC} -g -O2 -fstack-clash-protection -c plain.c -o ours.o")
        self.assertEqual(self.read("ours.o"), self.read("theirs.o"))

    def test_objects_are_reproducible_and_name_no_temporary(self):
        for flags in ("-g3", "-g -O2 -flto -frandom-seed=1"):
            objects = []
            for place in ("one", "two"):
                self.write(f"{place}/p.c", PROGRAM)
                self.cc(f"{flags} -ffile-prefix-map={self.folder}=. -c p.c -o {place}/p.o")
                objects.append(self.read(f"{place}/p.o"))
            self.assertEqual(objects[0], objects[1], flags)
            self.assertNotIn(str(self.temporary), objects[0])

    def test_debug_information_names_the_source_and_its_lines(self):
        self.cc("-g -c p.c")
        self.assertRegex(self.sh("readelf --debug-dump=info p.o").stdout, r"DW_AT_name .*: p\.c\n")
        lines = self.sh("readelf --debug-dump=decodedline p.o").stdout
        for number in (8, 9, 15):
            self.assertRegex(lines, rf"(?m)^(\./)?p\.c +{number} ")


class Objects(Workshop):
    def test_a_step_that_writes_no_object_leaves_an_old_one_alone(self):
        self.cc("-c p.c")
        os.utime(self.folder / "p.o", (1, 1))
        self.cc("-fsyntax-only p.c -o p.o")
        if CLANG:
            self.cc("-emit-llvm -c p.c")
        self.assertEqual((self.folder / "p.o").stat().st_mtime, 1)

    @unittest.skipUnless(CLANG, "gcc's assembler cannot write there")
    def test_an_object_on_standard_output_is_whole(self):
        with open(self.folder / "p.o", "wb") as out:
            subprocess.run([CAWAIT, CC, "-c", self.folder / "p.c", "-o", "-"], stdout=out, check=True)
        self.assertIn(" T answer", self.sh("nm p.o").stdout)

    def test_the_assembler_searches_the_include_path(self):
        self.write("assets/logo", "included bytes")
        self.write("q.c", PROGRAM + r'__asm__(".pushsection .rodata; .incbin \"logo\"; .popsection");')
        self.cc("-I assets -c q.c")
        self.assertIn("included bytes", self.read("q.o"))

    @unittest.skipIf(CLANG, "a variable of gcc's")
    def test_dependencies_asked_for_by_variable_name_no_temporary(self):
        self.cc("-c p.c", DEPENDENCIES_OUTPUT="deps")
        self.assertIn("p.o: p.c", self.read("deps"))
        self.assertNotIn(str(self.temporary), self.read("deps"))

    def test_restoring_names_renames_no_section_group_or_folder(self):
        self.write("in__co_1/p.c", PROGRAM)
        self.cc("-gdwarf-4 -ffunction-sections -fprofile-generate -fdebug-prefix-map="
                f"{self.folder}=/in__co_1 -c p.c")
        self.assertIn(".text.compute__co_step", self.sh("readelf -SW p.o").stdout)
        self.assertIn("/in__co_1", self.sh("readelf --debug-dump=info p.o").stdout)
        self.assertEqual(self.sh("nm p.o").stdout.count(" t compute\n"), 2)
        groups = re.findall(r"`.group' \[(.*)\]", self.sh("readelf -gW p.o").stdout)
        self.assertEqual(len(groups), len(set(groups)))

    def test_a_view_that_stays_a_pointer_keeps_a_name_that_says_so(self):
        self.write("q.c", PROGRAM.replace("co_await co_suspend_never();",
                                          'char word[] = "a"; co_await co_suspend_never(); puts(word);'))
        for flags, is_restored in (("-g", True), ("-g -gdwarf64", False)):
            self.cc(f"{flags} -c q.c")
            entries = self.sh("readelf --debug-dump=info q.o").stdout
            self.assertEqual("word__co_at" not in entries, is_restored, flags)


class Signals(Workshop):
    def test_a_signal_stops_the_compiler_and_leaves_nothing(self):
        os.mkfifo(self.folder / "started")
        self.write("slow-gcc", '#!/bin/sh\ncase "$*" in *\\ -c\\ *)\n'
                               "echo partial > p.o; echo $$ > started; exec sleep 600;; esac\n"
                               'exec gcc "$@"\n').chmod(0o755)
        with subprocess.Popen([CAWAIT, "./slow-gcc", "-O1", "-c", "p.c"], cwd=self.folder,
                              env=self.environment) as command:
            compiler = int(self.read("started"))
            command.terminate()
            self.assertEqual(command.wait(), -signal.SIGTERM)
        self.assertRaises(ProcessLookupError, os.kill, compiler, 0)
        self.assertEqual(self.files(), ["p.c", "slow-gcc"])


unittest.main()
