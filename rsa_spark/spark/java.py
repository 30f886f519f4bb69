"""The Java that Spark runs on: its version, its options and its output."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import pyspark

from rsa_spark.errors import UserError

# Python does the work, so Java's optimising compiler would only take cores from it.
# A heap that starts small stays close to what is in use.
LIGHT_JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xms160m -Xmn48m -XX:MetaspaceSize=256m"
FULL_JAVA = ""  # for a job whose rows pass through Java
_INSTALL_JAVA = (
    "Install Java 17: apt install openjdk-17-jre-headless, or on a Mac: brew install openjdk@17 && "
    'export JAVA_HOME="$(brew --prefix openjdk@17)/libexec/openjdk.jdk/Contents/Home".'
)


def check_java() -> None:
    """Raise a UserError if Spark cannot run on the Java that it would start."""
    home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=os.path.join(home, "bin") if home else None)
    said = subprocess.run([java, "-version"], capture_output=True, text=True).stderr if java else ""
    version = re.search(r'version "(?:1\.)?(\d+)', said)
    check_java_version(int(version[1]) if version else None, "JAVA_HOME" if home else "PATH")


def check_java_version(version: int | None, where: str) -> None:
    """Raise a UserError unless Spark runs on this Java, which was found in `where`."""
    is_spark_3 = pyspark.__version__.startswith("3.")
    if version is None or version < (8 if is_spark_3 else 17):
        found = f"Java {version}" if version else "no Java"
        raise UserError(f"Spark needs Java, and {where} has {found}. {_INSTALL_JAVA}")
    if is_spark_3 and version >= 21:
        raise UserError(
            f"Spark {pyspark.__version__}'s Arrow library fails on Java 21 and later, and {where} "
            f"has Java {version}. {_INSTALL_JAVA} Or use Spark 4."
        )


@contextmanager
def java_output_kept(on_screen: bool) -> Iterator[None]:
    """A Java that starts in this block keeps writing to a scratch file, not to the screen."""
    if on_screen:
        yield
        return
    originals = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    with tempfile.TemporaryFile() as scratch:
        for descriptor in originals:
            os.dup2(scratch.fileno(), descriptor)
        try:
            yield
        finally:
            for descriptor, original in originals.items():
                os.dup2(original, descriptor)
                os.close(original)
