"""Objects in an S3 or GCS bucket, through obstore. Its errors become those of a file system."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote

from obstore.exceptions import AlreadyExistsError, BaseError
from obstore.store import GCSStore, S3Store

from raycl.errors import InputError, redact, suggest

OPTIONS = {
    "s3": ("endpoint_override", "scheme", "region", "tls_ca_file_path", "tls_ca_dir_path", "tls_verify_certificates"),
    "gs": ("endpoint_override", "scheme", "retry_limit_seconds"),
}
"""The options that may follow the `?` of an address. The names are pyarrow's."""
WITHOUT_EFFECT = {
    "s3": ("allow_bucket_creation", "allow_bucket_deletion", "allow_delayed_open", "smart_defaults"),
    "gs": ("location", "project_id"),
}
"""Options that pyarrow's addresses also take. None bears on reading or writing an object."""

RETRIES = 6
"""Further attempts after a server error, a timeout or a dropped connection. The waits double from 0.1 seconds."""


class Prefix:
    """The objects whose keys begin like an address."""

    def __init__(self, address: str) -> None:
        base, _, query = address.partition("?")
        scheme, _, rest = base.partition("://")
        # A secret key may hold a slash, and a folder's name an @.
        user = rest.partition("@")[0]
        login, _, place = rest.partition("@") if "@" in rest and (":" in user or "/" not in user) else ("", "", rest)
        bucket, _, self._prefix = place.partition("/")
        with _as_os_errors():
            self._store = _connect(scheme, login, bucket, query)

    def read(self, name: str) -> bytes:
        with _as_os_errors():
            return self._store.get(self._key(name)).bytes().to_bytes()

    def write(self, name: str, data: bytes, replace: bool) -> bool:
        with _as_os_errors():
            try:
                self._store.put(self._key(name), data, mode="overwrite" if replace else "create")
            except AlreadyExistsError:
                return False
        return True

    def delete(self, name: str) -> None:
        with _as_os_errors():
            self._store.delete(self._key(name))

    def listing(self) -> tuple[dict[str, tuple[int, float]], list[str]]:
        """The size and the time of writing of each object, and the names of the prefixes inside."""
        with _as_os_errors():
            found = self._store.list_with_delimiter(self._prefix or None)
        files = {
            item["path"].rpartition("/")[2]: (item["size"], item["last_modified"].timestamp())
            for item in found["objects"]
            if item["path"] != self._prefix  # the empty object by which a cloud's console marks a folder
        }
        return files, [prefix.rpartition("/")[2] for prefix in found["common_prefixes"]]

    def _key(self, name: str) -> str:
        return f"{self._prefix}/{name}".lstrip("/")


@contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        cause = redact(str(error).partition("\n\nDebug source:")[0].strip())
        absent = isinstance(error, FileNotFoundError)
        raise OSError(errno.ENOENT if absent else errno.EIO, " ".join(cause.split())) from None


@cache
def _connect(scheme: str, login: str, bucket: str, query: str) -> Any:
    options, known = dict(parse_qsl(query)), OPTIONS[scheme]
    if unknown := sorted(options.keys() - {*known, *WITHOUT_EFFECT[scheme]}):
        raise InputError(f"an {scheme}:// address has no option {unknown[0]}. {suggest(unknown[0], known)}")
    endpoint = options.get("endpoint_override")
    if endpoint and "://" not in endpoint:
        endpoint = f"{options.get('scheme', 'https')}://{endpoint}"
    # By default a whole transfer must end within 30 seconds. Here only a silent server times out.
    client: Any = {"allow_http": True, "timeout": timedelta(hours=6), "read_timeout": timedelta(minutes=5)}
    retry: Any = {"max_retries": RETRIES}

    if scheme == "gs":
        if limit := options.get("retry_limit_seconds"):
            retry["retry_timeout"] = timedelta(seconds=float(limit))
        config: Any = {"skip_signature": login == "anonymous"} | ({"base_url": endpoint} if endpoint else {})
        return GCSStore(bucket, config=config, client_options=client, retry_config=retry)

    client["allow_invalid_certificates"] = options.get("tls_verify_certificates", "true").lower() in ("false", "0")
    authorities = [Path(options["tls_ca_file_path"])] if "tls_ca_file_path" in options else []
    if "tls_ca_dir_path" in options:
        authorities += Path(options["tls_ca_dir_path"]).glob("*.0")  # OpenSSL's names for a folder's certificates
    if authorities:
        client["root_certificate"] = b"\n".join(file.read_bytes() for file in authorities)
    endpoint = endpoint or os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    access: dict[str, Any] = ({"endpoint": endpoint} if endpoint else {}) | _credentials(login)
    return S3Store(
        bucket,
        region=options.get("region") or _region(bucket, endpoint),
        disable_bulk_delete=True,  # not every S3 server has bulk deletion
        **access,
        client_options=client,
        retry_config=retry,
    )


def _region(bucket: str, endpoint: str | None) -> str:
    if endpoint:
        return os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or "us-east-1"
    from pyarrow.fs import resolve_s3_region

    return resolve_s3_region(bucket)


def _credentials(login: str) -> dict[str, Any]:
    """The address's credentials, or else boto3's: obstore alone would not read ~/.aws, with its profiles."""
    if login:
        key, _, secret = login.partition(":")
        # Given as a provider, so that obstore does not add a session token from the environment.
        given = {"access_key_id": unquote(key), "secret_access_key": unquote(secret), "expires_at": None}
        return {"credential_provider": lambda: given}
    from botocore.exceptions import BotoCoreError
    from obstore.auth.boto3 import Boto3CredentialProvider

    try:
        # boto3 may hand out credentials that have ten minutes left, so they are asked for again sooner than that.
        return {"credential_provider": Boto3CredentialProvider(ttl=timedelta(minutes=9))}
    except ValueError:  # there are none, which suffices for a public bucket
        return {"skip_signature": True}
    except BotoCoreError as error:
        raise OSError(str(error)) from None
