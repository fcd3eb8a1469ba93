"""The parser reads every declaration and inline function in well-known headers.

    headers.py COMPILER

`newest-gcc` stands for conda-forge's, which is installed in the build folder if micromamba is there.
"""

import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import BUILD, CAWAIT, check_each, run

GLIBC = """aio alloca argp arpa/inet assert complex ctype dirent dlfcn elf endian err errno execinfo
fcntl fenv float fnmatch fts ftw getopt glob grp iconv ifaddrs inttypes langinfo limits link locale
malloc math mqueue net/if netdb netinet/ip netinet/tcp obstack poll pthread pwd regex resolv sched
search semaphore setjmp signal spawn stdalign stdarg stdatomic stdbool stddef stdint stdio stdlib
stdnoreturn string sys/epoll sys/eventfd sys/inotify sys/ioctl sys/mman sys/mount sys/ptrace
sys/queue sys/resource sys/socket sys/stat sys/time sys/uio sys/un sys/wait syslog termios tgmath
threads time uchar ucontext unistd wchar wctype wordexp""".split()
LINUX = """bpf btrfs can ethtool fs futex if_ether if_link input io_uring kvm netfilter netlink nl80211
perf_event rtnetlink seccomp swab usb/ch9 vfio videodev2 virtio_ring""".split()
OPENSSL = "bn cms crypto ec engine err evp ocsp pem pkcs12 rand ssl ts x509v3".split()
VECTORS = {"x86_64": ["immintrin", "x86intrin", "cpuid"], "aarch64": ["arm_neon"]}

GROUPS = {
    "glibc": GLIBC,
    "Linux": ["sys/time", "sys/socket", "stdint", *(f"linux/{name}" for name in LINUX)],
    "OpenSSL": [f"openssl/{name}" for name in OPENSSL],
    "liburing": ["liburing"],
    "GLib": ["glib", "glib-object", "gio/gio"],
    "SQLite": ["sqlite3", "sqlite3ext"],
    "vectors": VECTORS.get(platform.machine(), []),
}
DIALECTS = ["-O2 -D_FORTIFY_SOURCE=2", "-std=c11", "-std=gnu2x -O1"]

# Shows that the parser is still in step at the end, and reads what the trickiest macros expand to.
ENDING = """
#include <cawait.h>
co_task(int) after_the_headers(int n)
{
#ifdef _WORDEXP_H /* all of glibc is here */
    atomic_int count = 0;
    assert(atomic_fetch_add(&count, n) + isnan(1.0) + toupper(n) + htons(1) + errno);
    n += (int)pow(sqrt(n), 2.0f);
#endif
#ifdef G_LOG_DOMAIN
    g_autofree char *text = g_strdup("");
    g_assert_cmpint(n, ==, g_atomic_int_get(&n));
#endif
    co_await co_suspend_always();
    co_return n;
}
"""


def newest_gcc():
    prefix = BUILD / "newest-gcc"
    if not prefix.exists():
        if not shutil.which("micromamba") or platform.machine() != "x86_64":
            print("needs micromamba, on x86-64")
            sys.exit(77)
        run("micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", "gcc_impl_linux-64")
    # It brings an old glibc and none of the other libraries, so it is pointed at the system's.
    system = ["--sysroot=/", "-idirafter", "/usr/include/x86_64-linux-gnu"]
    return [prefix / "bin/x86_64-conda-linux-gnu-gcc", *system]


def translate(text, flags):
    """With CAWAIT_STRICT, what the parser would skip is an error."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "headers.c"
        source.write_text(text)
        command = ["env", "CAWAIT_STRICT=1", CAWAIT, *COMPILER, *flags, "-fsyntax-only", source]
        return subprocess.run(command, capture_output=True, text=True)


def check(case):
    names, dialect = case
    text = "".join(f"#include <{name}.h>\n" for name in names) + ENDING
    done = translate(text, ["-D_GNU_SOURCE", *dialect.split(), *GLIB])
    assert done.returncode == 0, done.stderr[:3000]


COMPILER = newest_gcc() if sys.argv[1] == "newest-gcc" else [sys.argv[1]]
GLIB = run("pkg-config", "--cflags", "gio-2.0").split()

unreadable = translate("#include <cawait.h>\nint f(void) { return (; }\n", []).stderr
assert unreadable.count("error:") == 1 and "In function" not in unreadable, unreadable
assert "generated" not in unreadable, "the compiler saw it, so the parser let it pass"
check_each(check, {
    f"{group} {dialect}": (names, dialect)
    for group, names in GROUPS.items()
    for dialect in (DIALECTS[:1] if group == "vectors" else DIALECTS)
})
