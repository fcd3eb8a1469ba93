/* names.c: name lookup, against a getaddrinfo of the test's own, so that no name server is asked.
 */
#include "fixture.h"
#include <arpa/inet.h>
#include <netdb.h>

struct answer {
    struct addrinfo info[2];
    struct sockaddr_in addresses[2];
};

static sem_t slow_has_begun, slow_may_end, answer_is_freed;

/* "twice" is 127.0.0.2 and then 127.0.0.1; "slow" is the same, when the test allows. */
int __wrap_getaddrinfo(const char *host, const char *port, const struct addrinfo *hints,
                       struct addrinfo **found)
{
    (void)hints;
    if (strcmp(host, "slow") == 0) {
        sem_post(&slow_has_begun);
        block_on(&slow_may_end);
    } else if (strcmp(host, "twice") != 0) {
        return strcmp(host, "silent") == 0 ? EAI_AGAIN : EAI_NONAME;
    }
    struct answer *answer = calloc(1, sizeof *answer);
    for (int i = 0; i < 2; i++) {
        answer->addresses[i] = (struct sockaddr_in){.sin_family = AF_INET,
                                                    .sin_port = htons(strtol(port, NULL, 10)),
                                                    .sin_addr.s_addr = htonl(0x7f000002 - i)};
        answer->info[i] = (struct addrinfo){.ai_addr = (struct sockaddr *)&answer->addresses[i],
                                            .ai_addrlen = sizeof(struct sockaddr_in),
                                            .ai_next = i ? NULL : &answer->info[1]};
    }
    *found = answer->info;
    return 0;
}

void __wrap_freeaddrinfo(struct addrinfo *found)
{
    free(found);
    sem_post(&answer_is_freed);
}

__attribute__((constructor)) static void set_up(void)
{
    sem_init(&slow_has_begun, 0, 0);
    sem_init(&slow_may_end, 0, 0);
    sem_init(&answer_is_freed, 0, 0);
}

CO_TEST(connecting_tries_each_address)
{
    co_io *listener = co_await listen_on_loopback(), *io, *refuser;
    char address[32];
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in first = {AF_INET, htons(co_io_port(listener)), {htonl(0x7f000002)}, {0}};
    CO_CHECK(bind(fd, (struct sockaddr *)&first, sizeof first) == 0 &&
             !co_io_from_fd(&refuser, fd));
    snprintf(address, sizeof address, "twice:%d", co_io_port(listener));
    CO_CHECK_EQ(co_await co_connect(&io, address), 0);
    co_address peer;
    char text[CO_ADDRESS_TEXT];
    CO_CHECK_EQ(co_io_peer_address(io, &peer), 0);
    CO_CHECK_STR(co_address_text(&peer, text), address_of(listener));
    close_pair((pair){io, listener});
    co_close(refuser);
}

CO_TEST(resolving_gives_the_answers_in_order_or_says_why_not)
{
    co_address found[3];
    char text[CO_ADDRESS_TEXT];
    CO_CHECK_EQ(co_await co_resolve("twice:7", found, 1), 1);
    CO_CHECK_EQ(co_await co_resolve("twice:7", found, 3), 2);
    CO_CHECK_STR(co_address_text(&found[0], text), "127.0.0.2:7");
    CO_CHECK_STR(co_address_text(&found[1], text), "127.0.0.1:7");
    CO_CHECK_EQ(co_await co_resolve(":7", found, 3), 2);
    CO_CHECK_STR(co_address_text(&found[1], text), "[::1]:7");
    CO_CHECK_EQ(co_await co_resolve("unknown:7", found, 3), -ENOENT);
    CO_CHECK_EQ(co_await co_resolve("silent:7", found, 3), -EAGAIN);
}

CO_TEST(a_cancelled_lookup_ends_at_once_and_its_answer_is_freed)
{
    co_address found;
    co_job(int) lookup = co_spawn(co_resolve("slow:7", &found, 1));
    co_await co_pause();
    block_on(&slow_has_begun);
    co_cancel(lookup);
    CO_CHECK_EQ(co_await lookup, -ECANCELED);
    sem_post(&slow_may_end);
    block_on(&answer_is_freed);
}
