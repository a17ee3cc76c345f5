"""A stand-in for `python -m pypi_attestations sign`, which needs Sigstore's servers. Its signatures are made up."""

import base64
import hashlib
import json
import os
import sys
from pathlib import Path

PUBLISH = "https://docs.pypi.org/attestations/publish/v1"


def attest(path, kind=PUBLISH, label="publish", subject=None):
    subjects = [{"name": subject or path.name, "digest": {"sha256": hashlib.sha256(path.read_bytes()).hexdigest()}}]
    statement = {"_type": "https://in-toto.io/Statement/v1", "subject": subjects, "predicateType": kind}
    attestation = {
        "version": 1,
        "verification_material": {"certificate": "AAAA", "transparency_entries": [{"logIndex": "1"}]},
        "envelope": {"statement": base64.b64encode(json.dumps(statement).encode()).decode(), "signature": "AAAA"},
    }
    with open(f"{path}.{label}.attestation", "x") as file:
        json.dump(attestation, file)
    return Path(file.name)


if __name__ == "__main__":
    with open(os.environ["SIGNER_LOG"], "a") as log:
        print(json.dumps(sys.argv[1:]), file=log)
    for name in sys.argv[2:]:
        if name.endswith(os.environ.get("SIGNER_FAILS_AT", "\0")):
            sys.exit("Failed to sign: the log is down")
        attest(Path(name))
