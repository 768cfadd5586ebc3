"""Tests of refimpl itself, in folders that mirror the source."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
GOLDEN = ROOT / "golden"
QUICK = ("--profile", "quick")
