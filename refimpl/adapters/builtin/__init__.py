"""Adapters for well-known libraries. Each module is an ordinary target."""
