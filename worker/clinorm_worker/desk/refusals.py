"""Why the desk says no. Each names a phrase under `[refusals]` in each of the page's languages."""


class Refused(Exception):
    """`details` fill the phrase's blanks. They may hold entry text, and are not logged."""

    status = 422

    def __init__(self, name: str, **details: object) -> None:
        super().__init__(name)
        self.name, self.details = name, details


class Conflict(Refused):
    """The row is no longer what the coder saw."""

    status = 409


class NotReady(Refused):
    status = 503


class SignedOut(Refused):
    status = 401


class Throttled(Refused):
    status = 429
