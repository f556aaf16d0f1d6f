"""A place for numba's compiled kernels, which it otherwise keeps beside the source."""

import atexit
import os
import sys
from collections.abc import Callable
from typing import Any


def provide_kernel_cache() -> None:
    """Point numba elsewhere if the package is read-only. With no place at all, it would not load.

    The last resort is a private temporary folder, which the process shares with its workers. A
    lasting one could be prepared by another user, and numba runs what it finds there.
    """
    beside_source = os.path.join(os.path.dirname(__file__), "__pycache__")
    if _can_write(os.environ.get("NUMBA_CACHE_DIR") or beside_source):
        return
    caches = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    folder = os.path.join(caches or os.path.expanduser("~/.cache"), "numba")
    if not (os.path.isabs(folder) and _can_write(folder)):
        import shutil
        import tempfile

        try:
            folder = tempfile.mkdtemp(prefix="prognofuse-kernels-")
        except OSError:
            return  # What needs no kernel still works.
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ["NUMBA_CACHE_DIR"] = folder
    if config := sys.modules.get("numba.core.config"):  # It has read its settings already.
        config.reload_config()


def watching_folder(source: str, compiler: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """A caching `compiler` that compiles afresh when any module beside or below `source` changes.

    numba watches only a kernel's own file, so after an upgrade it would go on running the old
    helpers from other files. It keeps kernels by name, so each name gets a mark of the code.
    """
    import zlib
    from pathlib import Path

    modules = sorted(Path(source).parent.rglob("*.py"))
    mark = zlib.crc32(b"".join(module.read_bytes() for module in modules))

    def compile_marked(function: Any) -> Any:
        function.__qualname__ += f"_{mark:08x}"
        return compiler(function)

    return compile_marked


def is_compiled(module: str) -> bool:
    """Whether numba has kept kernels of a module, such as "learn/forest/kernels", as it now is."""
    from pathlib import Path

    source = Path(__file__).parent / f"{module}.py"
    indexes = (source.parent / "__pycache__").glob(f"{source.stem}.*.nbi")
    if elsewhere := os.environ.get("NUMBA_CACHE_DIR"):
        indexes = Path(elsewhere).glob(f"{source.parent.name}_*/{source.stem}.*.nbi")
    return any(index.stat().st_mtime >= source.stat().st_mtime for index in indexes)


def _can_write(folder: str) -> bool:
    """Found by trying, since `os.access` ignores permissions on Windows."""
    probe = os.path.join(folder, f"probe-{os.urandom(8).hex()}")
    try:
        os.makedirs(probe)
        os.rmdir(probe)
    except OSError:
        return False
    return True
