"""Exact reward design: a reward that realizes your task, or a checkable proof that none does.

The names in `__all__`, `rewardsmith.gym` and `rewardsmith.testing` are public; all else is private. They are listed in
`__init__.pyi`, and each is imported on first use, so that `verify` loads no solver and the command starts at once.
"""

import lazy_loader

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
