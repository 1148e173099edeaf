#!/usr/bin/env python3
"""Makes a new operator, account and user, signed with OpenSSL's Ed25519.

Writes user.creds, and prints the part of a server's configuration that trusts them.
"""
import base64
import binascii
import json
import os
import subprocess

OPERATOR, ACCOUNT, SEED, USER = (ord(letter) - ord("A") << 3 for letter in "OASU")
PKCS8_HEAD = bytes.fromhex("302e020100300506032b657004220420")


def encode_key(raw):
    return base64.b32encode(raw + binascii.crc_hqx(raw, 0).to_bytes(2, "little")).decode().rstrip("=")


def encode_part(raw):
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")


class Key:
    def __init__(self, kind):
        secret = os.urandom(32)
        self.seed = encode_key(bytes([SEED | kind >> 5, (kind & 31) << 3]) + secret)
        self.file = f"{secret[:8].hex()}.der"
        with open(self.file, "wb") as out:
            out.write(PKCS8_HEAD + secret)
        public = ["openssl", "pkey", "-inform", "DER", "-in", self.file, "-pubout", "-outform", "DER"]
        self.public = encode_key(bytes([kind]) + subprocess.check_output(public)[-32:])

    def vouch_for(self, subject, kind, **claims):
        header = {"typ": "JWT", "alg": "ed25519-nkey"}
        body = {"iss": self.public, "sub": subject.public, "nats": {"type": kind, "version": 2, **claims}}
        text = ".".join(encode_part(json.dumps(part).encode()) for part in (header, body))
        with open("claims", "w") as out:
            out.write(text)
        sign = ["openssl", "pkeyutl", "-sign", "-rawin", "-in", "claims", "-keyform", "DER", "-inkey", self.file]
        return f"{text}.{encode_part(subprocess.check_output(sign))}"


operator, system, account, user = Key(OPERATOR), Key(ACCOUNT), Key(ACCOUNT), Key(USER)
unlimited = dict.fromkeys(["subs", "data", "payload"], -1)
limits = unlimited | dict.fromkeys(["conn", "disk_storage", "streams", "consumer"], -1)
with open("user.creds", "w") as creds:
    for title, text in ("NATS USER JWT", account.vouch_for(user, "user", **unlimited)), ("USER NKEY SEED", user.seed):
        print(f"-----BEGIN {title}-----\n{text}\n------END {title}------\n", file=creds)
print(f"""operator: "{operator.vouch_for(operator, "operator")}"
system_account: {system.public}
resolver: MEMORY
resolver_preload {{
    {system.public}: "{operator.vouch_for(system, "account")}"
    {account.public}: "{operator.vouch_for(account, "account", limits=limits)}"
}}""")
