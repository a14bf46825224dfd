"""`register --timestamp` and `verify --certificate`, against `openssl ts`."""

import json
import shutil

import pytest
from asn1crypto import tsp
from rfc3161_client import decode_timestamp_response

from goalgraph.store.folder import Folder
from goalgraph.store.seals import Seals
from support.server import free_port
from support.timestamps import TimestampService

pytestmark = pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
STUDY = """
def play(s):
    return {"n": len(s.ask("actor", [{"role": "user", "content": "Hi"}]).text)}
study = Study(subject=play, arms={"a": {}}, alpha=%s)
"""


@pytest.fixture
def service(lab, tmp_path_factory):
    lab.study(STUDY % 0.05)
    service = TimestampService(tmp_path_factory.mktemp("service"))
    yield service
    service.close()


def verify(lab, service, certificate, study="trial"):
    return lab.command("verify", study, "--certificate", str(service.folder / f"{certificate}.pem"))


def test_a_stamped_plan_verifies_against_the_root_alone(lab, service):
    assert lab.command("register", "trial", "--timestamp", service.url).status == 0
    fingerprint, posted = lab.run().json["fingerprint"], lab.path / "registrations/trial-main.tsr"
    (query,) = (tsp.TimeStampReq.load(each).native for each in service.queries)
    assert query["message_imprint"]["hashed_message"].hex() == fingerprint
    assert len(service.queries[0]) < 80  # the hash, a nonce and a flag
    assert b"OK" in service.openssl("-verify", "-digest", fingerprint, "-in", str(posted), "-CAfile", "root.pem")
    with pytest.raises(ValueError, match="InvalidSetOrdering"):  # so this chain is one that needs sorting
        decode_timestamp_response(posted.read_bytes())
    assert "already" in lab.command("register", "trial", "--timestamp", service.url).out
    assert len(service.queries) == 1

    assert lab.command("bundle", "trial", "--output", "out.zip").status == 0
    shutil.rmtree(lab.path / "registrations")
    unchecked, checked = lab.command("verify", "out.zip"), verify(lab, service, "root", "out.zip")
    assert (unchecked.status, checked.status) == (0, 0)
    assert "timestamp: not checked" in unchecked.out
    assert "timestamp: the plan existed by" in checked.out
    assert "UTC, after it" in checked.out
    for wrong in ("other-root", "signer"):  # though the token carries the true root
        result = verify(lab, service, wrong, "out.zip")
        assert (result.status, "timestamp: FAILED" in result.out) == (1, True)

    token = lab.folder() / "registration.tsr"
    year = tsp.TimeStampResp.load(token.read_bytes())["time_stamp_token"]["content"]["encap_content_info"]["content"]
    written = year.parsed["gen_time"].contents
    token.write_bytes(
        token.read_bytes().replace(written, written[:13] + (b"0" if written[13:14] != b"0" else b"1") + b"Z")
    )
    assert "its signature is false" in verify(lab, service, "root").out


def test_an_amendment_has_its_own_stamp_and_a_late_one_is_said_to_be(lab, service):
    lab.run()
    assert "there is none to check" in verify(lab, service, "root").out
    journal = lab.folder() / "sessions/a-r0.jsonl"
    entries = map(json.loads, journal.read_text().splitlines())  # as if it had run a minute ago
    journal.write_text("".join(json.dumps(each | {"time": each["time"] - 60}) + "\n" for each in entries))
    (lab.folder() / "seals.jsonl").unlink()
    Seals(Folder(lab.path / "mlruns", "trial", "main")).seal_run()
    lab.study(STUDY % 0.01)
    assert lab.command("amend", "trial", "--reason", "Stricter.", "--timestamp", service.url).status == 0
    result = verify(lab, service, "root")
    assert result.status == 0, result.out
    assert "timestamp: there is none" in result.out
    assert "timestamp of amendment 1: the plan existed by" in result.out
    assert "BEFORE it" in result.out
    shutil.copy(lab.path / "registrations/trial-main.amendment-1.tsr", lab.folder() / "registration.tsr")
    assert "registration.tsr: it is for" in lab.command("verify", "trial").out


def test_a_failure_of_the_service_loses_nothing(lab, service):
    assert lab.command("register", "trial", "--timestamp", "ftp://127.0.0.1").status == 2
    assert not lab.folder().exists()
    other_root = ("--certificate", str(service.folder / "other-root.pem"))
    assert (
        "does not lead to the certificate"
        in lab.command("register", "trial", "--timestamp", service.url, *other_root).err
    )
    replayed = service.sign(service.queries[0])
    refusal = service.sign(service.openssl("-query", "-digest", "00" * 64, "-sha512"))
    for answer, said in (
        ((503, b""), "HTTP status 503"),
        ((200, b"<html>"), "not an RFC 3161 token"),
        ((200, b"x" * 300_000), "does not end"),
        (refusal, "'rejection'"),
        (replayed, "answers another request"),
    ):
        service.answer = lambda query, answer=answer: answer
        result = lab.command("register", "trial", "--timestamp", service.url)
        assert (result.status, said in result.err, "stays frozen" in result.err) == (1, True, True), result.err
    assert lab.command("register", "trial", "--timestamp", f"http://127.0.0.1:{free_port()}").status == 1
    assert [each.name for each in (lab.path / "registrations").iterdir()] == ["trial-main.md"]
    service.answer = service.sign
    assert "It is timestamped" in lab.command("register", "trial", "--timestamp", service.url).out
