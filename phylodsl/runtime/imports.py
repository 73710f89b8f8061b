"""Tasks import their libraries on first use, and may do so in several threads at once.

Python locks each module apart. When two threads enter one package by different modules, it breaks
their deadlock by handing one a half-made module.
"""

import importlib
import threading
from functools import cache
from typing import Any


@cache
def import_in_turn() -> None:
    """From now on one thread at a time loads modules. Those already loaded cost nothing more."""
    machinery: Any = vars(importlib)["_bootstrap"]
    load, lock = machinery._find_and_load, threading.RLock()

    def load_in_turn(*arguments: Any, **options: Any) -> Any:
        with lock:
            return load(*arguments, **options)

    machinery._find_and_load = load_in_turn
