/* A pipeline of generators: the first primes, from an endless supply of numbers. */
#include <cawait/core.h>
#include <stdio.h>

static co_generator(int) counting_from(int first)
{
    for (int n = first;; n++)
        co_yield n;
}

static co_generator(int) without_multiples(int factor, co_generator(int) numbers)
{
    co_foreach (int n, numbers)
        if (n % factor)
            co_yield n;
}

static co_generator(int) primes(void)
{
    co_generator(int) candidates = counting_from(2);
    co_defer co_destroy(candidates);
    for (int prime; co_next(candidates, &prime);) {
        co_yield prime;
        candidates = without_multiples(prime, candidates);
    }
}

int main(void)
{
    co_foreach (int prime, primes()) {
        if (prime > 30)
            break; /* ends the whole pipeline, here and now */
        printf("%d\n", prime);
    }
    return 0;
}
