"""Making and reading TLS key pairs."""

import ipaddress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

_CLOCK_SKEW = timedelta(minutes=5)
_MAX_COMMON_NAME = 64


class KeyPair(NamedTuple):
    """Both in PEM."""

    certificate: bytes
    key: bytes


def make_authority(name: str, lifetime: timedelta) -> KeyPair:
    return issue(None, _subject(name), [x509.BasicConstraints(ca=True, path_length=0), _SIGNING], lifetime)


def issue_serving(authority: KeyPair, hosts: list[str], lifetime: timedelta) -> KeyPair:
    names = x509.SubjectAlternativeName([_alternative_name(host) for host in hosts])
    usage = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
    return issue(authority, _subject(hosts[0]), [names, usage], lifetime)


def issue(
    authority: KeyPair | None, subject: x509.Name, extensions: list[x509.ExtensionType], lifetime: timedelta
) -> KeyPair:
    """With no authority, it signs itself."""
    key = ec.generate_private_key(ec.SECP256R1())
    issuer = x509.load_pem_x509_certificate(authority.certificate).subject if authority else subject
    signer = serialization.load_pem_private_key(authority.key, password=None) if authority else key
    assert isinstance(signer, ec.EllipticCurvePrivateKey)
    now = datetime.now(UTC)
    builder = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(issuer)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - _CLOCK_SKEW)
        .not_valid_after(now + lifetime)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), False)
    )
    for extension in extensions:
        builder = builder.add_extension(extension, critical=authority is None)
    pem = serialization.Encoding.PEM
    return KeyPair(
        builder.sign(signer, hashes.SHA256()).public_bytes(pem),
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()),
    )


def expiry(certificate: bytes) -> datetime:
    return x509.load_pem_x509_certificate(certificate).not_valid_after_utc


_SIGNING = x509.KeyUsage(
    digital_signature=True,
    content_commitment=False,
    key_encipherment=False,
    data_encipherment=False,
    key_agreement=False,
    key_cert_sign=True,
    crl_sign=False,
    encipher_only=False,
    decipher_only=False,
)


def _subject(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name[:_MAX_COMMON_NAME])])


def _alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
