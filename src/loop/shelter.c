/* shelter.c: keeps the end of an executor from the jobs that a shield has spawned there.
 *
 * A last flush may need jobs of its own. They are not below the shield in the tree, since they may
 * outlive it, so the shield lists them, and their own jobs too, for as long as it lasts. The list
 * is under the cancel lock. A shield that has ever had one is `listed`. */
#include "loop/context.h"

static struct co__context *shelter_of(const struct co__context *context)
{
    const struct co__extras *extras = context ? co__extras_of(context) : NULL;
    return extras ? extras->shelter : NULL;
}

bool co__is_sheltered(const struct co__context *context) { return shelter_of(context); }

static void enter(struct co__extras *extras, struct co__context *shield)
{
    extras->shelter = shield;
    co__link_insert(&co__group_of(shield)->jobs, &extras->sheltered);
    if (!shield->listed)
        shield->listed = true;
}

void co__shelter_leave(struct co__extras *extras)
{
    if (extras->shelter)
        co__link_remove(&extras->sheltered);
    extras->shelter = NULL;
}

/* Only on the shield's own executor, or a shield could not free a pool that it had made. */
bool co__shelter_inherit_locked(struct co__context *child, struct co__context *parent)
{
    struct co__context *job = co__job_around(parent);
    struct co__context *shield = job && co__is_nested(parent) ? parent->outer.shield : NULL;
    if (!shield)
        shield = shelter_of(job);
    if (!shield || shield->home != child->home)
        return true;
    struct co__extras *extras = co__context_extras(child);
    if (!extras)
        return false;
    extras->owner = child;
    extras->was_sheltered = true;
    child->shielded = true;
    enter(extras, shield);
    return true;
}

bool co__shelter_inherit(struct co__context *child, struct co__context *parent)
{
    if (!parent || !parent->shielded)
        return true;
    struct co__held held = co__hold_cancel_lock();
    bool done = co__shelter_inherit_locked(child, parent);
    co__let_go(held);
    return done;
}

/* The shield's own job may be in the care of another, which then takes them all. */
struct co__context *co__shelter_evict(struct co__context *shield)
{
    struct co__context *heir = shelter_of(shield->outer.job);
    for (struct co__link *link; (link = co__group_of(shield)->jobs);) {
        struct co__extras *extras = co__holder(link, struct co__extras, sheltered);
        co__shelter_leave(extras);
        if (!heir)
            return extras->owner;
        enter(extras, heir);
    }
    return NULL;
}
