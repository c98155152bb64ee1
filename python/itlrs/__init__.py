"""Information-theoretic learning for Python, on a Rust core."""

import lazy_loader

# Now, so that threadpoolctl finds it.
from itlrs import hardware  # noqa: F401

# The names are in __init__.pyi. Each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
