"""Checks each passkey signature in an exported ledger with webauthn, and prints who signed what.

It reads nothing but the export, and shares no code with Airlock.

Usage: verify_passkeys.py LEDGER
"""

import base64
import hashlib
import json
import sys
from pathlib import Path
from urllib.parse import urlsplit

from cryptography.hazmat.primitives.serialization import load_der_public_key
from webauthn import base64url_to_bytes, verify_authentication_response
from webauthn.helpers import encode_cbor


def as_cose(passkey):
    """The ledger has a key as SPKI, and webauthn takes it as a COSE key (RFC 9053)."""
    key = load_der_public_key(base64url_to_bytes(passkey["public_key"]))
    if passkey["algorithm"] == "Ed25519":
        return encode_cbor({1: 1, 3: -8, -1: 6, -2: key.public_bytes_raw()})
    point = key.public_numbers()
    x = point.x.to_bytes(32, "big")
    y = point.y.to_bytes(32, "big")
    return encode_cbor({1: 2, 3: -7, -1: 1, -2: x, -3: y})


def challenge_of(statement):
    """A statement holds only ASCII text and small whole numbers, so this is its RFC 8785 form."""
    canonical = json.dumps(statement, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).digest()


def verify(assertion, passkey):
    credential = {
        "id": assertion["credential_id"],
        "rawId": assertion["credential_id"],
        "type": "public-key",
        "response": {
            "authenticatorData": assertion["authenticator_data"],
            "clientDataJSON": assertion["client_data"],
            "signature": assertion["signature"],
        },
    }
    verify_authentication_response(
        credential=credential,
        expected_challenge=challenge_of(assertion["statement"]),
        expected_rp_id=urlsplit(passkey["origin"]).hostname,
        expected_origin=passkey["origin"],
        credential_public_key=as_cose(passkey),
        credential_current_sign_count=0,
        require_user_verification=True,
    )


passkeys = {}
signatures = []
for line in Path(sys.argv[1]).read_text().splitlines():
    entry = json.loads(base64.b64decode(json.loads(line)["payload"]))
    if entry["kind"] == "passkey_enrolled":
        passkeys[entry["name"], entry["credential_id"]] = entry
    elif entry["kind"] == "assertion":
        verify(entry, passkeys[entry["reviewer"], entry["credential_id"]])
        plans = [
            [named["request_id"], named["plan_digest"]]
            for named in entry["statement"]["requests"]
        ]
        signatures.append({"reviewer": entry["reviewer"], "plans": plans})
print(json.dumps(signatures))
