"""Tunes the memory allocator of the whole process, to run models faster on a CPU.

The command line and Ray's workers call this. The Python API never does, since it would change the
process of the program that imported it.
"""

import ctypes
import platform

_MEBIBYTE = 2**20
# The numbers by which `mallopt` knows two of its settings, from glibc's malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3

_LARGEST_REUSED_BLOCK = 32 * _MEBIBYTE  # the most that glibc allows for M_MMAP_THRESHOLD
_MOST_FREE_MEMORY_KEPT = 512 * _MEBIBYTE


def reuse_freed_memory() -> None:
    """Tell glibc to keep large blocks of freed memory for reuse. With another libc, do nothing.

    By default glibc hands each large tensor's memory back to the system as soon as it is freed.
    The next tensor then pays for a page fault on every page that it touches.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_REUSED_BLOCK)
        libc.mallopt(_M_TRIM_THRESHOLD, _MOST_FREE_MEMORY_KEPT)
