"""Damages sound input, which reaches further into a reader than random bytes do."""

import json

from hypothesis import strategies as st

_PIECES = [bytes([byte]) for byte in b'\0\t\n\r "\\|^~&,;:<>[]{}0\xff\xc3'] + [
    b"",
    b"\xef\xbb\xbf",
    b"[" * 2000,
]
_VALUES = st.sampled_from([None, "", " ", "x", 0, 1.5, True, [], {}, ["x"], [None], [{}], {"code": 1}])


@st.composite
def damaged_bytes(draw, sound):
    data = bytearray(sound)
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(data)))
        length = draw(st.sampled_from([0, 1, 1, 3, 20, len(data)]))
        data[start : start + length] = draw(st.sampled_from(_PIECES) | st.binary(max_size=8))
    return bytes(data)


@st.composite
def damaged_json(draw, sound):
    """Still JSON, with one value of the wrong kind."""
    root = json.loads(sound)
    places, pending = [], [root]
    for node in pending:
        for key in node if isinstance(node, dict) else range(len(node)):
            places.append((node, key))
            if isinstance(node[key], dict | list):
                pending.append(node[key])
    node, key = places[draw(st.integers(0, len(places) - 1))]
    node[key] = draw(_VALUES)
    return json.dumps(root).encode()


def damaged(sound):
    kinds = [damaged_bytes(sound), st.binary(max_size=50)]
    return st.one_of(
        *kinds,
        *(
            [damaged_json(sound)]
            if b"\n" not in sound and sound.startswith((b'{"resourceType', b'{"op"'))
            else []
        ),
    )
