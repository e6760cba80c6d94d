"""Starts Spark, and turns its failures into firth's errors."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from py4j.protocol import Py4JError  # type: ignore[import-untyped]
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from firth.errors import FirthError, InputError, printable, quoted

CONFIG = {
    "spark.driver.maxResultSize": "0",  # A round's result is as large as the model.
    "spark.broadcast.compress": "false",  # Weights do not compress.
    "spark.ui.showConsoleProgress": "false",
}
RESULT_LIMIT, SMALLEST_RESULT_LIMIT = "spark.driver.maxResultSize", 128 << 20
# The JVMs only move bytes, so on one machine their optimising compiler takes more time than it saves.
QUICK_JVM = "-XX:TieredStopAtLevel=1"
LOCAL_CONFIG = {  # A cluster's settings are for its owner to choose.
    "spark.ui.enabled": "false",
    "spark.log.level": "OFF",
    "spark.driver.defaultJavaOptions": QUICK_JVM,
    "spark.executor.defaultJavaOptions": QUICK_JVM,
    "spark.shuffle.compress": "false",
    "spark.locality.wait": "0",
}


@contextmanager
def spark_session(master: str) -> Iterator[SparkSession]:
    """A session that is already running is used, and left running."""
    running = SparkSession.getActiveSession()
    if running and running.sparkContext.master != master:
        raise InputError(f"A Spark session is running on {running.sparkContext.master}. Name that master.")
    try:
        spark = running or _start(master)
        try:
            if result_limit(spark) < SMALLEST_RESULT_LIMIT:
                raise InputError(f"The session's {RESULT_LIMIT} is under 128m. Start it with more, or 0.")
            yield spark
        finally:
            if not running:
                spark.stop()
    except (Py4JError, PySparkException) as error:
        raise FirthError(f"Spark failed on {quoted(master)}: {_cause(str(error))}") from error


def size_setting(spark: SparkSession, name: str, default: str) -> int:
    """A setting such as 1g, in bytes."""
    session: Any = spark
    size = spark.conf.get(name, default)
    return int(session._jvm.org.apache.spark.network.util.JavaUtils.byteStringAsBytes(size))


def result_limit(spark: SparkSession) -> int:
    """The bytes that one job may bring to the driver. A session that is running cannot raise it."""
    return size_setting(spark, RESULT_LIMIT, "1g") or sys.maxsize


def _start(master: str) -> SparkSession:
    if not os.environ.get("JAVA_HOME") and not shutil.which("java"):
        raise InputError("Spark needs Java 17 or later. Install it, or set JAVA_HOME.")
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)  # The python3 on the PATH may lack firth.
    if local := master.startswith("local"):
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")  # Spark's ports ask for no password.
    config = CONFIG | (LOCAL_CONFIG if local else {})
    return SparkSession.builder.master(master).appName("firth").config(map=dict(config)).getOrCreate()


def _cause(trace: str) -> str:
    """The innermost message in the traces of Java and Python."""
    messages = re.findall(
        r"^(?:: |Caused by: )?[\w.$]*(?:Error|Exception): (?!Traceback)(.+)", trace, re.MULTILINE
    )
    return printable((messages[-1] if messages else trace.strip().partition("\n")[0])[:500])
