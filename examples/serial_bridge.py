"""Makes a motor board on a serial port a rig. Usage: serial_bridge.py PORT

Change the constants and the board's three messages to suit yours. Each is a line of text, which ends in
a space and the sum of its other bytes modulo 256:

    S MICROSECONDS COUNTS...   from the board, at a steady rate: its 32-bit clock, and each encoder
    C MILLIAMPERES...          to the board: each motor's current
    B                          to the board: brake

The board must brake by itself when commands stop, since nothing here can if the cable or the host fails.
"""

import math
import os
import re
import select
import signal
import sys
import termios
import tty

JOINTS = ["hinge"]  # the URDF's names, in the board's order
RADIANS_PER_COUNT = 2 * math.pi / 2**16
NEWTON_METRES_PER_AMPERE = 0.5  # at the joint, so with the gear ratio
BAUD = termios.B921600


def send(port: int, *words: object) -> None:
    text = " ".join(map(str, words)).encode()
    os.write(port, b"%s %d\n" % (text, sum(text) % 256))


def state_in(line: bytes) -> list[int]:
    """Return the clock and the counts, or nothing for a damaged line. pss copes with a lost state."""
    text, _, checksum = line.strip().rpartition(b" ")
    if checksum != b"%d" % (sum(text) % 256) or not re.fullmatch(rb"S \d+" + rb" -?\d+" * len(JOINTS), text):
        return []
    return [int(word) for word in text.split()[1:]]


def relay(port: int) -> None:
    """Pass states to pss and torques to the board as they come, until either side ends."""
    answers = sys.stdin.fileno()
    unfinished = {port: b"", answers: b""}
    elapsed, last_clock = 0, None
    print("time", *(f"{joint}.position" for joint in JOINTS), sep=",", flush=True)
    while True:
        for source in select.select([answers, port], [], [])[0]:
            received = os.read(source, 4096)
            if not received and source == port:
                sys.exit("serial_bridge.py: the port was closed")
            if not received:
                return
            *lines, unfinished[source] = (unfinished[source] + received).split(b"\n")
            if source == answers and lines:  # only the newest torque is of use
                send(port, "C", *(round(1000 * float(x) / NEWTON_METRES_PER_AMPERE) for x in lines[-1].split(b",")))
            elif source == port:
                for clock, *counts in filter(None, map(state_in, lines)):
                    elapsed += 0 if last_clock is None else (clock - last_clock) % 2**32
                    last_clock = clock
                    print(elapsed / 1e6, *(count * RADIANS_PER_COUNT for count in counts), sep=",", flush=True)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    port = os.open(sys.argv[1], os.O_RDWR | os.O_NOCTTY)
    tty.setraw(port)  # which also drops states that were waiting
    settings = termios.tcgetattr(port)
    settings[tty.ISPEED] = settings[tty.OSPEED] = BAUD
    termios.tcsetattr(port, termios.TCSANOW, settings)
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda *_: sys.exit(1))
    try:
        relay(port)
    finally:
        send(port, "B")


if __name__ == "__main__":
    try:
        main()
    except (OSError, termios.error) as error:
        sys.exit(f"serial_bridge.py: {error}")
