"""Errors that a user can act on. Their messages never hold entry text or a secret."""


class ClinormError(Exception):
    """Printed by the command line as one line, without a traceback."""


class InvalidFile(ClinormError):
    """An input file cannot be read as what it should be."""


class DamagedModel(ClinormError):
    """A model file is truncated, altered, or of a format that this release does not know."""


class OutdatedModel(DamagedModel):
    """A whole model of an earlier release, which has to be rebuilt before it can score."""

    def __init__(self, model: str) -> None:
        super().__init__(
            f"model {model} was trained by another release of clinorm; "
            "rebuild it with `clinorm models upgrade OLD --out NEW`, "
            "or the model folder's active and previous ones with `clinorm models upgrade`"
        )
