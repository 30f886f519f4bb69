"""Objects in Google Cloud Storage and in Azure, through obstore: the `cloud` extra.

obstore's errors can quote a credential, so their text is never passed on. Only the HTTP status
and the store's error code are taken from it.
"""

import os
import re
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import IO, Any, ClassVar, TypeVar

from rsa_spark.errors import DeniedError, UserError
from rsa_spark.storage.bucket import RETRIED_STATUSES, RETRY_WAITS, BucketLocation
from rsa_spark.storage.location import File, Location

T = TypeVar("T")

_PAGE = 1000  # objects
_CLIENT_OPTIONS = {
    "allow_http": True,  # only matters if the user names an http:// endpoint
    "connect_timeout": "10s",
    "read_timeout": "60s",
    "timeout": "6h",  # of a whole download, which the default would stop after 30 s
}
# obstore's retries are kept brief, and `_request` does the waiting. obstore would not retry a
# listing that was cut off, and would spend all its time on a machine that has no credentials.
_BRIEF_RETRIES = {
    "max_retries": 2,
    "retry_timeout": timedelta(seconds=30),
    "backoff": {
        "init_backoff": timedelta(milliseconds=50),
        "max_backoff": timedelta(seconds=1),
        "base": 2,
    },
}
_NETWORK_CAUSES = {
    "dns error": "its host name was not found",
    "InvalidCertificate": "its TLS certificate is not trusted",
    "ConnectionRefused": "the connection was refused",
    "TimedOut": "the request timed out",
}


class StoreError(Exception):
    """A request to a store failed, and nothing shows that the user is at fault. Jobs exit 1."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status  # None if there was no answer


def import_obstore() -> Any:
    """Return the obstore module, or raise a UserError that says how to install it."""
    try:
        import obstore
    except ImportError:
        raise UserError(
            'gs:// and abfss:// need the cloud extra. In the checkout, run: pip install ".[cloud]" '
            "For a cluster's workers, run: make dist EXTRAS=cloud"
        ) from None
    return obstore


@dataclass(frozen=True)
class CloudLocation(BucketLocation):
    """An object or folder in a store that obstore reaches."""

    store_name: ClassVar[str]
    credentials_advice: ClassVar[str]

    def stat(self) -> File | None:
        """Return the object that is here, stamped with its ETag, or None."""
        if not self.key:
            return None
        try:
            head = self._request(lambda store: store.get(self.key, options={"head": True}))
        except FileNotFoundError:
            return None
        # Hadoop marks a folder in Azure with an empty blob of the folder's name.
        return None if head.attributes.get("hdi_isfolder") == "true" else self._file(head.meta)

    def entries(self) -> Iterator[File]:
        """Yield every object below this folder, but for those that only mark a folder."""
        for item in self._list():
            # obstore drops the slash that ends a folder's marker, so it is listed as an empty file.
            file = self._file(item) if item["size"] else self._with_key(item["path"]).stat()
            if file and item["path"] != self.key:
                yield file

    def create(self, data: bytes) -> bool:
        """Write the object on the condition that it is absent. Return whether this call did."""
        try:
            self._request(lambda store: store.put(self.key, data, mode="create"))
        except StoreError as error:
            if error.status in (409, 412):
                return False
            raise
        return True

    def move_to(self, target: Location) -> None:
        """Copy the object within its bucket, and delete it once the copy is whole."""
        assert isinstance(target, CloudLocation)
        assert target._root == self._root
        source = self.stat()
        if source is None:
            raise FileNotFoundError(str(self))
        self._request(lambda store: store.copy(self.key, target.key))
        # Azure may finish a copy after it has answered. Until then the target is empty.
        for wait in RETRY_WAITS:
            if (copy := target.stat()) and copy.size == source.size:
                self.delete()
                return
            time.sleep(wait)
        raise StoreError(f"{self.store_name} has not finished copying {self} to {target}.")

    def delete(self) -> None:
        """Remove the object, if there is one."""
        with suppress(FileNotFoundError):
            self._request(lambda store: store.delete(self.key))

    def delete_folder(self) -> None:
        """Remove every object below this folder, many at a time."""
        keys = list(self._keys())
        try:
            self._request(lambda store: store.delete(keys))
        except FileNotFoundError:  # obstore stops at an object that another run has just deleted
            for file in list(self.files()):
                file.location.delete()

    @abstractmethod
    def _connect(self, **options: Any) -> Any:
        """Return obstore's client for the bucket. It finds its credentials by itself."""

    def _read(self, start: int, end: int | None) -> bytes:
        span = {"offset": start} if end is None else (start, end)
        options = {"range": span} if start or end else {}
        try:
            return bytes(self._request(lambda store: store.get(self.key, options=options).bytes()))
        except StoreError as error:
            if error.status == 416:  # the range starts past the end
                return b""
            raise

    def _download(self, copy: IO[bytes]) -> None:
        def download(store: Any) -> None:
            copy.seek(0)
            copy.truncate()
            copy.writelines(store.get(self.key).stream())

        self._request(download)

    def _upload(self, draft: IO[bytes]) -> None:
        def upload(store: Any) -> None:
            draft.seek(0)
            store.put(self.key, draft, max_concurrency=4)

        self._request(upload)

    def _file(self, item: dict[str, Any]) -> File:
        # Azure quotes an ETag in a header, and not in a listing.
        return File(self._with_key(item["path"]), item["size"], item["e_tag"].strip('"'))

    def _list(self) -> Iterator[dict[str, Any]]:
        """Yield obstore's record of each object. A retry goes on after the last one yielded."""
        pages, last_key = None, None

        def next_page(store: Any) -> Any:
            nonlocal pages
            # A listing that has failed cannot be used again, so it is kept only on success.
            listing, pages = pages or store.list(self.key, offset=last_key, chunk_size=_PAGE), None
            page = next(listing, None)
            pages = listing
            return page

        while page := self._request(next_page):
            yield from page
            last_key = page[-1]["path"]

    def _request(self, send: Callable[[Any], T]) -> T:
        """Call `send` with the client. Throttled, dropped and cut-off requests are retried."""
        for wait in RETRY_WAITS:
            try:
                return self._request_once(send)
            except StoreError as error:
                if error.status not in (None, *RETRIED_STATUSES):
                    raise
            time.sleep(wait)
        return self._request_once(send)

    def _request_once(self, send: Callable[[Any], T]) -> T:
        errors = import_obstore().exceptions
        client = _client(self._with_key(""), self._is_public, os.getpid())
        try:
            return send(client)
        except (ValueError, errors.InvalidPathError):
            raise UserError(
                f"{self} is or holds a name that cannot be used: one with //, a part that is . or "
                ".., or a character that is not printable. Rename it."
            ) from None
        except (FileNotFoundError, errors.BaseError) as error:
            raise self._explain(error) from None

    def _explain(self, error: Exception) -> Exception:
        """Return obstore's error in this product's terms. Most differ only in their text."""
        text = str(error)
        status = int(found[1]) if (found := re.search(r'code: "?(\d{3})\b', text)) else None
        if "StartTooLarge" in text:  # obstore's own check of a range
            status = 416
        code = found[1] if (found := re.search(r"<Code>([A-Za-z]+)</Code>", text)) else None
        if re.search("token request|get-access-token", text) and status not in RETRIED_STATUSES:
            return UserError(
                f"No working {self.store_name} credentials were found for {self}. "
                + self._access_advice(self.credentials_advice)
            )
        if code in ("NoSuchBucket", "ContainerNotFound"):
            return UserError(f"{self._root} does not exist. Create it, or correct the name.")
        if isinstance(error, FileNotFoundError):
            return FileNotFoundError(str(self))
        if re.search("Missing(ContentLength|Etag)", text):  # Google unpacks it as it sends it
            return UserError(
                f"{self} seems to be stored with Content-Encoding: gzip, which cannot be read. "
                "Upload it again without that, as it is or as a .gz file."
            )
        if status in (401, 403):
            return DeniedError(
                f"{self.store_name} denied access to {self}. "
                + self._access_advice("Check the credentials and their permissions.")
            )
        if status:
            cause = f"HTTP {status} {code or ''}".strip()
        else:
            causes = (cause for sign, cause in _NETWORK_CAUSES.items() if sign in text)
            cause = next(causes, "no complete answer came")
        return StoreError(f"A request to {self.store_name} for {self} failed: {cause}.", status)


@dataclass(frozen=True)
class GoogleLocation(CloudLocation):
    """An object or folder in Google Cloud Storage."""

    store_name = "Google Cloud Storage"
    credentials_advice = (
        "Set GOOGLE_APPLICATION_CREDENTIALS to a service account's key file, or run "
        "`gcloud auth application-default login`."
    )

    @property
    def _root(self) -> str:
        return f"gs://{self.bucket}"

    def _connect(self, **options: Any) -> Any:
        return import_obstore().store.GCSStore(self.bucket, **options)


@dataclass(frozen=True)
class AzureLocation(CloudLocation):
    """A blob or folder in Azure Storage. Its `bucket` is the container."""

    account: str

    store_name = "Azure"
    credentials_advice = (
        "Set AZURE_STORAGE_ACCOUNT_KEY or AZURE_STORAGE_SAS_TOKEN, or AZURE_CLIENT_ID, "
        "AZURE_CLIENT_SECRET and AZURE_TENANT_ID."
    )

    @property
    def _root(self) -> str:
        return f"abfss://{self.bucket}@{self.account}.dfs.core.windows.net"

    def _connect(self, **options: Any) -> Any:
        return import_obstore().store.AzureStore(self.bucket, account_name=self.account, **options)


@cache
def _client(root: CloudLocation, is_public: bool, process_id: int) -> Any:
    """Return one client for each bucket and process: its connections do not survive a fork."""
    options = {"skip_signature": True} if is_public else {}
    try:
        return root._connect(client_options=_CLIENT_OPTIONS, retry_config=_BRIEF_RETRIES, **options)
    except import_obstore().exceptions.BaseError:
        raise UserError(
            f"The {root.store_name} credentials or settings for {root} cannot be read. "
            f"{root.credentials_advice}"
        ) from None
