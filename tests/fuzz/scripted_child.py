"""A protocol child that says what two files hold: its hello, and then its reply to every request.

`@ID` stands for the request's id. After a reply that does not end its line, the child exits.
"""

import sys

if __name__ == "__main__":  # pytest imports this file to look for doctests
    for number, request in enumerate(sys.stdin.buffer):
        with open(sys.argv[2 if number else 1], "rb") as file:
            reply = file.read().replace(b"@ID", request.split(b",")[0].split()[1])
        sys.stdout.buffer.write(reply)
        sys.stdout.flush()
        if not reply.endswith(b"\n"):
            break
