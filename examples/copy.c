/* copy FROM TO: copies a file, or with "-" standard input or output, and syncs it to the disk. */
#include <cawait.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static co_task(int) open_or_dup(co_io **io, const char *path, int flags, int standard)
{
    co_return strcmp(path, "-") == 0 ? co_io_dup(io, standard)
                                     : co_await co_open(io, path, flags, 0666);
}

/* A write that stops part-way gives its count; writing the rest gives the error. */
static co_task(int) pump(co_io *from, co_io *to)
{
    char buffer[1 << 18];
    ssize_t size;
    while ((size = co_await co_read(from, buffer, sizeof buffer)) > 0) {
        for (ssize_t at = 0, count; at < size; at += count)
            if ((count = co_await co_write(to, buffer + at, size - at)) < 0)
                co_return (int) count;
    }
    co_return (int) size;
}

static int complain(const char *what, int error)
{
    fprintf(stderr, "copy: %s: %s\n", what, strerror(-error));
    return 1;
}

static co_task(int) copy(const char *source, const char *target)
{
    co_io *from = NULL, *to = NULL;
    co_defer co_close(from);
    co_defer co_close(to);
    struct stat was, is;
    int error = co_await open_or_dup(&from, source, O_RDONLY, STDIN_FILENO);
    if (error || (error = co_await co_file_stat(from, &was)) || S_ISDIR(was.st_mode))
        co_return complain(source, error ? error : -EISDIR);
    error = strcmp(target, "-") == 0 ? fstat(STDOUT_FILENO, &is) : co_await co_stat(target, &is);
    if (!error && S_ISREG(is.st_mode) && is.st_dev == was.st_dev && is.st_ino == was.st_ino)
        co_return complain("both name the same file", -EINVAL);

    error = co_await open_or_dup(&to, target, O_WRONLY | O_CREAT | O_TRUNC, STDOUT_FILENO);
    if (error || (error = co_await pump(from, to)))
        co_return complain(target, error);
    error = co_await co_file_sync(to);
    co_return error &&error != -EINVAL ? complain(target, error) : 0; /* a pipe cannot sync */
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: copy FROM TO\n", stderr);
        return 2;
    }
    return co_run(copy(argv[1], argv[2]));
}
