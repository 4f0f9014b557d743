"""Checks each line of an exported ledger with securesystemslib and prints how many passed.

Usage: verify_dsse.py LEDGER PUBLIC_KEY
"""

import json
import sys
from pathlib import Path

from cryptography.hazmat.primitives.serialization import load_pem_public_key
from securesystemslib.dsse import Envelope
from securesystemslib.signer import SSlibKey

ledger, key_file = map(Path, sys.argv[1:])
public_key = load_pem_public_key(key_file.read_bytes())

lines = ledger.read_text().splitlines()
for line in lines:
    envelope = Envelope.from_dict(json.loads(line))
    assert envelope.payload_type == "application/vnd.airlock.entry+json"
    # A keyid is only a label. The signature is checked against the key file.
    (keyid,) = envelope.signatures
    envelope.verify([SSlibKey.from_crypto(public_key, keyid)], threshold=1)
print(len(lines))
