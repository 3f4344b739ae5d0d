"""Models as releases wrote them. Once a release is out, its files here are never written anew.

format-1.xz is from 0.1.0: a dozen ICD-10 codes with I10 beside I10X, a map, an always-review category,
site cues, word pairs, a proposed term, a threshold of 0.85 and one learned decision.
format-2.xz is that model rebuilt, and format-2.json has its answers: `python -m tests.released` writes both.
"""

import lzma
from pathlib import Path

FOLDER = Path(__file__).parent
ANSWERS = FOLDER / "format-2.json"
TEXTS = [
    *(
        "hta",
        "hipertencion arterail",
        "urinaria infección",
        "cistitis",
        "asma alérgica leve",
        "migraña fuerte",
    ),
    *("insuficiencia renal crónica", "sangrado digestivo", "mareos al levantarse", "ni rastro de asma"),
]


def model(format):
    return lzma.decompress((FOLDER / f"format-{format}.xz").read_bytes())


def answers(normalizer):
    """By text: each finding's first candidate and confidence."""
    return {
        result["text"]: [
            [f["candidates"][0]["code"], f["confidence"]] for f in result["findings"] if f["candidates"]
        ]
        for result in normalizer.normalize(TEXTS)
    }
