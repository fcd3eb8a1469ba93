// The workloads of trees.h on oneTBB task groups, with two threads.
#include "trees.h"
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

static long queens(board b)
{
    unsigned open = open_squares(b);
    if (!open)
        return board_is_full(b);
    long found[QUEENS], total = 0;
    int count = 0;
    tbb::task_group group;
    for (; open; open &= open - 1)
        group.run([=, out = &found[count++]] { *out = queens(place_queen(b, open)); });
    group.wait();
    while (count--)
        total += found[count];
    return total;
}

// Both arrays start with the same items; `to` ends sorted.
static void sort(int *from, int *to, long count)
{
    if (count < 2)
        return;
    long half = count / 2;
    tbb::task_group group;
    group.run([=] { sort(to, from, half); });
    group.run_and_wait([=] { sort(to + half, from + half, count - half); });
    merge(from, to, count);
}

template <int most> static long search(uint64_t node, int children)
{
    if (!children)
        return 1;
    long found[most], total = 1;
    tbb::task_group group;
    for (int i = 0; i < children; i++)
        group.run([child = child_of(node, i), out = &found[i]] {
            *out = search<CHILDREN>(child, children_of(child));
        });
    group.wait();
    for (int i = 0; i < children; i++)
        total += found[i];
    return total;
}

static int run(int argc, char **argv)
{
    long start = now_ns();
    if (wants(argc, argv, "queens")) {
        CHECK(queens(board{}) == QUEEN_SOLUTIONS);
        report_ns(argv[1], start, QUEEN_BOARDS);
    } else if (wants(argc, argv, "sort")) {
        int *from = shuffled(), *to = shuffled();
        start = now_ns();
        sort(from, to, SORT_ITEMS);
        report_ns(argv[1], start, SORT_ITEMS);
        check_sorted(to);
    } else if (wants(argc, argv, "search")) {
        CHECK(search<ROOT_CHILDREN>(TREE_ROOT, ROOT_CHILDREN) == TREE_NODES);
        report_ns(argv[1], start, TREE_NODES);
    } else {
        return usage("queens sort search");
    }
    return 0;
}

int main(int argc, char **argv)
{
    return tbb::task_arena(2).execute([=] { return run(argc, argv); });
}
