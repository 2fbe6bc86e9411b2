"""Seeded damage to a file. Set FUZZ_ROUNDS for a longer search."""

import os

_SPLICES = [b"", b"\0", b"\xff\xff\xff\xff", b"\n", b" ", b"0", b"-", b"nan", b"1e999", b"9" * 30]


def mutations(content, rng):
    for _ in range(int(os.environ.get("FUZZ_ROUNDS", 500))):
        damaged = bytearray(content)
        for _ in range(rng.randint(1, 3)):
            # The structure is at the two ends.
            place = rng.choice(
                [rng.randrange(20), rng.randrange(len(content)), -rng.randrange(200)]
            )
            splice = rng.choice([*_SPLICES, rng.randbytes(1), rng.randbytes(1)])
            damaged[place : place + rng.choice([0, 1, len(splice)])] = splice
        yield bytes(damaged)
