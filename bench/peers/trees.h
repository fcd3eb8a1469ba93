/* trees.h: the serial parts of three fork-join workloads, shared by the C and C++ programs. None
 * has a serial cut-off. The Go and Rust peers repeat all this. */
#ifndef TREES_H
#define TREES_H

#include "bench.h"
#include <stdint.h>

enum { QUEENS = 12, QUEEN_SOLUTIONS = 14200, QUEEN_BOARDS = 856189 };

/* The columns of the next row that are attacked from above and along each diagonal. */
typedef struct board {
    unsigned columns, left, right;
} board;

static inline int board_is_full(board b) { return b.columns == (1U << QUEENS) - 1; }

static inline unsigned open_squares(board b)
{
    return ~(b.columns | b.left | b.right) & ((1U << QUEENS) - 1);
}

/* Puts a queen on the lowest of `squares`. */
static inline board place_queen(board b, unsigned squares)
{
    unsigned queen = squares & -squares;
    board next = {b.columns | queen, (b.left | queen) << 1, (b.right | queen) >> 1};
    return next;
}

static inline uint64_t mix(uint64_t x)
{
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31);
}

enum { SORT_ITEMS = 1 << 20 };

/* A permutation of the numbers below SORT_ITEMS. */
static inline int *shuffled(void)
{
    int *items = (int *)calloc(SORT_ITEMS, sizeof(int));
    CHECK(items);
    for (int i = 0; i < SORT_ITEMS; i++) {
        uint64_t other = mix((uint64_t)i) % ((uint64_t)i + 1);
        items[i] = items[other];
        items[other] = i;
    }
    return items;
}

/* Merges the two sorted halves of `from`. */
static inline void merge(const int *from, int *to, long count)
{
    long half = count / 2, left = 0, right = half;
    while (left < half && right < count) {
        int takes_right = from[right] < from[left];
        *to++ = from[takes_right ? right : left];
        right += takes_right;
        left += !takes_right;
    }
    while (left < half)
        *to++ = from[left++];
    while (right < count)
        *to++ = from[right++];
}

static inline void check_sorted(const int *items)
{
    for (int i = 0; i < SORT_ITEMS; i++)
        CHECK(items[i] == i);
}

/* An unbalanced tree: below the root, a node has eight children a little under one time in eight,
 * and otherwise none. So most subtrees are a leaf, and a few are vast. */
enum { ROOT_CHILDREN = 2000, CHILDREN = 8, TREE_ROOT = 4, TREE_NODES = 2176905 };

static inline int children_of(uint64_t node) { return node % 1000000 < 124875 ? CHILDREN : 0; }

static inline uint64_t child_of(uint64_t node, int index)
{
    return mix(node + ((uint64_t)index + 1) * 0x9e3779b97f4a7c15U);
}

#endif
