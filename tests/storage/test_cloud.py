"""What is particular to Google Cloud Storage and Azure: credentials, folder markers and faults."""

import base64
import traceback
import uuid

import pytest
from obstore.store import AzureStore

from rsa_spark.errors import DeniedError, UserError
from rsa_spark.storage import locate
from rsa_spark.storage.cloud import StoreError
from tests.servers import AZURE_ACCOUNT, azure_sas_token, create_container
from tests.storage.scripted import BODY

GOOGLE, AZURE = "gs://bucket", f"abfss://container@{AZURE_ACCOUNT}.dfs.core.windows.net"
both_stores = pytest.mark.parametrize("root", [GOOGLE, AZURE], ids=["gs", "abfss"])
# obstore tries three times for each attempt of ours, and we make ten.
ALL_BUT_THE_LAST_ATTEMPT = 27


@pytest.fixture
def no_credentials(monkeypatch, tmp_path, new_clients):
    monkeypatch.delenv("GOOGLE_BEARER_TOKEN")
    monkeypatch.delenv("AZURE_STORAGE_ACCOUNT_KEY")
    monkeypatch.setenv("HOME", str(tmp_path))  # where gcloud keeps a login


def printed(raised):
    """Return all that --verbose, or Spark's log, would show of an error."""
    return "".join(traceback.format_exception(raised.value))


def google_listing(keys, more=False):
    item = "<Contents><Key>{}</Key><Size>1</Size><ETag>e</ETag>"
    item += "<LastModified>2026-01-01T00:00:00Z</LastModified></Contents>"
    token = "<NextContinuationToken>next</NextContinuationToken>" * more
    items = "".join(map(item.format, keys))
    return 200, f"<ListBucketResult>{items}{token}</ListBucketResult>".encode()


def azure_listing(kinds):
    item = "<Blob><Name>{}</Name><Properties><ResourceType>{}</ResourceType><Etag>e</Etag>"
    item += "<Last-Modified>Thu, 01 Jan 2026 00:00:00 GMT</Last-Modified>"
    item += "<Content-Length>1</Content-Length><Content-Type/></Properties></Blob>"
    items = "".join(item.format(name, kind) for name, kind in kinds.items())
    return 200, f"<EnumerationResults><Blobs>{items}</Blobs></EnumerationResults>".encode()


@pytest.mark.parametrize(("root", "emulator"), [(GOOGLE, "google_stand_in"), (AZURE, "azurite")])
def test_a_missing_bucket_is_named(request, root, emulator):
    request.getfixturevalue(emulator)
    file = locate(root) / "file"
    for use in (file.read, file.matches, lambda: file.write(b""), lambda: file.create(b"")):
        with pytest.raises(UserError, match=f"{root} does not exist"):
            use()


def test_googles_folder_markers_are_not_files(google_stand_in, google_bucket):
    folder = locate(google_bucket) / "in"
    for key in ("in/", "in/deep/", "in/deep/empty"):
        google_stand_in.put_object(Bucket=folder.bucket, Key=key)
    assert [file.location for file in folder.files()] == [folder / "deep/empty"]


def test_hadoops_folder_markers_in_azure_are_not_files(azure_container):
    root = locate(azure_container)
    store = AzureStore(root.bucket, account_name=root.account, client_options={"allow_http": True})
    store.put("in", b"", attributes={"hdi_isfolder": "true"})
    (root / "in/empty").write(b"")
    assert not (root / "in").exists()
    assert [file.location for file in root.files()] == [root / "in/empty"]


def test_the_folders_of_a_hierarchical_namespace_are_not_files(server):
    server.replies += [azure_listing({"in": "directory", "in/a": "file"})]
    assert [file.location.key for file in locate(AZURE).files()] == ["in/a"]
    server.replies += [(200, b"", {"x-ms-resource-type": "directory"})]
    assert not locate(f"{AZURE}/in").exists()


def test_a_wrong_azure_key_is_denied(azure_container, monkeypatch, new_clients):
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_KEY", base64.b64encode(b"wrong").decode())
    file = locate(azure_container) / "file"
    for use in (file.stat, file.matches, file.delete, lambda: file.create(b"")):
        with pytest.raises(DeniedError, match="Azure denied access"):
            use()


def test_a_sas_token_gives_its_permissions_and_no_more(
    azure_container, no_credentials, new_clients, monkeypatch
):
    folder = locate(azure_container)
    monkeypatch.setenv("AZURE_STORAGE_SAS_TOKEN", azure_sas_token("wc"))
    (folder / "file").write(BODY)
    monkeypatch.setenv("AZURE_STORAGE_SAS_TOKEN", azure_sas_token("rl"))
    new_clients()
    assert [file.read() for file in folder.files()] == [BODY]
    with pytest.raises(DeniedError):
        (folder / "file").write(b"")


def test_a_public_container_is_read_without_credentials(azurite, monkeypatch, new_clients):
    name = uuid.uuid4().hex
    create_container(azurite, name, is_public=True)
    folder = locate(AZURE.replace("container", name))
    (folder / "file").write(BODY)
    monkeypatch.setenv("RSA_SPARK_PUBLIC_BUCKETS", name)
    assert [file.read() for file in folder.files()] == [BODY]
    with pytest.raises(DeniedError, match="No credentials were sent"):
        (folder / "file").write(b"")


@both_stores
@pytest.mark.parametrize("failure", ["drop", (404, b"")])
def test_missing_credentials_are_reported_at_once(server, no_credentials, root, failure):
    server.replies += [failure] * 100
    with pytest.raises(UserError, match=r"No working .* credentials were found"):
        locate(f"{root}/file").read()
    assert server.waits == []


@both_stores
def test_the_machines_identity_is_used(server, no_credentials, root):
    token = b'{"access_token": "machine", "expires_in": 3600, "expires_on": "4102444800"}'
    server.replies += [(200, token)]
    assert locate(f"{root}/file").read() == BODY
    assert server.headers[-1]["Authorization"] == "Bearer machine"


@pytest.mark.parametrize(
    ("root", "variable"),
    [(GOOGLE, "GOOGLE_SERVICE_ACCOUNT_KEY"), (AZURE, "AZURE_STORAGE_ACCOUNT_KEY")],
)
def test_a_malformed_key_is_not_repeated(server, no_credentials, monkeypatch, root, variable):
    monkeypatch.setenv(variable, '"hunter2"')
    with pytest.raises(UserError, match="cannot be read") as raised:
        locate(f"{root}/file").read()
    assert "hunter2" not in printed(raised)


@both_stores
@pytest.mark.parametrize(("status", "kind"), [(400, StoreError), (403, DeniedError)])
def test_a_secret_in_a_stores_answer_is_not_repeated(server, root, status, kind):
    answer = b"<Error><Code>Bad</Code><Message>sig=hunter2</Message></Error>"
    server.replies += [(status, answer)] * 2
    file = locate(f"{root}/file")
    for use in (file.read, file.matches):
        with pytest.raises(kind) as raised:
            use()
        assert "hunter2" not in printed(raised)
    assert server.waits == []


@both_stores
@pytest.mark.parametrize("failure", ["drop", (503, b"")])
def test_a_failed_read_is_retried_for_half_a_minute(server, root, failure):
    server.replies += [failure] * ALL_BUT_THE_LAST_ATTEMPT
    assert locate(f"{root}/file").read() == BODY
    assert 28 <= sum(server.waits) <= 35


@pytest.mark.parametrize("header", ["Content-Length", "ETag"])
def test_an_object_that_google_unpacks_is_refused_at_once(server, header):
    server.replies += [(200, BODY, {header: None})] * 100
    with pytest.raises(UserError, match="Content-Encoding: gzip"):
        locate(f"{GOOGLE}/file").read()
    assert not server.waits


def test_retries_end(server):
    server.replies += [(429, b"<Error><Code>SlowDown</Code></Error>")] * 100
    with pytest.raises(StoreError, match="HTTP 429 SlowDown"):
        locate(f"{GOOGLE}/file").read()


@both_stores
def test_a_cut_download_starts_again(server, root):
    server.replies += ["cut"] * 4
    with locate(f"{root}/file").open() as stream:
        assert stream.read() == BODY


def test_a_failed_upload_is_sent_again_from_its_start(server):
    server.replies += [(503, b"")] * 3
    locate(f"{GOOGLE}/file").write(BODY)
    assert [headers["Content-Length"] for headers in server.headers] == [str(len(BODY))] * 4


def test_a_cut_listing_goes_on_where_it_was(server):
    keys = [f"{number:04}" for number in range(1001)]
    server.replies += [google_listing(keys[:-1], more=True), "cut", google_listing(keys[-1:])]
    assert [file.location.key for file in locate(GOOGLE).files()] == keys
    assert "start-after=0999" in server.paths[-1]


def test_a_move_keeps_its_source_until_the_copy_is_whole(server):
    server.replies += [(200, BODY), (202, b""), *[(200, b"")] * 100]
    with pytest.raises(StoreError, match="not finished copying"):
        locate(f"{AZURE}/draft").move_to(locate(f"{AZURE}/file"))
    assert set(server.requests) == {"HEAD", "PUT"}


def test_a_refusal_inside_a_batch_of_deletes_is_noticed(server):
    answers = (
        b"--end\r\nContent-Type: application/http\r\nContent-ID: 0\r\n\r\n"
        b"HTTP/1.1 403 Forbidden\r\nx-ms-error-code: Denied\r\n\r\n--end--\r\n"
    )
    batch = (202, answers, {"Content-Type": "multipart/mixed; boundary=end"})
    server.replies += [azure_listing({"out/a": "file"}), batch]
    with pytest.raises(DeniedError):
        locate(f"{AZURE}/out").delete_folder()


def test_a_folder_is_emptied_although_another_run_deletes_from_it(azure_container, monkeypatch):
    folder = locate(azure_container)
    keys = [f"{number:03}" for number in range(258)]  # a batch holds 256
    for key in keys[-2:]:
        (folder / key).write(BODY)
    monkeypatch.setattr(type(folder), "_keys", lambda self: iter(keys))
    folder.delete_folder()
    assert list(folder.files()) == []


@both_stores
def test_a_name_that_obstore_cannot_address_is_a_plain_error(server, root):
    with pytest.raises(UserError, match="name that cannot be used"):
        locate(f"{root}/a//b").read()
