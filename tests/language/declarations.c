/* declarations.c: every kind of local keeps its value, its type and its address. */
#include "park.h"
#include <stdalign.h>
#include <stdarg.h>

typedef int number;

PARKING_TEST(shadowed_names_keep_their_own_values)
{
    number x = 1;
    {
        long x = co_await park(2);
        typedef char number;
        number y = 3;
        for (int x = 0; x < 2; x++) {
            int parking = x, number = y;
            co_await park(0);
            CO_CHECK_EQ(parking + number, x + 3);
        }
        CO_CHECK_EQ(x + sizeof y, 3);
    }
    CO_CHECK_EQ(x + sizeof(number), 1 + sizeof(int));
}

struct node {
    char outer;
};

PARKING_TEST(local_types_may_be_in_the_frame)
{
    enum { SIZE = 3, TWICE = 2 * SIZE };
    struct node;
    typedef struct list {
        struct node *head;
    } list;
    struct node {
        list owner;
        enum colour { RED = TWICE, BLUE } colour;
        union {
            short numbers[SIZE];
            struct {
                unsigned low : 4, high : 4;
            };
        };
    } node = {.colour = BLUE, .numbers = {1, 2, 3}}, *pointer = &node;
    list whole = {&node};
    struct {
        int a;
    } first = {1}, second = first;
    enum colour colour = RED;
    co_await park(0);
    first = second;
    node.high = 9;
    co_await park(0);
    CO_CHECK_EQ(whole.head->numbers[2] + pointer->colour + colour + first.a + node.high, 26);
    CO_CHECK(sizeof(struct node) == sizeof node);
}

PARKING_TEST(a_local_struct_keeps_its_packing)
{
#pragma pack(push, 1)
    struct tight {
        char c;
        long l;
    };
#pragma pack(pop)
    struct loose {
        char c;
        long l;
    };
    struct __attribute__((packed)) marked {
        char c;
        int i;
    } marked[2] = {{1, 2}};
    struct tight tight[2] = {{1, 2}};
    struct loose loose[2] = {{3, 4}};
    co_await park(0);
    CO_CHECK_EQ(sizeof tight[0], 1 + sizeof(long));
    CO_CHECK_EQ(sizeof loose[0], 2 * sizeof(long));
    CO_CHECK_EQ(sizeof marked[0] + tight[0].l + loose[0].l + marked[0].i, 13);
}

PARKING_TEST(arrays_are_sized_by_their_initializers)
{
    struct point {
        int x, y;
    } p = {1, 2};
    typedef int row[];
    int n = 7;
    char text[] = "hello", braced[] = {"hi"}, words[][4] = {"a", "bc", {'d'}};
    struct point elided[] = {{1, 2}, p, [4].y = n}, copies[] = {p, p, p};
    row numbers = {n, n + 1};
    const char *names[] = {text, "x", __func__};
    int zeros[64] = {0};
    co_await park(0);
    CO_CHECK_EQ(sizeof text + sizeof braced + sizeof words, 6 + 3 + 12);
    CO_CHECK_EQ(sizeof elided / sizeof p + sizeof copies / sizeof p + sizeof numbers / sizeof n,
                10);
    CO_CHECK_EQ(elided[4].y + copies[2].x + numbers[1] + words[2][0] + zeros[63], 16 + 'd');
    CO_CHECK(names[0] == text && sizeof names == 3 * sizeof(char *) && braced[1] == 'i');
}

PARKING_TEST(qualified_variables_survive)
{
    const int fixed = (int)co_await park(1);
    const struct {
        int a, b;
    } both = {2, 3};
    volatile int changing = 4;
    register long fast = 5;
    register struct node small = {6};
    _Atomic int shared = 7;
    bool flag;
    char *restrict const text = trace;
    co_await park(0);
    flag = true;
    shared++;
    co_await park(0);
    CO_CHECK_EQ(fixed + both.b + changing + fast + small.outer + shared + flag + (text == trace),
                29);
    CO_CHECK(_Generic(&fixed, const int * : 1, default : 0));
}

static co_task(int) count_calls(void)
{
    static int calls;
    static _Thread_local int here = 100;
    extern int errno_like;
    co_await park(0);
    co_return ++calls + ++here + errno_like;
}
int errno_like = 1000;

PARKING_TEST(a_static_local_is_one_object_however_its_function_is_entered)
{
    co_task(int) (*volatile indirect)(void) = count_calls;
    CO_CHECK_EQ(co_await count_calls(), 1102);
    CO_CHECK_EQ(co_await indirect(), 1104);
    CO_CHECK_EQ(co_await count_calls(), 1106);
}

PARKING_TEST(deduced_types_survive)
{
    short base[3] = {1, 2, 3};
    __typeof__(base) copy = {4, 5, 6};
    __auto_type element = copy + 1;
    const __auto_type wide = base[0] * 2.5;
    __auto_type awaited = co_await park(3);
    __auto_type block = ({
        unsigned char inner = 200;
        inner;
    });
    __typeof__((struct { long a[2]; }){{base[0]}}) anonymous = {{7, 8}};
    char sized[sizeof base + sizeof(({ base[0]; }))] = {1};
    co_await park(0);
    CO_CHECK_EQ(sizeof wide + sizeof awaited + sizeof block + sizeof sized, 9 + sizeof(long) + 8);
    CO_CHECK_EQ(*element + (int)wide + awaited + block + anonymous.a[1] + sized[0], 219);
}

static int *kept;

PARKING_TEST(what_is_reached_only_through_a_pointer_stays_valid)
{
    int plain = 1, grid[2][2] = {{0, 2}};
    struct {
        int inner[2], last;
    } record = {{3}, 4};
    int *pointers[] = {&plain, grid[0], record.inner, &(record).last, &(int){5}, (int[]){0, 6}};
    kept = &_Generic(0, int : plain);
    co_await park(0);
    CO_CHECK_EQ(*pointers[0] + pointers[1][1] + *pointers[2] + *pointers[3], 10);
    CO_CHECK_EQ(*pointers[4] + pointers[5][1] + *kept, 12);
    const struct node *late;
    late = &(struct node){(char)co_await park(9)};
    scribble();
    CO_CHECK_EQ(late->outer, 9);
}

PARKING_TEST(an_initializer_may_take_its_own_variables_address)
{
    struct ring {
        struct ring *next;
        long value;
    } ring = {&ring, co_await park(3)};
    void *self = (void *)co_await park((long)&self);
    CO_CHECK(ring.next == &ring && ring.value == 3 && self == &self);
}

static co_task(size_t) aligned_locals(void)
{
    char before = 1;
    alignas(64) char line[64] = {before};
    int page __attribute__((aligned(256))) = 0;
    size_t first = (uintptr_t)line % 64 + (uintptr_t)&page % 256;
    co_await park(0);
    co_return first + (uintptr_t)line % 64 + (uintptr_t)&page % 256;
}

CO_PLAIN_TEST(an_over_aligned_local_is_aligned)
{
    co_task(size_t) tasks[8];
    for (int i = 0; i < 8; i++)
        drive(co_handle_of(tasks[i] = aligned_locals()));
    for (int i = 0; i < 8; i++) {
        CO_CHECK_EQ(co_result(tasks[i]), 0);
        co_destroy(tasks[i]);
    }
}

#define USE_8K(type)                                                                               \
    {                                                                                              \
        type block[8192 / sizeof(type)] = {1};                                                     \
        kept = (int *)(void *)block;                                                               \
        co_await park(0);                                                                          \
        sum += (int)block[0];                                                                      \
    }

static co_task(int) ten_blocks(void)
{
    int sum = 0;
    USE_8K(char)
    USE_8K(int)
    USE_8K(float)
    USE_8K(long)
    USE_8K(double) USE_8K(char) USE_8K(int) USE_8K(float) USE_8K(long) USE_8K(double) co_return sum;
}

CO_PLAIN_TEST(disjoint_blocks_share_their_space)
{
    co_task(int) task = ten_blocks();
    CO_CHECK(co_handle_of(task)->type->size < 8192 + 256);
    drive(co_handle_of(task));
    CO_CHECK_EQ(co_result(task), 10);
    co_destroy(task);
}

struct large {
    long words[32];
};
typedef int triple[3];

static int negate(int x) { return -x; }

static co_task(long) of_many_kinds(const int fixed, register char small, struct large large,
                                   int list[static 2], triple three, int apply(int), int (*rows)[2],
                                   float changed, int shadowed)
{
    changed += 1;
    const long *inside = &large.words[31];
    {
        int shadowed = (int)co_await park(1000);
        changed += (float)shadowed;
    }
    co_return fixed + small + *inside + list[1] + three[2] + apply(1) + rows[1][1] + (long)changed +
        shadowed;
}

static co_task(int) corner(int n, int grid[n][n])
{
    co_await park(0);
    co_return grid[n - 1][n - 1] + (int)(sizeof *grid / sizeof(int));
}

static co_task(int) next_argument(va_list *arguments)
{
    co_await park(0);
    co_return va_arg(*arguments, int);
}

static int sum_of_two(int count, ...)
{
    va_list arguments;
    va_start(arguments, count);
    int sum = 0;
    while (count--) {
        co_task(int) task = next_argument(&arguments);
        drive(co_handle_of(task));
        sum += co_result(task);
        co_destroy(task);
    }
    va_end(arguments);
    return sum;
}

PARKING_TEST(parameters_of_every_kind_are_copied)
{
    int grid[2][2] = {{1, 2}, {3, 4}};
    struct large large = {.words[31] = 30};
    co_task(long) task =
        of_many_kinds(10, 20, large, grid[0], (triple){0, 0, 40}, negate, grid, 1, 100);
    large.words[31] = 0;
    CO_CHECK_EQ(co_await task, 10 + 20 + 30 + 2 + 40 - 1 + 4 + 1002 + 100);
    CO_CHECK_EQ(co_await corner(2, grid), 6);
    CO_CHECK_EQ(sum_of_two(2, 5, 6), 11);
}

PARKING_TEST(a_variable_length_array_works_between_suspensions)
{
    long n = co_await park(4), size;
    {
        char first[co_await park(n)], second[n + 1];
        size = (long)(sizeof first + sizeof second);
    }
    CO_CHECK_EQ(co_await park(size), 9);
}

#define TEN(x) x x x x x x x x x x

PARKING_TEST(a_variable_may_be_live_across_hundreds_of_awaits)
{
    long sum = 0;
    TEN(TEN(sum += co_await park(1);))
    CO_CHECK_EQ(sum, 100);
}

static co_generator(void *) one_pointer(void) { co_yield trace; }

PARKING_TEST(a_variable_that_only_sizes_a_type_survives)
{
    long in_typedef = co_await park(3), in_typeof = co_await park(4), in_loop = co_await park(5);
    co_await park(0);
    typedef char row[in_typedef];
    __typeof__(char[in_typeof]) bytes;
    CO_CHECK_EQ(sizeof(row), 3);
    CO_CHECK_EQ(sizeof bytes, 4);
    co_foreach (char(*each)[in_loop], one_pointer())
        CO_CHECK_EQ(sizeof *each, 5);
}

PARKING_TEST(a_pointer_to_a_variable_length_array_keeps_its_sizes)
{
    int cells[24] = {0};
    size_t columns = 3;
    int(*const grid)[co_await park(2)][columns++] = (void *)(cells + co_await park(0)), after = 5;
    int(*row)[columns], (**lent)[columns] = &row;
    columns = 100;
    for (row = (void *)cells; co_await park(row < (__typeof__(row))cells + 2); ++*lent)
        (*row)[1] = after++;
    grid[co_await park(3)][1][2] = 9;
    CO_CHECK_EQ(sizeof *grid, 6 * sizeof(int));
    CO_CHECK_EQ(cells[1] + cells[5] + cells[23], 5 + 6 + 9);
    co_foreach (char(*each)[columns], one_pointer()) {
        columns = (size_t) co_await park(1);
        CO_CHECK_EQ(sizeof *each, 100);
    }
}

PARKING_TEST(a_named_constant_is_still_folded_after_a_suspension)
{
    const int side = 2 * (3 + 1), given = (int)co_await park(1);
    const char *const word = "word";
    for (const long step = -1; co_await park(parks) < 3;)
        CO_CHECK_EQ(step, -1);
    __extension__ static int area = side * side;
    CO_CHECK_EQ(area + given, 65);
    CO_CHECK_STR(word, "word");
}

PARKING_TEST(a_zeroed_struct_may_be_larger_than_the_stack)
{
    struct {
        char bytes[32 << 20];
        int last;
    } huge = {0}, *lent = &huge;
    co_await park(0);
    CO_CHECK_EQ(lent->last + lent->bytes[parks], 0);
}
