def case(rng):
    return bytes(b"abcxyz 1?!"[int(rng.random() * 10)] for _ in range(1 + int(rng.random() * 6)))


def workloads(rng):
    return {"letters": b"abc xyz " * 8}
