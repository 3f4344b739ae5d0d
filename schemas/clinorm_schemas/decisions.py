"""What a coder chose at the desk, as it stands on `problem-decisions`.

The topic is a log: nothing on it is changed or removed, and an undo is a record of its own. Decisions
count in the order of (`time`, `id`), so readers agree however the topic is partitioned.
"""

from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, model_validator

from clinorm_schemas.results import MAX_TEXT_LENGTH, Assertion

MAX_CODES = 10
MAX_COMMENT_LENGTH = 1000

Action = Literal["code", "no_code", "flag", "undo"]
# Every finding with this wording; only those in entries that read like `entry`; or only that in `entry`.
Scope = Literal["wording", "phrase", "entry"]
Text = Annotated[str, Field(min_length=1, max_length=MAX_TEXT_LENGTH)]


class Example(BaseModel):
    """The entry that the coder was looking at."""

    model_config = ConfigDict(frozen=True)

    id: str
    text: Text
    start: int = Field(ge=0, description="Where the finding starts in `text`.")
    assertion: Assertion = Field(description="What the finding's assertion was read as.")
    unknown_status: str | None = Field(None, description="The sender's status, if it could not be read.")


class Verdict(BaseModel):
    """Whether the model was right about a finding that was drawn for audit."""

    model_config = ConfigDict(frozen=True)

    sample: str = Field(description="Names the finding. A later verdict on it replaces this one.")
    text: Text = Field(description="The finding as it was typed.")
    model: str
    code: str = Field(description="The model's code.")
    confidence: float = Field(description="The model's confidence.")
    right: bool = Field(description="Whether the coder kept both the code and the assertion.")


class Decision(BaseModel):
    """A coder's answer for a wording, a phrase or one entry, a flag, or the undoing of one of those."""

    model_config = ConfigDict(frozen=True)

    schema_version: Literal[1] = Field(1, alias="schema")
    id: str = Field(min_length=1, description="Also the record's key.")
    action: Action
    scope: Scope = "wording"
    text: Text = Field(description="The finding as it was typed. Readers fold it to get the wording.")
    codes: tuple[str, ...] = Field((), max_length=MAX_CODES)
    assertion: Assertion | None = Field(None, description="The right assertion, if it was misread.")
    entry: Example | None = Field(None, description="Given unless the scope is the wording.")
    undoes: str | None = Field(None, description="The id of the decision that an undo takes back.")
    comment: str = Field("", max_length=MAX_COMMENT_LENGTH)
    verdicts: tuple[Verdict, ...] = Field((), description="On the audited findings that this answers.")
    author: str = Field(min_length=1)
    time: AwareDatetime

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.action == "code") != bool(self.codes):
            raise ValueError("`codes` goes with the action `code`, and with no other")
        if (self.action == "undo") != bool(self.undoes):
            raise ValueError("`undoes` goes with the action `undo`, and with no other")
        if (self.scope == "wording") != (self.entry is None):
            raise ValueError("`entry` goes with the scopes `phrase` and `entry`, and with no other")
        if self.assertion and self.entry is None:
            raise ValueError("a wording has no assertion of its own to correct")
        return self

    def to_json(self) -> bytes:
        return self.model_dump_json(by_alias=True).encode()
