"""`clinorm` with faults that no outside act can cause. A file in the folder $SABOTAGE turns each on.

    broken-ID     model ID raises whenever it scores
    hang          scoring does not return
    die-in-NAME   the process is killed as it calls NAME, one of the steps of a deploy

An entry whose text is POISON always makes scoring raise, and the error quotes it.
"""

import os
import signal
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

POISON = "poisonous wording"


def _is_on(name: str) -> bool:
    return Path(os.environ["SABOTAGE"], name).exists()


def _die_in(owner: type, name: str) -> None:
    if _is_on(f"die-in-{name}"):
        setattr(owner, name, lambda *_: os.kill(os.getpid(), signal.SIGKILL))


def main() -> None:
    from clinorm.__main__ import main as clinorm
    from clinorm.normalizer import Normalizer
    from clinorm.stream.registry.cache import ModelCache
    from clinorm.stream.registry.folder import ModelFolder

    sound = Normalizer.normalize

    def normalize(self: Normalizer, texts: Iterable[str], ids: Any = None) -> Any:
        texts = list(texts)
        while _is_on("hang"):
            time.sleep(0.1)
        if _is_on(f"broken-{self.id}") or POISON in texts:
            raise IndexError(texts)
        return sound(self, texts, ids)

    Normalizer.normalize = normalize  # type: ignore[method-assign]
    _die_in(ModelFolder, "write_record")
    _die_in(ModelCache, "publish")
    clinorm()


if __name__ == "__main__":
    main()
