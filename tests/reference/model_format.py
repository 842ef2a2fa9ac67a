"""The model format, as docs/model-format.md describes it."""

import io
import struct
import zlib

import numpy as np

SIGNATURE = b"\x89LSGDR\r\n"


def decode(data):
    """The entries by name: bytes for texts, and matrices."""
    assert data[:8] == SIGNATURE
    assert struct.unpack("<Q", data[12:20]) == (len(data),)
    assert struct.unpack("<I", data[-4:]) == (zlib.crc32(data[:-4]),)
    body = io.BytesIO(data[20:-4])

    def count():
        return int.from_bytes(body.read(8), "little")

    entries = {body.read(count()).decode(): body.read(count()) for _ in range(count())}
    for _ in range(count()):
        name, rows, cols = body.read(count()).decode(), count(), count()
        entries[name] = np.frombuffer(body.read(8 * rows * cols), "<f8").reshape(cols, rows).T
    return entries


def encode(entries, version=2):
    def counted(text):
        return struct.pack("<Q", len(text)) + text

    texts = [counted(k.encode()) + counted(v) for k, v in entries.items() if isinstance(v, bytes)]
    arrays = [
        counted(k.encode()) + struct.pack("<QQ", *v.shape) + v.astype("<f8").tobytes("F")
        for k, v in entries.items()
        if not isinstance(v, bytes)
    ]
    body = b"".join(struct.pack("<Q", len(part)) + b"".join(part) for part in (texts, arrays))
    data = SIGNATURE + struct.pack("<IQ", version, len(body) + 24) + body
    return data + struct.pack("<I", zlib.crc32(data))
