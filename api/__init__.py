"""Exact reward design: a reward that realizes your task, or a checkable proof that none does.

The names in `__all__`, `rewardsmith.gym` and `rewardsmith.testing` are public; all else is private. They are listed in
`__init__.pyi`, and each is imported on first use, so that `verify` loads no solver and the command starts at once.
"""

import lazy_loader

from rewardsmith.core.version import VERSION as _VERSION

__version__ = _VERSION

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
