/* Turns nftw, which calls back, into an iterator that the caller pulls from and may leave early.
 *
 *     fiber_walk [FOLDER [LIMIT]] */
#define _XOPEN_SOURCE 700
#include <cawait/fiber.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

enum { OPEN_FOLDERS = 16 };

/* A non-zero answer stops nftw, which then closes its folders. */
static int visit(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)place;
    return kind == FTW_F && !co_fiber_give((void *)path);
}

static void *walk(void *root)
{
    if (nftw(root, visit, OPEN_FOLDERS, FTW_PHYS) >= 0)
        return NULL;
    perror(root);
    return root;
}

int main(int argc, char **argv)
{
    long limit = argc > 2 ? strtol(argv[2], NULL, 10) : 10;
    co_fiber *files = co_fiber_new(walk, argc > 1 ? argv[1] : ".", 0);
    if (!files)
        return 1;
    for (void *path; limit-- > 0 && co_fiber_pull(files, &path);)
        puts(path);
    return co_fiber_close(files) != NULL;
}
