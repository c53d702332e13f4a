"""What the engine's tests share."""

from unittest import mock

import pytest


@pytest.fixture
def without_mlflow(monkeypatch):
    """For tests of the ledger alone, in which MLflow would be most of the time."""
    monkeypatch.setattr("engine.store.mlflow.follower.Mirror", mock.Mock())
    monkeypatch.setattr("engine.studies.publishing.attach", mock.Mock())
