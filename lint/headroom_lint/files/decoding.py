"""Bytes to text, as kubectl decodes them."""

import codecs
import os
import stat
from typing import BinaryIO, NamedTuple

LARGEST_FILE = 64 * 2**20
LARGEST_STREAM = 2**30

_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


class Unreadable(Exception):
    """The message is the cause."""


class Decoded(NamedTuple):
    text: str  # line ends as they were, without the byte order mark
    encoding: str = "utf-8"
    mark: bytes = b""
    lossless: bool = True  # false when undecodable bytes were replaced


def decode(content: bytes) -> Decoded:
    mark, encoding = next((known for known in _MARKS if content.startswith(known[0])), (b"", "utf-8"))
    if not mark and b"\0" in content[:2] and content[:2] != b"\0\0":
        encoding = "utf-16-be" if content[0] == 0 else "utf-16-le"
    body = content[len(mark) :]
    try:
        return Decoded(body.decode(encoding), encoding, mark)
    except UnicodeDecodeError:
        return Decoded(body.decode(encoding, "replace"), encoding, mark, lossless=False)


def read_file(path: str) -> Decoded:
    """Never blocks on a pipe or a device. Raises Unreadable."""
    try:
        flags = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
        with open(os.open(path, flags), "rb", buffering=0) as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode):
                raise Unreadable("it is not a regular file")
            if status.st_size > LARGEST_FILE:
                raise Unreadable(f"the file is larger than the limit of {LARGEST_FILE // 2**20} MiB")
            return decode(file.readall())
    except OSError as error:
        raise Unreadable(f"the file cannot be read: {(error.strerror or 'unknown error').lower()}") from None


def read_stream(stream: BinaryIO) -> Decoded:
    content = bytearray()
    while chunk := stream.read(2**20):
        content += chunk
        if len(content) > LARGEST_STREAM:
            raise Unreadable(f"the stream is larger than the limit of {LARGEST_STREAM // 2**20} MiB")
    return decode(bytes(content))


def text_or_empty(path: str) -> str:
    """For files that are only consulted; one that is checked reports its own failure."""
    try:
        return read_file(path).text
    except Unreadable:
        return ""
