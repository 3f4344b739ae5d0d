"""Mistypes and rewords a term as people do, so that training sees noise even where history has none."""

from random import Random
from string import ascii_lowercase


def mistyped(text: str, random: Random) -> str:
    """The text with one letter dropped, added, changed or swapped with the next."""
    places = [place for place, character in enumerate(text) if character.isalpha()]
    if not places:
        return text
    place, letter = random.choice(places), random.choice(ascii_lowercase)
    before, here, after = text[:place], text[place], text[place + 1 :]
    return before + random.choice(
        [after, letter + here + after, letter + after, after[:1] + here + after[1:]]
    )


def garbled(wording: str, random: Random) -> str:
    """A folded wording that means the same: mistyped, cut short, run together, split or reordered."""
    tokens = wording.split()
    place = max(range(len(tokens)), key=lambda place: len(tokens[place]) * random.random())
    token, kind = tokens[place], random.random()
    if kind < 0.7 or not token.isalpha():
        wording = mistyped(wording, random)
        return " ".join((mistyped(wording, random) if kind < 0.1 and len(wording) > 15 else wording).split())
    if kind < 0.8 and len(token) > 6 and len(tokens) > 1:
        tokens[place] = token[: random.randint(4, len(token) - 3)]
    elif kind < 0.87 and place:
        tokens[place - 1 : place + 1] = [tokens[place - 1] + token]
    elif kind < 0.92 and len(token) > 6:
        cut = random.randint(3, len(token) - 3)
        tokens[place] = f"{token[:cut]} {token[cut:]}"
    else:
        tokens.insert(0, tokens.pop(place))
    return " ".join(tokens)


def reworded(wording: str, other: str, random: Random) -> str:
    """A folded wording less some words, or with a word of another. It may no longer mean the same."""
    tokens = wording.split()
    if len(tokens) > 1 and random.random() < 0.6:
        kept = sorted(
            random.sample(range(len(tokens)), random.randint((len(tokens) + 1) // 2, len(tokens) - 1))
        )
        return " ".join(tokens[place] for place in kept)
    return f"{wording} {random.choice(other.split())}"


def with_a_strange_word(wording: str, random: Random) -> str:
    """A folded wording with a word that no thesaurus has, beside its own or instead of some."""
    tokens = wording.split()
    place = random.randint(0, len(tokens))
    tokens[place : place + random.randint(0, 2)] = [strange_word(random)]
    return " ".join(tokens)


def strange_word(random: Random) -> str:
    return "".join(random.choices(ascii_lowercase, k=random.randint(5, 10)))
