"""Whatever bytes arrive, the judge gets plain data or a refusal, and never an error of its own."""

import json
import random

import pytest
from hostile_replies import MESSAGES, SEEDS, decode, read_as_load_event, read_as_reply

from grader.sandbox.wire import decoding, values

ODD = [None, True, -1, 10**30, 1e999, "", "\ud800", "work", "loaded", [], [[]], {}, {"ref": 1}]


def parts(tree):
    """Every (container, key) in a JSON document."""
    if isinstance(tree, (list, dict)):
        for key in tree if isinstance(tree, dict) else range(len(tree)):
            yield tree, key
            yield from parts(tree[key])


def with_a_part_replaced(chance):
    tree, donor = json.loads(chance.choice(SEEDS)), json.loads(chance.choice(SEEDS))
    container, key = chance.choice(list(parts(tree)))
    other, other_key = chance.choice(list(parts(donor)))
    container[key] = chance.choice([other[other_key], chance.choice(ODD)])
    return json.dumps(tree).encode()


def with_bytes_changed(chance):
    data = bytearray(chance.choice(SEEDS))
    start = chance.randrange(len(data))
    filler = chance.choice([chance.randbytes(2), chance.choice(SEEDS)[start : start + 9], b""])
    data[start : start + chance.randrange(4)] = filler
    return bytes(data)


@pytest.mark.parametrize("damage", [with_a_part_replaced, with_bytes_changed])
def test_damaged_messages_are_parsed_or_refused(damage):
    chance = random.Random(4)
    accepted = 0
    for _ in range(5000):
        data = damage(chance)
        read_as_load_event(data)
        if reply := read_as_reply(data):
            outcome, _, printed, seen = reply
            assert outcome in {"returned", "raised", "missing", "unsendable", "asks"}
            assert (type(printed), type(seen)) == (int, dict)
            accepted += 1
    assert 100 < accepted < 4900


def test_undamaged_messages_come_back_whole():
    assert [decode(data) for data in SEEDS] == MESSAGES


@pytest.mark.parametrize(
    ("wrap", "opening", "closing"),
    [
        (lambda inner: [inner], b"[", b"]"),
        (lambda inner: (inner,), b'{"tuple":[', b"]}"),
        (lambda inner: {1: inner}, b'{"dict":[[1],[', b"]]}"),
        (lambda inner: frozenset([inner]), b'{"frozenset":[', b"]}"),
    ],
)
def test_the_decoder_takes_the_nesting_that_is_sent_and_little_more(wrap, opening, closing):
    value = 0
    for _ in range(values.MAX_DEPTH):
        value = wrap(value)
    assert decode(values.encode(value, lambda other: None)) == value
    depth = values.MAX_DEPTH + 20
    with pytest.raises(decoding.Garbled):
        decode(opening * depth + b"0" + closing * depth)
