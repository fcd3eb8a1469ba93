/* process.c: runs children and cleans up.
 *
 * A signal handler cannot safely walk a directory, so ours only passes the signal on and notes it.
 * The wait or read that it interrupts leads to exit(), where clean_up dies of the same signal. */
#include "process.h"
#include "response.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_CHILDREN = 4, LONGEST_LINE = 100000, SIGNALLED = 128 };

static volatile pid_t children[MOST_CHILDREN];
static volatile sig_atomic_t fatal_signal;
static const char *temporary_root, *output;
static struct timespec output_changed;

static void on_signal(int number)
{
    fatal_signal = number;
    for (size_t i = 0; i < MOST_CHILDREN; i++)
        if (children[i])
            kill(children[i], number);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

static void clean_up(void)
{
    for (size_t i = 0; i < MOST_CHILDREN; i++)
        while (children[i] && waitpid(children[i], NULL, 0) < 0 && errno == EINTR)
            ;
    settle_output(false);
    if (temporary_root)
        nftw(temporary_root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    if (fatal_signal) {
        signal(fatal_signal, SIG_DFL);
        raise(fatal_signal);
    }
}

static void prepare_clean_up(void)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXFSZ};
    static bool prepared;
    if (prepared)
        return;
    prepared = true;
    atexit(clean_up);
    signal(SIGCHLD, SIG_DFL); /* if ignored, there would be no status to wait for */
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction before, ours = {.sa_handler = on_signal};
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &ours, NULL);
    }
}

/* Zero for anything but a regular file, so that /dev/null is safe. */
static struct timespec change_time(const char *path)
{
    struct stat status;
    bool regular = path && lstat(path, &status) == 0 && S_ISREG(status.st_mode);
    return regular ? status.st_ctim : (struct timespec){0};
}

void guard_output(const char *path)
{
    output = path;
    output_changed = change_time(path);
}

void settle_output(bool keep)
{
    struct timespec changed = change_time(output);
    if (!keep && changed.tv_sec &&
        (changed.tv_sec != output_changed.tv_sec || changed.tv_nsec != output_changed.tv_nsec))
        unlink(output);
    output = NULL;
}

static char *temporary_template(void)
{
    const char *directory = getenv("TMPDIR");
    bool usable = directory && access(directory, W_OK | X_OK) == 0;
    prepare_clean_up();
    return format("%s/cawait-XXXXXX", usable ? directory : "/tmp");
}

const char *temporary_path(const char *name)
{
    static unsigned count;
    if (!temporary_root && !(temporary_root = mkdtemp(temporary_template())))
        fail("cannot make a temporary directory: %s", strerror(errno));
    const char *directory = format("%s/%u", temporary_root, count++);
    if (mkdir(directory, 0700) != 0)
        fail("cannot make '%s': %s", directory, strerror(errno));
    return format("%s/%s", directory, name);
}

/* Unlike a pipe, a file never blocks the child while we are busy with another. */
static int nameless_file(void)
{
    char *path = temporary_template();
    int file = mkostemp(path, O_CLOEXEC); /* no O_APPEND: clang seeks in an object on stdout */
    if (file < 0)
        fail("cannot make a temporary file: %s", strerror(errno));
    unlink(path);
    return file;
}

static struct words command_line(struct command command)
{
    struct words line = {0};
    add_words(&line, command.program);
    size_t size = 0;
    for (size_t i = 0; i < command.arguments.count; i++)
        size += strlen(command.arguments.items[i]) + 1 + sizeof(char *);
    if (size > LONGEST_LINE) {
        const char *path = temporary_path("arguments");
        write_response_file(path, command.arguments);
        add_word(&line, format("@%s", path));
    } else {
        add_words(&line, command.arguments);
    }
    return line;
}

static void replace_child(pid_t old, pid_t new)
{
    size_t i = 0;
    while (children[i] != old)
        i++;
    children[i] = new;
}

static void trace(struct words line)
{
    fputs("cawait:", stderr);
    for (size_t i = 0; i < line.count; i++)
        fprintf(stderr, " %s", line.items[i]);
    fputc('\n', stderr);
}

static pid_t spawn(struct command command, int out, int messages)
{
    struct words line = command_line(command);
    prepare_clean_up();
    if (getenv("CAWAIT_VERBOSE"))
        trace(line);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (command.input)
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, command.input, O_RDONLY, 0);
    if (out >= 0) {
        posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
        posix_spawn_file_actions_adddup2(&actions, messages, STDERR_FILENO);
    }
    pid_t id;
    int error = posix_spawnp(&id, line.items[0], &actions, NULL, (char **)line.items, environ);
    if (error)
        fail("cannot run '%s': %s", line.items[0], strerror(error));
    posix_spawn_file_actions_destroy(&actions);
    replace_child(0, id);
    if (fatal_signal)
        kill(id, fatal_signal);
    return id;
}

static int wait_for(pid_t id)
{
    int status;
    while (waitpid(id, &status, 0) < 0)
        if (errno != EINTR)
            fail("cannot wait for the compiler: %s", strerror(errno));
    replace_child(id, 0);
    if (fatal_signal)
        exit(1);
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    fprintf(stderr, "cawait: error: the compiler was stopped: %s\n", strsignal(WTERMSIG(status)));
    return SIGNALLED + WTERMSIG(status);
}

int run(struct command command) { return wait_for(spawn(command, -1, -1)); }

struct child start(struct command command)
{
    struct child child = {.out_file = nameless_file(), .messages_file = nameless_file()};
    child.id = spawn(command, child.out_file, child.messages_file);
    return child;
}

static void collect(int file, struct text *text)
{
    if (lseek(file, 0, SEEK_SET) != 0 || !read_descriptor(file, text))
        fail("cannot read the compiler's output: %s", strerror(errno));
    close(file);
}

bool finish(struct child *child)
{
    if (child->id) {
        child->status = wait_for(child->id);
        child->id = 0;
        collect(child->out_file, &child->out);
        collect(child->messages_file, &child->messages);
    }
    return child->out.data && child->status == 0;
}

int replay(const struct child *child)
{
    if (child->messages.size)
        fwrite(child->messages.data, 1, child->messages.size, stderr);
    print(&child->out);
    return child->status;
}

void forget(struct child *child)
{
    finish(child);
    release(&child->out);
    release(&child->messages);
}
