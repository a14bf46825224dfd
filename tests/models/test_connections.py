"""Proxies and certificates, with servers on loopback. Only the proxy is asked for the name under .invalid."""

import os
import ssl
import subprocess
from base64 import b64encode
from contextlib import closing

import pytest

from goalgraph.errors import RunError
from support.providers.calls import Model
from support.server import ModelServer, free_port

BEHIND = "http://models.invalid/v1"


@pytest.fixture(autouse=True)
def _no_settings_of_this_machine(monkeypatch):
    for name in [*(each for each in os.environ if each.upper().endswith("_PROXY")), "SSL_CERT_FILE", "SSL_CERT_DIR"]:
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("variable", "form"),
    [("HTTP_PROXY", "{}"), ("http_proxy", "http://{}"), ("ALL_PROXY", "http://{}"), ("HTTP_PROXY", "me:p%40ss@{}")],
)
def test_a_proxy_is_used_however_it_is_written(server, monkeypatch, variable, form):
    monkeypatch.setenv(variable, form.format(server.url.split("/")[2]))
    assert Model("openai/x", api_base=BEHIND).ask().text
    assert server.paths == [f"{BEHIND}/chat/completions"]
    login = f"Basic {b64encode(b'me:p@ss').decode()}" if "@" in form else None
    assert server.headers[0]["Proxy-Authorization"] == login


def test_a_proxy_that_is_down_is_named_without_its_password_and_loopback_needs_none(server, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"http://me:canary-password@127.0.0.1:{free_port()}")
    with pytest.raises(RunError, match=r"(?i)proxy") as caught:
        Model("openai/x", api_base=BEHIND).ask()
    assert "canary" not in str(caught.value)
    assert Model("openai/x", api_base=server.url).ask().text


def test_a_certificate_is_refused_until_ssl_cert_file_names_it(tmp_path, monkeypatch):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=loopback -addext"
    command = [*make.split(), "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with closing(ModelServer()) as server:
        server._server.socket = context.wrap_socket(server._server.socket, server_side=True)
        address = server.url.replace("http:", "https:")
        with pytest.raises(RunError, match="certificate"):
            Model("openai/x", api_base=address).ask()
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        with pytest.raises(RunError, match="cannot connect"):  # it is for another name
            Model("openai/x", api_base=address.replace("127.0.0.1", "localhost")).ask()
        assert not server.requests
        assert Model("openai/x", api_base=address).ask().text
