"""`python -m tests.worker.desk.dying STEP desk ...` runs a desk that gets SIGKILL at one step of its work."""

import os
import signal
import sys

from clinorm.__main__ import main
from clinorm_worker.desk.store.audit import Audit
from clinorm_worker.desk.store.entries import Entries
from clinorm_worker.desk.store.journal import Journal

# The method, and which call of it: the process dies just before that call.
STEPS = {
    "storing requests": (Audit, "sample", 100),
    "decision stored": (Entries, "_resettle", 1),
    "answering entries": (Entries, "_resettle", 100),
    "decision delivered": (Journal, "mark_sent", 1),
    "results delivered": (Entries, "mark", 1),
}

if __name__ == "__main__":
    owner, name, fatal = STEPS[sys.argv.pop(1)]
    method, calls = getattr(owner, name), iter(range(1, 10**9))

    def dying(*arguments):
        if next(calls) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)
        return method(*arguments)

    setattr(owner, name, dying)
    main()
