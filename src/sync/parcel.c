/* parcel.c: the parts of moving an item that are too long to inline. */
#include <cawait/waiter.h>
#include <string.h>

void co__parcel_store_slow(void *to, size_t size, CO__PARCEL_PARAMETERS)
{
    struct co__parcel parcel = {{word0, word1, word2, word3}};
    memcpy(to, &parcel, size);
}

void co__unbox(uint64_t box, uint64_t size, void *item)
{
    if (item)
        memcpy(item, (void *)(uintptr_t)box, size);
    co__frame_free((void *)(uintptr_t)box, size, 1);
}
