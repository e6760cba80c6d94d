import logging
from itertools import count
from types import SimpleNamespace

from firth.runtime import progress


def test_an_hour_of_work_logs_a_few_lines(monkeypatch, caplog):
    ticks = count()
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(ticks) / 2))
    monkeypatch.setattr(progress.log, "handlers", [caplog.handler])
    monkeypatch.setattr(progress.log, "propagate", False)
    with caplog.at_level(logging.INFO, progress.log.name), progress.Progress("Reading", 3600) as step:
        for _ in range(3600):
            step.advance()
    assert 3 <= len(caplog.messages) <= 10
    assert caplog.messages[-1].startswith("Reading: done")
