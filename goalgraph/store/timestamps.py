"""RFC 3161 timestamps of a plan. The hash in a token is the fingerprint itself, so `openssl ts` can check one too."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import ClassVar
from urllib.parse import urlsplit

from asn1crypto import core, tsp
from cryptography import x509
from rfc3161_client import (
    HashAlgorithm,
    TimestampRequestBuilder,
    TimeStampResponse,
    VerificationError,
    VerifierBuilder,
    decode_timestamp_response,
)

from goalgraph.errors import BadInputError, RunError
from goalgraph.plan.plan import Plan

_SECONDS, _MAX_BYTES = 30, 2**18
_SHA256 = "2.16.840.1.101.3.4.2.1"


class _Response(core.Sequence):  # type: ignore[misc]
    """asn1crypto's own requires a token, which a refusal lacks."""

    _fields: ClassVar = [("status", tsp.PKIStatusInfo), ("token", tsp.ContentInfo, {"optional": True})]


def check_address(url: str) -> None:
    try:
        parts = urlsplit(url)
        is_usable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_usable = False
    if not is_usable:
        raise BadInputError("--timestamp takes the http:// or https:// address of an RFC 3161 service.")


def read_certificates(path: Path) -> list[x509.Certificate]:
    """One in DER, or any number in PEM."""
    try:
        data = path.read_bytes()
        found = x509.load_pem_x509_certificates(data) if b"-----" in data else [x509.load_der_x509_certificate(data)]
    except OSError as error:
        raise BadInputError(f"Cannot read the certificate {path}: {error.strerror}.") from None
    except (ValueError, x509.InvalidVersion):
        raise BadInputError(f"{path} holds no certificate, in PEM or DER.") from None
    return list(dict.fromkeys(found))


def request_token(url: str, plan: Plan, roots: Sequence[x509.Certificate] = ()) -> bytes:
    """Send the service the plan's fingerprint and a random number, and nothing else.

    Args:
        url: The service's address.
        plan: What is to be stamped.
        roots: If there are any, the token's signature must lead to one of them.

    Returns:
        The service's answer, as it came.

    Raises:
        RunError: There was no answer, or it is no token for this request.
    """
    hashed = json.dumps(plan.terms(), sort_keys=True, separators=(",", ":")).encode()
    request = TimestampRequestBuilder().data(hashed).hash_algorithm(HashAlgorithm.SHA256).build()
    try:
        token = _post(url, request.as_bytes())
        time_of(token, plan.fingerprint, roots)
        if _decoded(token).tst_info.nonce != request.nonce:
            raise ValueError("it answers another request")
    except ValueError as error:
        raise RunError(f"No timestamp came from {urlsplit(url).hostname}: {error}.") from None
    return token


def _post(url: str, body: bytes) -> bytes:
    import httpx

    headers = {"Content-Type": "application/timestamp-query", "Accept-Encoding": "identity"}
    answer, began = b"", datetime.now(UTC)
    try:
        with httpx.stream("POST", url, content=body, headers=headers, timeout=_SECONDS) as response:
            if response.status_code != httpx.codes.OK:
                raise ValueError(f"it answered with the HTTP status {response.status_code}")
            for piece in response.iter_raw():
                answer += piece
                if len(answer) > _MAX_BYTES or (datetime.now(UTC) - began).total_seconds() > _SECONDS:
                    raise ValueError("its answer does not end")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise ValueError(str(error).rstrip(".") or type(error).__name__) from None
    return answer


def time_of(token: bytes, fingerprint: str, roots: Sequence[x509.Certificate]) -> datetime:
    """When the plan existed, by a token. Without `roots`, that is only what the token claims.

    Args:
        token: A service's answer.
        fingerprint: The plan's.
        roots: The certificates to trust. The token's own may link its signer to one, and are never trusted.

    Returns:
        The time.

    Raises:
        ValueError: It is no token, is for another plan, or its signature leads to none of the roots.
    """
    response = _decoded(token)
    imprint = response.tst_info.message_imprint
    if (imprint.hash_algorithm.dotted_string, imprint.message.hex()) != (_SHA256, fingerprint):
        raise ValueError(f"it is for {imprint.message.hex()[:12]}, and the plan is {fingerprint[:12]}")
    if roots:
        try:
            VerifierBuilder(roots=list(roots)).build().verify(response, imprint.message)
        except (VerificationError, ValueError) as error:
            raise ValueError(
                f"its signature is false, or does not lead to the certificate, which must be the service's root "
                f"({error!s:.300})"
            ) from None
    return response.tst_info.gen_time.astimezone(UTC)


def _decoded(token: bytes) -> TimeStampResponse:
    try:
        parsed = _Response.load(token, strict=True)
        if (status := parsed["status"]["status"].native) == "granted":
            # The library wants the certificates in order, and services send them as a chain. They are not signed.
            chain = [each.dump() for each in parsed["token"]["content"]["certificates"] or ()]
            response = decode_timestamp_response(token.replace(b"".join(chain), b"".join(sorted(chain)), 1))
            response.tst_info.gen_time  # noqa: B018 (it is parsed when first read)
            return response
    except (KeyError, TypeError, ValueError, RecursionError):
        raise ValueError("it is not an RFC 3161 token") from None
    raise ValueError(f"the service's answer is '{status}'")
