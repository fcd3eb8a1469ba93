/* Fork-join with no serial cut-off, on a pool of two threads: n-queens, merge sort and the search
 * of an unbalanced tree. */
#include "peers/trees.h"
#include "timed.h"

static co_task(long) queens(board b)
{
    co_job(long) jobs[QUEENS];
    int count = 0;
    for (unsigned open = open_squares(b); open; open &= open - 1)
        jobs[count++] = co_spawn(queens(place_queen(b, open)));
    long total = board_is_full(b);
    while (count--)
        total += co_await jobs[count];
    co_return total;
}

static co_task(long) count_queens(void)
{
    CHECK(co_await queens((board){0}) == QUEEN_SOLUTIONS);
    co_return QUEEN_BOARDS;
}

/* Both arrays start with the same items; `to` ends sorted. */
static co_task(long) sort(int *from, int *to, long count)
{
    if (count < 2)
        co_return count;
    long half = count / 2;
    co_job(long) first = co_spawn(sort(to, from, half));
    co_await sort(to + half, from + half, count - half);
    co_await first;
    merge(from, to, count);
    co_return count;
}

static co_task(long) search(uint64_t node)
{
    co_job(long) jobs[CHILDREN];
    int count = children_of(node);
    for (int i = 0; i < count; i++)
        jobs[i] = co_spawn(search(child_of(node, i)));
    long total = 1;
    while (count--)
        total += co_await jobs[count];
    co_return total;
}

static co_task(long) search_from_the_root(void)
{
    co_job(long) jobs[ROOT_CHILDREN];
    for (int i = 0; i < ROOT_CHILDREN; i++)
        jobs[i] = co_spawn(search(child_of(TREE_ROOT, i)));
    long total = 1;
    for (int i = ROOT_CHILDREN; i--;)
        total += co_await jobs[i];
    CHECK(total == TREE_NODES);
    co_return total;
}

int main(int argc, char **argv)
{
    if (wants(argc, argv, "queens"))
        return time_on(2, argv[1], count_queens());
    if (wants(argc, argv, "search"))
        return time_on(2, argv[1], search_from_the_root());
    if (!wants(argc, argv, "sort"))
        return usage("queens sort search");
    int *to = shuffled();
    time_on(2, argv[1], sort(shuffled(), to, SORT_ITEMS));
    check_sorted(to);
}
