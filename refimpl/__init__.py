"""An exact reference for R's regression functions, and a suite that judges libraries by it."""

import lazy_loader

__version__ = "0.1.0"

# Loaded on first use: the pytest plugin imports this package in every test run of its user.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__.remove("plot")  # it needs an extra, which `import *` must not
