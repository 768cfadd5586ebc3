"""Every property and golden case, run against the reference."""

import refimpl

test_reference = refimpl.suite("reference", profile="quick", strict=True)
