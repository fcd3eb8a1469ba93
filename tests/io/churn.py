"""Keeps 10,000 connections to the HTTP example, and replaces them without pause, each ending in
its own way. The server's memory and descriptors must stay flat.

It runs for CAWAIT_SOAK_SECONDS, ten minutes by default."""

import os
import random

from serving import *

SECONDS = float(os.environ.get("CAWAIT_SOAK_SECONDS", 600))
chance = random.Random(int(os.environ.get("CAWAIT_SEED", 1)))


def end(client):
    """Only a few close in order, since each of those holds its port for a minute."""
    way = chance.randrange(100)
    if way == 0:
        client.close()
    elif way == 1:
        client.sendall(b"NOT HTTP\r\n")
        assert b" 400 " in read_all(client)
    else:
        client.sendall((REQUEST * 3)[: way - 2])
    if way:
        reset(client)


def churn(http, clients):
    """Replaces half of the clients, and hears from all."""
    for i in chance.sample(range(len(clients)), len(clients) // 2):
        end(clients[i])
        clients[i] = connect(http)
    for client in clients:
        client.sendall(REQUEST)
    for client in clients:
        assert read_until(client, BODY).count(b"200 OK") == 1


skip_without_backend()
count = most_connections()
with server("http", "--idle-ms", 600000) as http:
    idle = descriptors(http)
    clients = [connect(http) for _ in range(count)]
    sizes, deadline = [], time.monotonic() + SECONDS
    while time.monotonic() < deadline or len(sizes) < 10:
        churn(http, clients)
        wait_for(lambda: descriptors(http) == idle + count)
        sizes.append(resident_kib(http))
    for client in clients:
        reset(client)
    wait_for(lambda: descriptors(http) == idle)

early, late = max(sizes[: len(sizes) // 3]), max(sizes[-len(sizes) // 3 :])
print(f"{len(sizes) * count // 2} connections; at most {early} KiB early on and {late} KiB late")
assert late <= early * 1.05
