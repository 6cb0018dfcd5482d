"""Certificates for the far ends of inert sockets, so that an observed worker's TLS can be read.

Only observed workers trust them, and they protect nothing. So the private key and each signature's nonce
are both 1: the public key is then P-256's base point, and signing needs no curve arithmetic.
"""

import base64
import hashlib
import ipaddress

_X = 0x6B17D1F2E12C4247F8BCE6E563A440F277037D812DEB33A0F4A13945D898C296
_Y = 0x4FE342E2FE1A7F9B8EE7EB4A7C0F9E162BCE33576B315ECECBB6406837BF51F5
_ORDER = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551

_INTEGER, _BITS, _OCTETS, _TEXT, _SEQUENCE, _SET = 0x02, 0x03, 0x04, 0x0C, 0x30, 0x31
_CURVE = bytes.fromhex("06082a8648ce3d030107")
_EC_KEY = bytes.fromhex("06072a8648ce3d0201")
_ECDSA_SHA256 = bytes.fromhex("300a06082a8648ce3d040302")
_COMMON_NAME = bytes.fromhex("0603550403")
_TRUE = bytes.fromhex("0101ff")
#: The last number of each extension's identifier, under 2.5.29.
_KEY_ID, _KEY_USAGE, _OTHER_NAMES, _CONSTRAINTS, _ISSUER_KEY_ID = 14, 15, 17, 19, 35


def authority() -> str:
    """What the worker is told to trust, as PEM."""
    return _certificate(
        b"Root",
        _extension(_CONSTRAINTS, _der(_SEQUENCE, _TRUE), critical=True),
        _extension(_KEY_USAGE, _der(_BITS, b"\x02\x04"), critical=True),
        _extension(_KEY_ID, _der(_OCTETS, b"root")),
    )


def identity(host: str) -> str:
    """A certificate for a name or an address, and its key, as PEM."""
    try:
        name = _der(0x87, ipaddress.ip_address(host).packed)
    except ValueError:
        name = _der(0x82, host.encode())
    key = _der(_SEQUENCE, _integer(1), _der(_OCTETS, (1).to_bytes(32)), _der(0xA0, _CURVE))
    return _pem("EC PRIVATE KEY", key) + _certificate(
        b"Server",
        _extension(_OTHER_NAMES, _der(_SEQUENCE, name)),
        _extension(_ISSUER_KEY_ID, _der(_SEQUENCE, _der(0x80, b"root"))),
    )


def _certificate(subject: bytes, *extensions: bytes) -> str:
    point = b"\x00\x04" + _X.to_bytes(32) + _Y.to_bytes(32)
    body = _der(
        _SEQUENCE,
        _der(0xA0, _integer(2)),
        _integer(int.from_bytes(hashlib.sha256(b"".join(extensions)).digest()[:8])),
        _ECDSA_SHA256,
        _name(b"Root"),
        _der(_SEQUENCE, _der(0x17, b"000101000000Z"), _der(0x18, b"99991231235959Z")),
        _name(subject),
        _der(_SEQUENCE, _der(_SEQUENCE, _EC_KEY, _CURVE), _der(_BITS, point)),
        _der(0xA3, _der(_SEQUENCE, *extensions)),
    )
    digest = int.from_bytes(hashlib.sha256(body).digest())
    signature = _der(_SEQUENCE, _integer(_X), _integer((digest + _X) % _ORDER))
    return _pem("CERTIFICATE", _der(_SEQUENCE, body, _ECDSA_SHA256, _der(_BITS, b"\x00", signature)))


def _extension(number: int, value: bytes, critical: bool = False) -> bytes:
    return _der(_SEQUENCE, bytes([6, 3, 0x55, 0x1D, number]), _TRUE * critical, _der(_OCTETS, value))


def _name(text: bytes) -> bytes:
    return _der(_SEQUENCE, _der(_SET, _der(_SEQUENCE, _COMMON_NAME, _der(_TEXT, text))))


def _integer(number: int) -> bytes:
    return _der(_INTEGER, number.to_bytes(number.bit_length() // 8 + 1))


def _der(tag: int, *parts: bytes) -> bytes:
    body = b"".join(parts)
    size = len(body).to_bytes(1 if len(body) < 256 else 2)
    return bytes([tag] if len(body) < 128 else [tag, 0x80 | len(size)]) + size + body


def _pem(label: str, data: bytes) -> str:
    return f"-----BEGIN {label}-----\n{base64.encodebytes(data).decode()}-----END {label}-----\n"
