#!/usr/bin/env python3
"""pipelines.py SEED COUNT: prints random pipelines in the notation of README.md."""
import random
import re
import sys

rng = random.Random()


def pick(*choices):
    return rng.choice(choices)


def span():
    """Mostly round times, so that events often fall due together."""
    return pick(10, 10, 20, 20, 30, 50, 7, 13)


def wait():
    return pick(0, span(), 2 * span())


def divisor():
    return rng.randint(2, 6)


def trap():
    """Items that are a multiple of this fail. Mostly 0: none do."""
    return pick(0, 0, 0, 5, 7, 11)


def values(most):
    return [rng.randint(1, 9) for _ in range(rng.randint(1, most))]


def script(most, emits=True):
    steps = []
    for value in values(most):
        if rng.random() < 0.6:
            steps.append(-span())
        if emits and rng.random() < 0.9:
            steps.append(value)
    if rng.random() < 0.3:
        steps.append(-span())
    if rng.random() < 0.2:
        steps.append(0)
    return steps


def subscribers():
    return [wait(), rng.randint(1, 6), wait(), wait()]


def sharing(replay):
    return subscribers() + [pick(0, 1, 2, 2), replay, wait(), pick(-1, 0, span())]


def shared():
    replay, extra = pick(0, 0, 1, 2), pick(0, 0, 1, 3)
    return subscribers() + [replay, extra, pick(0, 0, 1, 2) if replay + extra else 0]


# Each is a name, a weight, and what makes its arguments.
SOURCES = [
    ("flow", 14, lambda: script(7)),
    ("of", 3, lambda: values(6)),
    ("empty", 1, list),
    ("range", 1, lambda: [pick(3, 9, 70)]),
    ("channel_flow", 2, lambda: script(4)),
    ("callback_flow", 2, lambda: script(6)),
]
UNARY = [
    ("map", 2, lambda: [trap()]),
    ("pure", 2, lambda: [divisor()]),
    ("filter", 1, lambda: [divisor()]),
    ("on_each", 1, lambda: [trap()]),
    ("transform", 4, lambda: script(2)),
    ("transform_while", 1, lambda: [divisor()] + script(2)),
    ("take", 3, lambda: [rng.randint(1, 5)]),
    ("take_while", 1, lambda: [divisor()]),
    ("drop", 1, lambda: [rng.randint(0, 2)]),
    ("drop_while", 1, lambda: [pick(2, 3)]),
    ("distinct", 1, list),
    ("distinct_by", 1, lambda: [divisor()]),
    ("with_index", 1, list),
    ("scan", 1, lambda: [trap()]),
    ("running_reduce", 1, lambda: [trap()]),
    ("on_start", 1, lambda: script(2)),
    ("on_empty", 1, lambda: script(2)),
    ("on_completion", 4, lambda: pick([], script(2))),
    ("catch", 3, lambda: script(2)),
    ("retry", 1, lambda: [pick(1, 2)]),
    ("retry_when", 1, lambda: [pick(0, 1, 2)] + script(1)),
    ("buffer", 5, lambda: [pick(-1, 0, 1, 2, 3), pick(0, 0, 0, 1, 2)]),
    ("conflate", 2, list),
    ("flow_on", 1, list),
    ("produce_in", 1, list),
    ("transform_latest", 2, lambda: script(2)),
    ("debounce", 2, lambda: [pick(0, span(), span(), span())]),
    ("debounce_by", 1, lambda: [span()]),
    ("sample", 2, lambda: [span()]),
    ("timeout", 2, lambda: [span() + wait()]),
    ("share_in", 2, lambda: sharing(pick(0, 1, 2))),
    ("state_in", 1, lambda: sharing(0)),
    ("shared", 2, shared),
    ("state", 1, subscribers),
]
BINARY = [
    ("concat", 1, list),
    ("merge", 3, list),
    ("zip", 3, lambda: [trap()]),
    ("combine", 3, lambda: [trap()]),
    ("combine_all", 1, list),
    ("flat_map_concat", 1, list),
    ("flat_map_merge", 2, lambda: [pick(1, 2, 3, 16)]),
    ("flat_map_latest", 2, list),
]
TERMINALS = [
    ("collect", 16, lambda: [pick(0, 0, 0, 2, 4)] + pick([], script(1, emits=False))),
    ("for_each", 4, lambda: [trap()]),
    ("collect_latest", 2, lambda: script(1, emits=False)),
    ("first", 1, list),
    ("last", 1, list),
    ("single", 1, list),
    ("count", 1, list),
    ("fold", 1, lambda: [trap()]),
    ("reduce", 1, lambda: [trap()]),
    ("to_list", 1, list),
]


def word(table):
    name, _, make = rng.choices(table, [weight for _, weight, _ in table])[0]
    args = ",".join(map(str, make()))
    return f"{name}:{args}" if args else name


def keep_policy(upstream, last):
    """Kotlin loses a drop policy that fuses with a merge (BUF-10), so this keeps the two apart."""
    fused = [word for word in upstream if not re.match("buffer|flow_on|debounce:0", word)]
    if re.match("conflate|buffer:.*,[12]", last) and "merge" in fused[-1]:
        return upstream + ["map:0", last]
    return upstream + [last]


def flow(operators):
    if operators == 0:
        return [word(SOURCES)]
    if rng.random() < 0.8:
        return keep_policy(flow(operators - 1), word(UNARY))
    left = rng.randrange(operators)
    return flow(left) + flow(operators - 1 - left) + [word(BINARY)]


def main():
    if len(sys.argv) != 3 or not all(arg.isdigit() for arg in sys.argv[1:]):
        sys.exit(__doc__)
    rng.seed(int(sys.argv[1]))
    for _ in range(int(sys.argv[2])):
        limit = pick(1000, 1000, 1000, span() + wait() + wait())
        print(*flow(rng.randint(1, 6)), word(TERMINALS), f"within:{limit}")


main()
