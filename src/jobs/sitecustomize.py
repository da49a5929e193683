# Written by claude-hooks. Where an editable install leads to another working tree of a job's
# repository, Python imports the same file from the job's worktree. Every Python runs this at its
# start, so it needs no more than version 2 has until there is a finder.
import os
import sys

HERE = os.path.dirname(os.path.abspath(__file__))
WORKTREE = os.environ.get("CLAUDE_HOOKS_JOB_WORKTREE")
with open(os.path.join(HERE, "working-trees"), "rb") as listing:
    # The longest is first, as one may lie inside another.
    TREES = getattr(os, "fsdecode", str)(listing.read()).split("\0")


def moved(path):
    real = os.path.realpath(path)
    # A virtual environment in the checkout keeps its own packages.
    if WORKTREE and not real.startswith(os.path.join(os.path.realpath(sys.prefix), "lib")):
        for tree in TREES:
            if (real + "/").startswith(tree + "/"):
                return WORKTREE + real[len(tree):]
    return path


class Redirect:
    """Stands before a finder that an install has added."""

    def __init__(self, finder):
        self.finder = finder

    def find_spec(self, name, path=None, target=None):
        spec = self.finder.find_spec(name, path, target)
        if not (spec and spec.has_location) or moved(spec.origin) == spec.origin:
            return None
        from importlib.util import spec_from_file_location

        return spec_from_file_location(name, moved(spec.origin))


sys.path[:] = [moved(path) for path in sys.path if os.path.abspath(path) != HERE]
for finder in list(sys.meta_path):
    if hasattr(finder, "find_spec") and not finder.__module__.startswith("_frozen_importlib"):
        sys.meta_path.insert(sys.meta_path.index(finder), Redirect(finder))

# This file hides the one that Python would have run.
ours = sys.modules.pop(__name__)
try:
    import sitecustomize
except ImportError:
    sys.modules[__name__] = ours
