"""Entry point. It imports next to nothing until it is ready for Ctrl-C."""

import signal
import sys
import threading

from prognofuse.process import on_one_stack, prepare_process


def main() -> None:
    """Run the command line. Exit status: 0 done, 2 bad input, 1 anything else."""
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if watching := usual and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, interrupt)
    try:
        prepare_process()
        from prognofuse.cli.application import run_command_line

        on_one_stack(run_command_line)
    except KeyboardInterrupt:
        sys.exit(1)
    except Exception:
        # A library that is interrupted while it loads may raise ImportError or another error.
        if not interrupted:
            raise
        sys.exit(1)
    finally:
        if watching:
            signal.signal(signal.SIGINT, signal.default_int_handler)
