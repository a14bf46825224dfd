"""A timestamp service on loopback: `openssl ts` signs, with a certificate that an intermediate links to a root."""

import subprocess
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

_PEM = serialization.Encoding.PEM
_CONFIG = """[tsa]
default_tsa = own
[own]
serial = serial
signer_cert = signer.pem
signer_key = signer.key
certs = chain.pem
signer_digest = sha256
default_policy = 1.2.3.4
digests = sha256
ess_cert_id_alg = sha256
"""


def _certificate(name, issuer=None, *, signs=False):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    issuer_name, issuer_key = (issuer[0].subject, issuer[1]) if issuer else (subject, key)
    builder = x509.CertificateBuilder(
        issuer_name, subject, key.public_key(), x509.random_serial_number(), now - timedelta(1), now + timedelta(1)
    ).add_extension(x509.BasicConstraints(ca=not signs, path_length=None), critical=True)
    if signs:
        builder = builder.add_extension(x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.TIME_STAMPING]), critical=True)
    return builder.sign(issuer_key, hashes.SHA256()), key


class TimestampService:
    """`queries` are the requests' bodies. `answer` takes one, and gives a status and a body."""

    def __init__(self, folder):
        self.folder, self.queries, self.answer = folder, [], self.sign
        root = _certificate("Root")
        middle = _certificate("Intermediate", root)
        signer = _certificate("A signer with a long name to put it last", middle, signs=True)
        for name, certificates in {
            "root": [root],
            "other-root": [_certificate("Root")],
            "signer": [signer],
            "chain": [middle, root],
        }.items():
            (folder / f"{name}.pem").write_bytes(b"".join(each.public_bytes(_PEM) for each, _ in certificates))
        key = signer[1].private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        (folder / "signer.key").write_bytes(key)
        (folder / "tsa.cnf").write_text(_CONFIG)
        (folder / "serial").write_text("01\n")
        service = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                service.queries.append(self.rfile.read(int(self.headers["Content-Length"])))
                status, body = service.answer(service.queries[-1])
                self.send_response(status)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._server = HTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/stamp"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def openssl(self, *words):
        return subprocess.run(["openssl", "ts", *words], cwd=self.folder, capture_output=True, check=True).stdout

    def sign(self, query):
        (self.folder / "query.tsq").write_bytes(query)
        return 200, self.openssl("-reply", "-config", "tsa.cnf", "-queryfile", "query.tsq")

    def close(self):
        self._server.shutdown()
        self._server.server_close()
