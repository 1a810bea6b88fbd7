"""Starting a worker or a child quickly, when nearly all of that time goes on imports."""

import gc

_LARGEST_REUSED_BYTES = 16 << 20


def begin() -> None:
    """Call it before the imports, in a process that is logitd's own."""
    gc.disable()  # Imports make much for the collector to walk, and no garbage.
    from pydantic import BaseModel

    # Most models, FastAPI's own among them, are needed late or never: build each on first use.
    BaseModel.model_config["defer_build"] = True


def end() -> None:
    # What exists now lasts as long as the process; walking it would only lengthen pauses.
    gc.freeze()
    gc.enable()
    # glibc learns from the largest block freed how much to keep at hand. Untaught, it gives a
    # batch's buffers back to the kernel after each request, and pays for their pages again.
    bytes(_LARGEST_REUSED_BYTES)
