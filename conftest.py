"""Doctests print arrays and devices as the CPU gives them."""

import pytest


@pytest.fixture(autouse=True)
def _no_device_from_the_environment(monkeypatch):
    monkeypatch.delenv("GPULP_DEVICE", raising=False)
