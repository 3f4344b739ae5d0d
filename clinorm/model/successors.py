"""What became of the codes that a new edition of the thesaurus has retired."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from clinorm.icd.defaults import final_code_finder
from clinorm.icd.finder import CodeFinder
from clinorm.thesaurus import Thesaurus


@dataclass
class Successors:
    """Both are by retired code, which may be asked for in any spelling, and lead to final codes."""

    renamed: dict[str, str] = field(default_factory=dict)
    split: dict[str, list[str]] = field(default_factory=dict)  # a person must choose, even if there is one

    def follow(self, code: str) -> str:
        """The one successor, or else the code as it was given."""
        return self.renamed.get(self._find(code) or code, code)

    def among(self, code: str) -> list[str]:
        """The successors of a code that was split; none for any other."""
        return self.split.get(self._find(code) or code, [])

    def of(self, code: str) -> list[str]:
        followed = self.follow(code)
        return self.among(code) if followed == code else [followed]

    def finder(self, thesaurus: Thesaurus) -> Callable[[str], str | None]:
        """Reads a past entry's code. One that was split stays as it is, and is not given a default."""
        find = final_code_finder(thesaurus)
        return lambda typed: self._find(typed) if self.among(typed) else find(self.follow(typed))

    @cached_property
    def _find(self) -> Callable[[str], str | None]:
        return CodeFinder(self.renamed | self.split) if self.renamed or self.split else lambda _: None
