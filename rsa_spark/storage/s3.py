"""Objects in S3, through boto3, so that Spark needs no hadoop-aws jar."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from glob import has_magic
from itertools import takewhile
from typing import IO, Any

import boto3
from botocore import exceptions
from botocore.config import Config

from rsa_spark.errors import UserError
from rsa_spark.storage.location import File, Location

_DENIED = "S3 denied access to {uri}. Check the AWS credentials and their permissions."
_ADVICE = {
    "NoSuchBucket": "The bucket of {uri} does not exist. Create it, or correct the name.",
    "InvalidAccessKeyId": _DENIED,
    "SignatureDoesNotMatch": _DENIED,
    "ExpiredToken": _DENIED,
    "AccessDenied": _DENIED,
    "403": _DENIED,
}


@cache
def _client(process_id: int) -> Any:
    """One client for each process, because its connections do not survive a fork."""
    config = Config(retries={"mode": "standard", "max_attempts": 6}, connect_timeout=10)
    return boto3.Session().client("s3", config=config)


@dataclass(frozen=True)
class S3Location(Location):
    bucket: str
    key: str

    def __str__(self) -> str:
        return f"s3://{self.bucket}/{self.key}".removesuffix("/")

    def __truediv__(self, name: str) -> "S3Location":
        return S3Location(self.bucket, self._prefix + name)

    def stat(self) -> File | None:
        if not self.key:
            return None
        try:
            with self._s3() as s3:
                head = s3.head_object(**self._address)
        except FileNotFoundError:
            return None
        return File(self, head["ContentLength"], head["ETag"])

    def files(self) -> Iterator[File]:
        with self._s3() as s3:
            lister = s3.get_paginator("list_objects_v2")
            for page in lister.paginate(Bucket=self.bucket, Prefix=self._prefix):
                for item in page.get("Contents", []):
                    if not item["Key"].endswith("/"):
                        yield File(S3Location(self.bucket, item["Key"]), item["Size"], item["ETag"])

    def matches(self) -> list[Location]:
        pattern = self.key.split("/")
        fixed = list(takewhile(lambda part: not has_magic(part), pattern))
        found = set()
        for file in S3Location(self.bucket, "/".join(fixed)).files():
            parts = str(file.location).split("/")[3:]
            prefixes = (parts[:depth] for depth in range(1, len(parts) + 1))
            found |= {"/".join(prefix) for prefix in prefixes if _fits(prefix, pattern)}
        return [S3Location(self.bucket, key) for key in sorted(found)]

    def content_id(self, file: File) -> str:
        return f"size:{file.size},etag:{file.stamp.strip(chr(34))}"

    def open(self) -> IO[bytes]:
        # A managed download retries a dropped connection; a stream held open could not.
        copy = tempfile.TemporaryFile()  # noqa: SIM115
        with self._s3() as s3:
            s3.download_fileobj(self.bucket, self.key, copy)
        copy.seek(0)
        return copy

    def read(self, start: int = 0, end: int | None = None) -> bytes:
        last = "" if end is None else end - 1
        span = {"Range": f"bytes={start}-{last}"} if start or end else {}
        with self._s3() as s3:
            return bytes(s3.get_object(**self._address, **span)["Body"].read())

    @contextmanager
    def writer(self) -> Iterator[IO[bytes]]:
        with tempfile.TemporaryFile() as draft:
            yield draft
            draft.seek(0)
            with self._s3() as s3:
                s3.upload_fileobj(draft, self.bucket, self.key)

    def create(self, data: bytes) -> bool:
        try:
            with self._s3() as s3:
                s3.put_object(**self._address, Body=data, IfNoneMatch="*")
        except FileExistsError:
            return False
        return True

    def move_to(self, target: Location) -> None:
        assert isinstance(target, S3Location)
        with self._s3() as s3:
            s3.copy(self._address, target.bucket, target.key)
        self.delete()

    def delete(self) -> None:
        with self._s3() as s3:
            s3.delete_object(**self._address)

    def delete_folder(self) -> None:
        for file in list(self.files()):
            file.location.delete()

    @property
    def _address(self) -> dict[str, str]:
        return {"Bucket": self.bucket, "Key": self.key}

    @property
    def _prefix(self) -> str:
        return f"{self.key}/" if self.key else ""

    @contextmanager
    def _s3(self) -> Iterator[Any]:
        """The client, with its errors put in this product's terms."""
        try:
            yield _client(os.getpid())
        except exceptions.ClientError as error:
            code = error.response["Error"]["Code"]
            if code in ("404", "NoSuchKey"):
                raise FileNotFoundError(str(self)) from None
            if code in ("PreconditionFailed", "ConditionalRequestConflict"):
                raise FileExistsError(str(self)) from None
            if code in _ADVICE:
                raise UserError(_ADVICE[code].format(uri=self)) from None
            raise
        except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError):
            raise UserError(
                f"No AWS credentials were found for {self}. Set AWS_ACCESS_KEY_ID and "
                "AWS_SECRET_ACCESS_KEY, or AWS_PROFILE."
            ) from None
        except (exceptions.ParamValidationError, exceptions.ProfileNotFound) as error:
            raise UserError(f"{self} cannot be used: {error}") from None


def _fits(parts: list[str], pattern: list[str]) -> bool:
    if not pattern:
        return not parts
    if pattern[0] == "**":
        return any(_fits(parts[skip:], pattern[1:]) for skip in range(len(parts) + 1))
    return bool(parts) and fnmatchcase(parts[0], pattern[0]) and _fits(parts[1:], pattern[1:])
